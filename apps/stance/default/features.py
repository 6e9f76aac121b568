"""The default model's features.

Each feature is scaled by how far its weight may be expected to stray from zero: one penalty then serves them all.
"""

import re
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from pointproc.apps.stance.default.columns import Block, Hashes, Kind, hash_pairs, hash_words, join
from pointproc.apps.stance.default.structure import Structure
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import Features, Floats, Rows
from pointproc.apps.text.cues import CUES, OPENINGS
from pointproc.apps.text.embeddings import embed
from pointproc.apps.text.preprocess import STOP_WORDS
from pointproc.apps.text.prototypes import directions
from pointproc.apps.text.tokens import URL, USER, Tokens, as_texts, squeeze, tokenize

# Raise this with any change to what a feature means, and go on computing a released version for its models.
VERSION = 2
MAX_CHARACTERS = 1000

_WORD, _CLUSTER, _PREFIX, _CUE, _PROTOTYPE = 0.33, 0.65, 0.18, 1.7, 3.0
_BESIDE_WORDS = 0.5  # what is left of the clusters' scale where the words are read too
_PREFIXES = (4, 6, 8, 10, 12)
_DIGITS = re.compile(r"\d+")


def encode(posts: pl.DataFrame, structure: Structure, rows: Rows, reader: Reader) -> Features:
    """The features of the posts `rows`. Each depends on the post, its parent and its thread's source, and no other."""
    source, parent = structure.source[rows], structure.parent[rows]
    parent = np.where(parent >= 0, parent, source)
    # A post that has no source or parent is compared with a blank one, which row -1 stands for.
    needed, places = np.unique(np.concatenate([[-1], rows, source, parent]), return_inverse=True)
    own, source, parent = places[1:].reshape(3, -1)
    content = posts.select("text", "clusters")
    content = pl.concat([content.clear(1), content[needed[1:]]])

    texts = as_texts(content["text"]).str.slice(0, MAX_CHARACTERS).str.replace_all(r"(?m)^ *>.*\n", "> ")
    clusters = reader.cluster_tokens(content.with_columns(text=texts))
    words, addressed = _words(texts) if reader.text else (clusters, np.zeros(len(content)))
    length = np.bincount(words.rows, minlength=words.n_texts)
    damping = np.sqrt(12 / np.maximum(length, 12))  # a word says less about a long post

    parts = [_ngrams(words), _prefixed(clusters, _BESIDE_WORDS)] if reader.text else [_prefixed(clusters, 1.0)]
    present, hashes, scales = _presence(parts, len(content))
    terms = diags_array(damping[own]) @ present[own] @ diags_array(scales)

    place = {name: values[rows] for name, values in structure.features.items()}
    direct, is_source = place["direct"], place["source"] > 0
    style = {"length": np.log1p(np.minimum(length, 40)) / 1.5, "long": np.log(np.maximum(length, 40) / 40)}
    if reader.text:
        style |= _surface(texts, words, addressed) | _cues(present, hashes, _CUE * damping)
    style = {name: values[own] for name, values in style.items()}
    likeness = _likeness(words, own, source, parent)
    named = place | style | likeness
    named |= {f"direct {name}": 0.4 * direct * values for name, values in (style | likeness).items()}
    named |= {f"source {name}": 0.5 * is_source * values for name, values in style.items()}
    if reader.embeddings is not None:
        named |= _meaning(texts, reader.embeddings, own, source, direct)

    replies = (~is_source).astype(float)
    return join(
        {
            Kind.TERM: (terms, hashes),
            Kind.DIRECT_TERM: (diags_array(0.6 * direct) @ terms, hashes),
            Kind.ADDED_TERM: (0.8 * (terms - terms.multiply(present[source])), hashes),
            Kind.NAMED: (csr_array(np.array(list(named.values())).T), hash_words(named)),
            Kind.TOPIC: _topic(words, own),
            Kind.REPLY: _groups(np.zeros_like(rows), replies),
            Kind.EVENT: _groups(structure.event[rows], replies),
            Kind.THREAD: _groups(structure.thread[rows], replies),
            Kind.ANSWER: _groups(structure.thread[rows], direct),
            Kind.BRANCH: _groups(structure.branch[rows], replies),
            Kind.COPY: _groups(structure.thread[rows], likeness["covers source"]),
        }
    )


