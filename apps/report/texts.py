"""Posts as the page shows them."""

import polars as pl

from pointproc.utils.control_characters import CONTROL

MAX_TEXT = 400  # characters of a post
_MAX_NAME = 60
_MAX_LINK = 500
_LINK = r"(?i)^https?://\S+$"
_LINK_IN_TEXT = r"(?i)\b(?:https?://|www\.|at://)\S+|\b(?:[\w-]+\.)+[a-z]{2,}/\S+"
_MENTION = r"@[\w.@-]*\w|\bu/[\w-]+"
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}  # X and Reddit escape these three in their exports
_UNESCAPED = ["bluesky", "mastodon", "telegram"]


def shown(posts: pl.DataFrame, zone: str, anonymous: bool) -> pl.DataFrame:
    """The posts with their `text`, `author` and `url` fit to show, and with their `time` spelled for a reader."""
    text = pl.col("text").str.slice(0, 10 * MAX_TEXT)
    text = pl.when(pl.col("platform").is_in(_UNESCAPED)).then(text).otherwise(text.str.replace_many(_ESCAPES))
    text = text.str.replace(r"^(@\w+ )(?:@\w+ ){2,}", "${1}… ")  # a reply on X opens by naming everyone above it
    posts = posts.with_columns(text=text)
    if anonymous:
        posts = without_authors(posts).with_columns(post_id=pl.lit(None, pl.String))
    link = pl.col("url")
    is_link = link.str.contains(_LINK) & ~link.str.contains(CONTROL.pattern) & (link.str.len_chars() <= _MAX_LINK)
    return posts.with_columns(
        text=shortened(pl.col("text")),
        author=shortened(pl.col("author"), _MAX_NAME),
        url=pl.when(is_link).then(link),
        time=pl.col("created_at").dt.convert_time_zone(zone).dt.to_string("%-d %b %Y, %H:%M"),
    )


def without_authors(frame: pl.DataFrame) -> pl.DataFrame:
    """Empty the columns `author` and `url`, and mask the links and the @names in `text`."""
    text = pl.col("text").str.replace_all(CONTROL.pattern, "")
    masked = text.str.replace_all(_LINK_IN_TEXT, "[link]").str.replace_all(_MENTION, "[name]")
    return frame.with_columns(text=masked, author=pl.lit(None, pl.String), url=pl.lit(None, pl.String))


def shortened(text: pl.Expr, most: int = MAX_TEXT) -> pl.Expr:
    """Text on one line, without control characters, cut to `most` characters."""
    text = text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.replace_all(CONTROL.pattern, "").str.strip_chars()
    return pl.when(text.str.len_chars() > most).then(text.str.slice(0, most - 1) + "…").otherwise(text)
