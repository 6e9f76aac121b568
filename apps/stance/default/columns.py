"""How the default model's columns are named: by a kind and a 32-bit key, such as a hash. So a model holds no text."""

import zlib
from collections.abc import Iterable, Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from pointproc.apps.stance.methods import Features
from pointproc.apps.stance.threads import Rows

Hashes = NDArray[np.uint64]
Block = tuple[csr_array, Hashes | Rows]


class Kind(IntEnum):
    """What a column stands for. Kinds after `NAMED` hold for one input only, so no saved model weighs them."""

    TERM = 0  # a word, a pair of words or a cluster
    DIRECT_TERM = 1  # one in an answer to the source, which speaks of the rumour itself
    ADDED_TERM = 2  # one that a reply adds to its source's
    NAMED = 3
    TOPIC = 4  # a post's content words, scaled to unit length
    REPLY = 5  # any reply; the rest are those of one event, thread, and so on
    EVENT = 6
    THREAD = 7
    ANSWER = 8  # a thread's answers to its source
    BRANCH = 9  # one of those answers and the replies under it
    COPY = 10  # how much a thread's replies repeat of its source


def join(blocks: Mapping[Kind, Block]) -> Features:
    """The blocks side by side. Each is a matrix and the keys of its columns."""
    columns = [columns_of(kind, keys) for kind, (_, keys) in blocks.items()]
    return Features(hstack([matrix.tocsr() for matrix, _ in blocks.values()], format="csr"), np.concatenate(columns))


def columns_of(kind: Kind, keys: Hashes | Rows) -> Hashes:
    """The names of the columns of one kind that have these keys."""
    return keys.astype(np.uint64) | np.uint64(kind << 32)


def indicator(rows: Rows, columns: Rows, shape: tuple[int, int]) -> csr_array:
    """A matrix with a one at each of these places, however often it is named."""
    matrix = csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    matrix.data[:] = 1
    return matrix


def kinds(columns: Hashes) -> Rows:
    """The `Kind` of each column."""
    return (columns >> np.uint64(32)).astype(np.intp)


def is_term(columns: Hashes) -> NDArray[np.bool_]:
    """Whether each column stands for a word, a pair of words or a cluster."""
    return kinds(columns) < Kind.NAMED


def hash_words(words: Iterable[str]) -> Hashes:
    """32-bit hashes, which are the same on every machine."""
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), np.uint64)


def hash_pairs(first: Hashes, second: Hashes) -> Hashes:
    """A 32-bit hash for each pair of hashes."""
    mixed: Hashes = (first + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + second * np.uint64(0xC2B2AE3D27D4EB4F)
    return mixed >> np.uint64(32)
