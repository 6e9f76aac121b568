"""The terms of posts: their words, pairs of words and Brown clusters, as hashes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pointproc.apps.stance.default.columns import Hashes, hash_pairs, hash_words, indicator
from pointproc.apps.stance.threads import Floats, Rows
from pointproc.apps.text.tokens import Tokens

_WORD_SCALE, _CLUSTER_SCALE, _PREFIX_SCALE = 0.33, 0.65, 0.18
_PREFIX_LENGTHS = (4, 6, 8, 10, 12)


class Terms(NamedTuple):
    """For each occurrence of a term: the row of its text, its hash and its scale."""

    rows: Rows
    hashes: Hashes
    scales: Floats


def word_terms(words: Tokens) -> Terms:
    """The words and pairs of words. The start and the end of a text count as words in a pair, with the hash 0."""
    singles = hash_words(words.words)[words.codes]
    is_first, is_last = words.edges()
    previous = np.where(is_first, np.uint64(0), np.roll(singles, 1))
    endings = hash_pairs(singles[is_last], np.zeros_like(singles[is_last]))
    hashes = np.concatenate([singles, hash_pairs(previous, singles), endings])
    rows = np.concatenate([words.rows, words.rows, words.rows[is_last]])
    return Terms(rows, hashes, np.full(len(hashes), _WORD_SCALE))


def cluster_terms(clusters: Tokens, scale: float) -> Terms:
    """The clusters, and the coarser ones that their prefixes name."""
    levels = [clusters.map("cluster {}".format), *(clusters.map(partial(_prefix, n)) for n in _PREFIX_LENGTHS)]
    hashes = [hash_words(level.words)[level.codes] for level in levels]
    scales = np.repeat([_CLUSTER_SCALE] + [_PREFIX_SCALE] * len(_PREFIX_LENGTHS), [len(each) for each in hashes])
    return Terms(np.concatenate([level.rows for level in levels]), np.concatenate(hashes), scale * scales)


def presence(parts: list[Terms], n_texts: int) -> tuple[csr_array, Hashes, Floats]:
    """Which of the distinct terms each text has, and those terms' hashes and scales."""
    terms = Terms(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    hashes, codes = np.unique(terms.hashes, return_inverse=True)
    scales = np.empty(len(hashes))
    scales[codes] = terms.scales
    return indicator(terms.rows, codes, (n_texts, len(hashes))), hashes, scales


def _prefix(length: int, path: str) -> str | None:
    return f"under {path[:length]}" if len(path) > length else None
