"""What a field's name says of the posts inside it."""

import re
from enum import Enum, auto
from functools import lru_cache

from pointproc.apps.tables.table import fold


class Relation(Enum):
    """What the posts in a field are to the post that has the field."""

    REPLIES = auto()
    REPOSTS = auto()
    QUOTES = auto()
    REPOSTED = auto()
    QUOTED = auto()
    PARENT = auto()
    REFERRED = auto()
    UNKNOWN = auto()


# The first that matches the folded name holds.
_PATTERNS = {
    Relation.REPOSTS: r"^(retweets|reposts|reblogs|shares)$",
    Relation.QUOTES: r"^quotes$",
    Relation.REPOSTED: r"^(retweeted|reposted|reblog(ged)?$|shared|forwarded)",
    Relation.QUOTED: r"^quote(d|$)",
    Relation.PARENT: r"^(parent|(in)?replyto|repliedto)",
    Relation.REFERRED: r"parent|ancestor|^root|referenced|includes",
    Relation.REPLIES: r"(repl(y|ies)|comments?|child(ren)?|answers|responses|descendants)(list|data|tree)?$",
}


@lru_cache(maxsize=1024)
def relation(key: str) -> Relation:
    """The relation that a field's name stands for."""
    name = fold(key)
    return next((kind for kind, pattern in _PATTERNS.items() if re.search(pattern, name)), Relation.UNKNOWN)
