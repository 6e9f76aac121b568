"""YouTube: comments and videos from the Data API v3, and the .info.json that yt-dlp writes.

A video is the source of a thread, and the comments on it are its replies.
"""

from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import (
    child,
    children,
    count,
    first,
    paragraphs,
    string,
    time_text,
    without_markup,
)
from pointproc.apps.tables.json_records import Record

PLATFORM = "youtube"

_VIDEO_KINDS = ("youtube#video", "youtube#searchResult")
_YT_DLP_FIELDS = ("extractor", "webpage_url", "upload_date", "comment_count")


def recognises(record: Record) -> bool:
    """Whether a record is a comment, a comment with its replies, or a video."""
    if snippet := child(record, "snippet"):
        is_comment = "topLevelComment" in snippet or "textOriginal" in snippet or "textDisplay" in snippet
        return is_comment or record.get("kind") in _VIDEO_KINDS
    if "title" not in record or "id" not in record or not any(key in record for key in _YT_DLP_FIELDS):
        return False
    comments = children(record.get("comments"))
    return "extractor" in record or (bool(comments) and comments[0].get("parent") == "root")


def read(record: Record, found: Found) -> None:
    """Add the posts of a record."""
    snippet = child(record, "snippet")
    if not snippet:
        _read_yt_dlp(record, found)
    elif record.get("kind") in _VIDEO_KINDS:
        _add_video(record, found)
    elif top := child(snippet, "topLevelComment"):
        video = string(snippet.get("videoId"))
        _add_comment(top, found, video, count(snippet.get("totalReplyCount")))
        for reply in children(child(record, "replies").get("comments")):
            _add_comment(reply, found, video, None)
    else:
        _add_comment(record, found, None, None)


def _link(video: str | None, comment: str | None = None) -> str | None:
    return video and f"https://www.youtube.com/watch?v={video}" + (f"&lc={comment}" if comment else "")


def _add_comment(comment: Record, found: Found, video: str | None, replies: int | None) -> None:
    snippet, comment_id = child(comment, "snippet"), string(comment.get("id"))
    video = string(snippet.get("videoId")) or video
    post = Post(
        PLATFORM,
        comment_id,
        time_text(snippet.get("publishedAt")),
        string(snippet.get("textOriginal")) or without_markup(snippet.get("textDisplay")),
        parent_id=string(snippet.get("parentId")) or video,
        thread_id=video,
        author=string(snippet.get("authorDisplayName")),
        url=_link(video, comment_id),
        reply_count=replies,
        like_count=count(snippet.get("likeCount")),
        replies_expected=replies,
    )
    found.add(post, comment)


def _add_video(record: Record, found: Found) -> None:
    snippet, statistics = child(record, "snippet"), child(record, "statistics")
    video = string(record.get("id")) or string(child(record, "id").get("videoId"))
    if video is None:
        found.skip("channels and playlists in YouTube's searches, left out")
        return
    comments = count(statistics.get("commentCount"))
    post = Post(
        PLATFORM,
        video,
        time_text(snippet.get("publishedAt")),
        paragraphs(snippet.get("title"), snippet.get("description")),
        thread_id=video,
        author=string(snippet.get("channelTitle")),
        url=_link(video),
        language=string(snippet.get("defaultLanguage")),
        reply_count=comments,
        like_count=count(statistics.get("likeCount")),
        replies_expected=comments,
    )
    found.add(post, record)


def _read_yt_dlp(info: Record, found: Found) -> None:
    """yt-dlp writes the same fields for other sites, whose comments have no address that is known here."""
    video, comments = string(info.get("id")), count(info.get("comment_count"))
    platform = (string(info.get("extractor")) or PLATFORM).lower().partition(":")[0]
    linked = video if platform == PLATFORM else None
    day = string(info.get("upload_date"))
    source = Post(
        platform,
        video,
        time_text(info.get("timestamp")) or time_text(day and f"{day[:4]}-{day[4:6]}-{day[6:]}"),
        paragraphs(info.get("title"), info.get("description")),
        thread_id=video,
        author=string(first(info, "uploader", "channel")),
        url=string(info.get("webpage_url")) or _link(linked),
        reply_count=comments,
        repost_count=count(info.get("repost_count")),
        like_count=count(info.get("like_count")),
        replies_expected=comments,
    )
    found.add(source, info | {"comments": None}, undated=True)
    for comment in children(info.get("comments")):
        comment_id, parent = string(comment.get("id")), string(comment.get("parent"))
        post = Post(
            platform,
            comment_id,
            time_text(comment.get("timestamp")),
            string(comment.get("text")) or without_markup(comment.get("html")),
            parent_id=video if parent in ("root", None) else parent,
            thread_id=video,
            author=string(comment.get("author")),
            url=_link(linked, comment_id),
            like_count=count(comment.get("like_count")),
        )
        found.add(post, comment, undated=True)
