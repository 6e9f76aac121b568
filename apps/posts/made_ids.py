"""Ids for posts that an export gives none."""

import hashlib


def made_id(*content: object) -> str:
    """An id that depends on a post's content alone, so that it is the same in every pull."""
    return hashlib.blake2b(repr(content).encode(), digest_size=8).hexdigest()
