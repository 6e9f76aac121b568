"""The table of posts that the stance, popularity and report applications share, and its readers."""

from pointproc.apps.posts.options import PostKeywords, PostOptions
from pointproc.apps.posts.read import as_posts, read_labels, read_posts, read_reference
from pointproc.apps.posts.schema import (
    IS_READABLE,
    IS_REPLY,
    SCHEMA,
    STANCES,
    CheckedPosts,
    PostsLike,
    is_sample,
    with_one_now,
)
from pointproc.apps.posts.write import write_posts

__all__ = [
    "IS_READABLE",
    "IS_REPLY",
    "SCHEMA",
    "STANCES",
    "CheckedPosts",
    "PostKeywords",
    "PostOptions",
    "PostsLike",
    "as_posts",
    "is_sample",
    "read_labels",
    "read_posts",
    "read_reference",
    "with_one_now",
    "write_posts",
]
