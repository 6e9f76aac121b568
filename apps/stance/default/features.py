"""The default model's features.

Each feature is scaled by how far its weight may be expected to stray from zero: one penalty then serves them all.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array

from pointproc.apps.stance.default import wording
from pointproc.apps.stance.default.columns import Block, Hashes, Kind, columns_of, hash_words, indicator, join, kinds
from pointproc.apps.stance.default.structure import structure
from pointproc.apps.stance.default.terms import cluster_terms, presence, word_terms
from pointproc.apps.stance.default.wording import Places
from pointproc.apps.stance.methods import Features
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import Floats, Mask, Rows, Threads
from pointproc.apps.text.preprocess import STOP_WORDS
from pointproc.apps.text.tokens import Tokens, as_texts
from pointproc.apps.text.words import split_words

# Raise this with any change to what a feature means, and go on computing a released version for its models.
VERSION = 2
MAX_CHARACTERS = 1000

_QUOTED_LINE = r"(?m)^ *>.*\n"
_SHORT_POST = 12  # tokens; beyond these, a word says less about its post
_CLUSTERS_BESIDE_WORDS = 0.5  # what is left of the clusters' scale where the words are read too
# The scales of the second weight that a feature has in an answer to the source, in a source, or if the source lacks it.
_DIRECT_TERM_SCALE, _DIRECT_SCALE, _SOURCE_SCALE, _ADDED_TERM_SCALE = 0.6, 0.4, 0.5, 0.8
# These tell the platform, its pace or the script, or are listed for English only.
_NOT_PORTABLE = (
    *("long", "empty", "addressed", "has #", "has <user>", 'has "', "capitals"),
    *("minutes", "gap", "earlier", "siblings"),
    *("cue repost", "cue removed"),
)


def is_portable(columns: Hashes) -> Mask:
    """Whether each column means the same in a language, and on a platform, that the model has not seen."""
    names = [prefix + name for name in _NOT_PORTABLE for prefix in ("", "direct ", "source ")]
    is_named: Mask = kinds(columns) == Kind.NAMED
    return is_named & ~np.isin(columns, columns_of(Kind.NAMED, hash_words(names)))


class Encoder:
    """Gives the features of any rows of a table of posts. Those of a post depend on it, its parent and its source.

    With `adapting` they include the kinds that hold for this table only, which given labels are spread through.
    """

    def __init__(self, posts: pl.DataFrame, threads: Threads, reader: Reader, *, adapting: bool) -> None:
        self._content = posts.select("text", "clusters", "language")
        self._structure = structure(posts, threads)
        self._reader = reader
        self._adapting = adapting

    def encode(self, rows: Rows) -> Features:
        """The features of the posts `rows`."""
        reader = self._reader
        content, places = self._texts_for(rows)
        clusters = reader.cluster_tokens(content)
        if reader.text:
            languages = reader.cue_list_of(content["language"])
            words, n_addressed = split_words(content["text"], languages)
            terms = [word_terms(words), cluster_terms(clusters, _CLUSTERS_BESIDE_WORDS)]
        else:
            words = clusters
            terms = [cluster_terms(clusters, 1.0)]
        damping = np.sqrt(_SHORT_POST / np.maximum(words.lengths(), _SHORT_POST))

        style = wording.lengths(words)
        if reader.text:
            style |= wording.surface(content["text"], words, n_addressed) | wording.cues(words, languages, damping)
        style = {name: values[places.post] for name, values in style.items()}
        likeness = wording.likeness(words, places)
        position = {name: values[rows] for name, values in self._structure.features.items()}
        direct, is_source = position["direct"], position["source"] > 0
        named = position | style | likeness
        named |= {f"direct {name}": _DIRECT_SCALE * direct * values for name, values in (style | likeness).items()}
        named |= {f"source {name}": _SOURCE_SCALE * is_source * values for name, values in style.items()}
        if reader.embeddings is not None:
            named |= wording.meaning(content["text"], reader.embeddings, places, direct)

        present, hashes, scales = presence(terms, len(content))
        scaled = diags_array(damping[places.post]) @ present[places.post] @ diags_array(scales)
        blocks: dict[Kind, Block] = {
            Kind.TERM: (scaled, hashes),
            Kind.DIRECT_TERM: (diags_array(_DIRECT_TERM_SCALE * direct) @ scaled, hashes),
            Kind.ADDED_TERM: (_ADDED_TERM_SCALE * (scaled - scaled.multiply(present[places.source])), hashes),
            Kind.NAMED: (csr_array(np.array(list(named.values())).T), hash_words(named)),
        }
        if self._adapting:
            blocks[Kind.TOPIC] = _topic(words, places.post)
            blocks |= self._group_blocks(rows, named)
        return join(blocks)

    def _texts_for(self, rows: Rows) -> tuple[pl.DataFrame, Places]:
        """A blank text and then those of the posts, their sources and their parents, each once."""
        source, parent = self._structure.source[rows], self._structure.parent[rows]
        parent = np.where(parent >= 0, parent, source)
        # Row -1 is a source or parent that is missing, and sorts first.
        needed, places = np.unique(np.concatenate([[-1], rows, source, parent]), return_inverse=True)
        content = pl.concat([self._content.clear(1), self._content[needed[1:]]])
        texts = as_texts(content["text"]).str.slice(0, MAX_CHARACTERS).str.replace_all(_QUOTED_LINE, "> ")
        return content.with_columns(text=texts), Places(*places[1:].reshape(3, -1))

    def _group_blocks(self, rows: Rows, named: dict[str, Floats]) -> dict[Kind, Block]:
        thread, is_reply = self._structure.thread[rows], (named["source"] == 0).astype(float)
        return {
            Kind.REPLY: _groups(np.zeros_like(rows), is_reply),
            Kind.EVENT: _groups(self._structure.event[rows], is_reply),
            Kind.THREAD: _groups(thread, is_reply),
            Kind.ANSWER: _groups(thread, named["direct"]),
            Kind.BRANCH: _groups(self._structure.branch[rows], is_reply),
            Kind.COPY: _groups(thread, named["covers source"]),
        }


def _groups(group: Rows, values: Floats) -> Block:
    """A column for each group, which holds the values of its posts."""
    keys, codes = np.unique(group, return_inverse=True)
    return csr_array((values, codes.astype(np.int32), np.arange(len(group) + 1, dtype=np.int32))), keys


def _topic(words: Tokens, rows: Rows) -> Block:
    """The words that tell what a post is about, scaled so that two posts have their cosine as a product."""
    content = words.where(words.test(lambda word: wording.is_content(word) and word not in STOP_WORDS))
    keys, codes = np.unique(hash_words(words.words), return_inverse=True)
    present = indicator(content.rows, codes[content.codes], (words.n_texts, len(keys)))[rows]
    return diags_array(np.maximum(np.diff(present.indptr), 1) ** -0.5) @ present, keys