def _groups(group: Rows, values: Floats) -> Block:
    """A column for each group, which holds the values of its posts."""
    keys, codes = np.unique(group, return_inverse=True)
    return csr_array((values, codes.astype(np.int32), np.arange(len(group) + 1, dtype=np.int32))), keys


def _topic(words: Tokens, own: Rows) -> Block:
    """The words that tell what a post is about, scaled so that two posts have their cosine as a product."""
    content = words.where(words.test(lambda word: _is_long(word) and word not in STOP_WORDS))
    keys, codes = np.unique(hash_words(words.words), return_inverse=True)
    present = _indicator(content.rows, codes[content.codes], (words.n_texts, len(keys)))[own]
    return diags_array(np.maximum(np.diff(present.indptr), 1) ** -0.5) @ present, keys


def _is_long(word: str) -> bool:
    return len(word) > 3 and word[0] != "<"


def _meaning(texts: pl.Series, model: str, own: Rows, source: Rows, direct: Floats) -> dict[str, Floats]:
    """How near a post's embedding is to its source's, and how near the rest of it is to each kind of reply."""
    vectors = embed(texts, model).astype(np.float64)
    vectors[0] = 0  # the blank post
    shared = np.einsum("ij,ij->i", vectors[own], vectors[source])
    added = vectors[own] - shared[:, None] * vectors[source]
    near = {f"near {name}": _PROTOTYPE * added @ direction for name, direction in directions(model).items()}
    near |= {f"direct {name}": 0.5 * direct * values for name, values in near.items()}
    return near | {"near source": 2 * shared}


def _words(texts: pl.Series) -> tuple[Tokens, Floats]:
    """The tokens after the user names that open a reply, and how many such names there are."""
    tokens = tokenize(texts).map(lambda word: squeeze(_DIGITS.sub("0", word.replace("'", ""))) or None)
    body = ~tokens.test(lambda word: word in (USER, "."))
    seen = np.cumsum(body)
    opening: NDArray[np.bool_] = (
        seen == (seen - body)[np.searchsorted(tokens.rows, np.arange(tokens.n_texts))[tokens.rows]]
    )
    return tokens.where(~opening), np.bincount(tokens.rows[opening], minlength=tokens.n_texts).astype(float)


def _edges(tokens: Tokens) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which tokens are the first of their text, and which the last."""
    change = np.diff(tokens.rows, prepend=-1, append=-1) != 0
    return change[:-1][: len(tokens.rows)], change[1:]


def _ngrams(words: Tokens) -> tuple[Rows, Hashes, Floats]:
    """Rows, hashes and scales of the words and pairs of words. The start and the end count as words in a pair."""
    hashes = hash_words(words.words)[words.codes]
    first, last = _edges(words)
    before = np.where(first, np.uint64(0), np.roll(hashes, 1))
    terms = np.concatenate([hashes, hash_pairs(before, hashes), hash_pairs(hashes[last], np.zeros_like(hashes[last]))])
    return np.concatenate([words.rows, words.rows, words.rows[last]]), terms, np.full(len(terms), _WORD)


def _prefixed(clusters: Tokens, scale: float) -> tuple[Rows, Hashes, Floats]:
    """Rows, hashes and scales of the clusters and of the coarser ones that their prefixes name."""
    levels = [clusters.map("cluster {}".format), *(clusters.map(partial(_prefix, n)) for n in _PREFIXES)]
    hashes = [hash_words(level.words)[level.codes] for level in levels]
    scales = np.repeat([_CLUSTER] + [_PREFIX] * len(_PREFIXES), [len(h) for h in hashes])
    return np.concatenate([level.rows for level in levels]), np.concatenate(hashes), scale * scales


def _prefix(length: int, path: str) -> str | None:
    return f"under {path[:length]}" if len(path) > length else None


def _presence(parts: list[tuple[Rows, Hashes, Floats]], n_rows: int) -> tuple[csr_array, Hashes, Floats]:
    """Which of the distinct terms each post has, and those terms' hashes and scales."""
    rows, terms, scales = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    hashes, codes = np.unique(terms, return_inverse=True)
    scale = np.empty(len(hashes))
    scale[codes] = scales
    return _indicator(rows, codes, (n_rows, len(hashes))), hashes, scale


