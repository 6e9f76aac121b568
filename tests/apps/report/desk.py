"""Small tables of posts, and what a page says."""

import html
import json
import re
from datetime import UTC, datetime, timedelta

import polars as pl

START = datetime(2025, 3, 14, 10, tzinfo=UTC)


def thread(name, replies=(), *, start=0, step=1, text="The harbour bridge has collapsed", reposts=0, **of_source):
    """A source at the minute `start`, its replies as (text, stance) and then its reposts, `step` minutes apart."""
    posts = [{"post_id": name, "parent_id": None, "text": text, "stance": "support", **of_source}]
    posts += [{"text": words, "stance": stance} for words, stance in replies]
    posts += [{"text": None, "is_repost": True}] * reposts
    usual = {"thread_id": name, "parent_id": name, "stance": None, "is_repost": False}
    return [
        usual | {"post_id": f"{name}-{at}", "created_at": START + timedelta(minutes=start + at * step)} | post
        for at, post in enumerate(posts)
    ]


def frame(*threads):
    return pl.DataFrame([post for posts in threads for post in posts], infer_schema_length=None)


def denials(n):
    return [(f"That is false, part {number}", "deny") for number in range(n)]


def comments(n):
    return [(f"Oh dear, part {number}", "comment") for number in range(n)]


def text_of(path):
    """The words of a page, without its scripts."""
    markup = re.sub(r"<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def carried(path, name):
    """What a page carries for its script: "replies" or "data"."""
    return json.loads(re.search(rf'id="{name}">(.*?)</script>', path.read_text(encoding="utf-8"), re.DOTALL)[1])
