"""The names that the fields of a post go by. They match without regard to case, spaces and punctuation."""

from pointproc.apps.tables.times import TIME_NAMES

# Parents under these names come from platforms whose exports name no thread.
PLATFORM_PARENTS = (
    *("in_reply_to_status_id_str", "in_reply_to_status_id", "in_reply_to_tweet_id", "in_reply_to_id"),
    *("is_reply_to", "reply_to_message_id", "reply_to_msg_id"),
)
# Text under these names is a comment, on a post that the table need not hold.
COMMENT_TEXTS = ("comment_text", "comment_body", "comment")
# In a table of comments, the post that they are on.
COMMENTED = ("post_id", "video_id", "submission_id")
NO_PARENT = ("0", "-1", "root")  # as databases and yt-dlp mark a post that replies to nothing

# For each field, an earlier name wins.
NAMES = {
    "thread": ("thread_id", "conversation_id", "link_id", "root_id", "thread", "rumour_id", "rumor_id", "conversation"),
    "id": ("post_id", "id_str", "tweet_id", "status_id", "comment_id", "message_id", "id", "uri"),
    "parent": (
        *("parent_id", *PLATFORM_PARENTS, "referenced_tweets.replied_to.id"),
        *("in_reply_to", "reply_to", "parent_comment_id", "parent"),
    ),
    "time": ("created_at", "unix_timestamp", "created_utc"),
    "text": ("text", "full_text", "body", "content", "message", "tweet", *COMMENT_TEXTS),
    "stance": ("stance",),
    "event": ("event",),
    "split": ("split",),
    "platform": ("platform",),
    "veracity": ("veracity",),
    "clusters": ("clusters",),
    "author": (
        *("author_username", "author", "username", "screen_name", "user_screen_name", "handle"),
        *("author_name", "author_display_name", "user", "author_id"),
    ),
    "url": ("permalink", "post_url", "tweet_url", "url", "link"),
    "language": ("language", "lang", "language_guess", "languages"),
    "reply_count": ("reply_count", "public_metrics.reply_count", "replies_count", "num_comments", "total_reply_count"),
    "repost_count": (
        *("repost_count", "retweet_count", "public_metrics.repost_count", "public_metrics.retweet_count"),
        *("reblogs_count", "share_count", "num_crossposts", "retweets", "reposts", "forwards"),
    ),
    "quote_count": ("quote_count", "public_metrics.quote_count", "quotes_count"),
    "like_count": ("like_count", "public_metrics.like_count", "favorite_count", "favourites_count", "likes"),
    "is_repost": ("is_repost", "is_retweet", "is_reblog"),
    "is_quote": ("is_quote",),
    "reposted": (
        *("referenced_tweets.retweeted.id", "retweeted_status_id_str", "retweeted_status_id", "retweeted_tweet_id"),
        *("retweeted_id", "retweet_id", "repost_of", "reblog_id", "crosspost_parent"),
    ),
    "quoted": (
        *("referenced_tweets.quoted.id", "quoted_status_id_str", "quoted_status_id", "quoted_tweet_id"),
        *("quote_tweet_id", "quoted_id"),
    ),
    "cut": ("cut",),
    "replies_expected": ("replies_expected",),
}
LABEL = "label"  # the stance, if that is what it holds
PUBLISHED = ("published_at", "create_time", "date_unixtime")  # the time, where no usual name is found
LINKS = frozenset((*NAMES["thread"], *NAMES["parent"]))
ALL_NAMES = (*(name for names in NAMES.values() for name in names), *COMMENTED, LABEL, *TIME_NAMES, *PUBLISHED)