def _indicator(rows: Rows, columns: Rows, shape: tuple[int, int]) -> csr_array:
    matrix = csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    matrix.data[:] = 1
    return matrix


def _cues(present: csr_array, hashes: Hashes, scale: Floats) -> dict[str, Floats]:
    """Whether each post has a word or phrase of each group."""
    groups = np.array([np.isin(hashes, wanted) for wanted in _CUE_HASHES.values()]).T
    found = (present @ csr_array(groups)).toarray() > 0
    return {f"cue {name}": scale * column for name, column in zip(_CUE_HASHES, found.T, strict=True)}


def _phrase_hash(phrase: str) -> int:
    hashes = hash_words(phrase.split("_"))
    return int(hashes[0] if len(hashes) == 1 else hash_pairs(hashes[:1], hashes[1:])[0])


_CUE_HASHES = {name: np.array(list(map(_phrase_hash, phrases)), np.uint64) for name, phrases in CUES.items()}


def _surface(texts: pl.Series, words: Tokens, addressed: Floats) -> dict[str, Floats]:
    """Marks, links, capitals, and how the post opens and ends."""

    def having(chosen: NDArray[np.bool_]) -> Floats:
        return np.minimum(np.bincount(words.rows[chosen], minlength=words.n_texts), 1.0)

    first, last = _edges(words)
    marks = {mark: words.test(mark.__eq__) for mark in ("?", "!", "#", '"', "0", URL, USER)}
    stops = np.flatnonzero(marks["?"] | last | words.test(frozenset(".!").__contains__))
    asked = np.repeat(marks["?"][stops], np.diff(stops, prepend=-1))
    length = np.bincount(words.rows, minlength=words.n_texts)
    return {
        **{f"has {mark}": having(chosen) for mark, chosen in marks.items()},
        **{f"opens {name}": having(first & words.test(group.__contains__)) for name, group in OPENINGS.items()},
        "ends ?": having(last & marks["?"]),
        "asked": np.bincount(words.rows[asked], minlength=words.n_texts) / np.maximum(length, 1),
        "empty": (length == 0).astype(float),
        "addressed": np.log1p(np.minimum(addressed, 5)),
        "capitals": 2 * (texts.str.count_matches("[A-Z]") / (texts.str.len_chars() + 1)).to_numpy(),
    }


def _likeness(words: Tokens, own: Rows, source: Rows, parent: Rows) -> dict[str, Floats]:
    """How much of its source's and its parent's wording a post repeats. Copies nearly always support."""
    content = words.where(words.test(_is_long))
    sets = _indicator(content.rows, content.codes, (content.n_texts, len(content.words)))
    sizes, mine = np.diff(sets.indptr), sets[own]
    size = np.maximum(sizes, 1)
    shared, with_parent = (mine.multiply(sets[other]).sum(axis=1) for other in (source, parent))
    covered, copied, added = shared / size[source], shared / size[own], np.log1p(np.minimum(sizes[own] - shared, 30))
    return {
        "like source": 2 * shared / np.sqrt(size[own] * size[source]),
        "like parent": 2 * with_parent / np.sqrt(size[own] * size[parent]),
        "covers source": 2 * covered,
        "covers most": 4 * np.maximum(covered - 0.4, 0),
        "copy": (covered > 0.6).astype(float),
        "copied": 2 * copied,
        "mostly copied": 5 * np.maximum(copied - 0.5, 0),
        "added": 0.5 * added,
        "added to a copy": 0.7 * added * (covered > 0.5),
    }
