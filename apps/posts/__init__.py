"""The table of posts that the stance, popularity and report applications share, and its readers."""

from pointproc.apps.posts.columns import PostOptions
from pointproc.apps.posts.read import as_posts, read_labels, read_posts, read_reference
from pointproc.apps.posts.schema import SCHEMA, STANCES
from pointproc.apps.posts.write import write_posts

__all__ = ["SCHEMA", "STANCES", "PostOptions", "as_posts", "read_labels", "read_posts", "read_reference", "write_posts"]
