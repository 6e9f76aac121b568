"""Named features of how a post is worded, by itself and beside its source and its parent."""

from typing import NamedTuple

import numpy as np
import polars as pl

from pointproc.apps.stance.default.columns import indicator
from pointproc.apps.stance.threads import Floats, Mask, Rows
from pointproc.apps.text.cues import find_cues
from pointproc.apps.text.embeddings import EmbeddingModel
from pointproc.apps.text.prototypes import directions
from pointproc.apps.text.tokens import URL, USER, Tokens

BLANK = 0  # the row of an empty text, which stands in for a missing source or parent
_CUE_SCALE, _PROTOTYPE_SCALE = 1.7, 3.0
_MARKS = ("?", "!", "#", '"', "0", URL, USER)
_MOST_ADDRESSED, _MOST_ADDED = 5, 30
_TWEET_LENGTH = 40  # in tokens


class Places(NamedTuple):
    """For each post, the rows of three texts: its own, its thread's source's and its parent's."""

    post: Rows
    source: Rows
    parent: Rows


def is_content(word: str) -> bool:
    """Whether a word is long enough to tell what a post is about, and no placeholder for a link or a name."""
    return len(word) > 3 and word[0] != "<"


def lengths(words: Tokens) -> dict[str, Floats]:
    """Each text's length up to that of a tweet, and beyond it."""
    length = words.lengths()
    return {
        "length": np.log1p(np.minimum(length, _TWEET_LENGTH)) / 1.5,
        "long": np.log(np.maximum(length, _TWEET_LENGTH) / _TWEET_LENGTH),
    }


def cues(words: Tokens, languages: pl.Series, damping: Floats) -> dict[str, Floats]:
    """Whether each text has a cue of each group, and whether it opens with one."""
    return {
        name: found.astype(float) if name.startswith("opens") else _CUE_SCALE * damping * found
        for name, found in find_cues(words, languages).items()
    }


def surface(texts: pl.Series, words: Tokens, n_addressed: Rows) -> dict[str, Floats]:
    """Each text's marks, links and capitals, and how much of it is questions."""

    def count(chosen: Mask) -> Rows:
        return np.bincount(words.rows[chosen], minlength=words.n_texts)

    _, is_last = words.edges()
    marks = {mark: words.among(mark) for mark in _MARKS}
    sentence_ends = np.flatnonzero(marks["?"] | is_last | words.among(".", "!"))
    in_question = np.repeat(marks["?"][sentence_ends], np.diff(sentence_ends, prepend=-1))
    length = words.lengths()
    return {
        **{f"has {mark}": np.minimum(count(chosen), 1.0) for mark, chosen in marks.items()},
        "ends ?": count(is_last & marks["?"]).astype(float),
        "asked": count(in_question) / np.maximum(length, 1),
        "empty": (length == 0).astype(float),
        "addressed": np.log1p(np.minimum(n_addressed, _MOST_ADDRESSED)),
        "capitals": 2 * (texts.str.count_matches("[A-Z]") / (texts.str.len_chars() + 1)).to_numpy(),
    }


def likeness(words: Tokens, places: Places) -> dict[str, Floats]:
    """How much of its source's and its parent's wording each post repeats. Copies nearly always support."""
    content = words.where(words.test(is_content))
    word_sets = indicator(content.rows, content.codes, (content.n_texts, len(content.words)))
    of_post = word_sets[places.post]
    with_source = of_post.multiply(word_sets[places.source]).sum(axis=1)
    with_parent = of_post.multiply(word_sets[places.parent]).sum(axis=1)
    n_words = np.diff(word_sets.indptr)
    size = np.maximum(n_words, 1)
    covered = with_source / size[places.source]
    copied = with_source / size[places.post]
    added = np.log1p(np.minimum(n_words[places.post] - with_source, _MOST_ADDED))
    return {
        "like source": 2 * with_source / np.sqrt(size[places.post] * size[places.source]),
        "like parent": 2 * with_parent / np.sqrt(size[places.post] * size[places.parent]),
        "covers source": 2 * covered,
        "covers most": 4 * np.maximum(covered - 0.4, 0),
        "copy": (covered > 0.6).astype(float),
        "copied": 2 * copied,
        "mostly copied": 5 * np.maximum(copied - 0.5, 0),
        "added": 0.5 * added,
        "added to a copy": 0.7 * added * (covered > 0.5),
    }


def meaning(texts: pl.Series, model: EmbeddingModel, places: Places, direct: Floats) -> dict[str, Floats]:
    """How near each post's embedding is to its source's, and how near the rest of it is to each kind of reply."""
    vectors = model.embed(texts).astype(np.float64)
    vectors[BLANK] = 0
    shared = np.einsum("ij,ij->i", vectors[places.post], vectors[places.source])
    added = vectors[places.post] - shared[:, None] * vectors[places.source]
    near = {f"near {name}": _PROTOTYPE_SCALE * added @ direction for name, direction in directions(model).items()}
    near |= {f"direct {name}": 0.5 * direct * values for name, values in near.items()}
    return near | {"near source": 2 * shared}
