"""What a model reads of a post: its text or its cluster ids, with the resources that the user named."""

from __future__ import annotations

import os
from dataclasses import dataclass

import polars as pl

from pointproc.apps.text.clusters import Clusters, read_clusters, to_clusters
from pointproc.apps.text.cues import CUE_LANGUAGES
from pointproc.apps.text.embeddings import EmbeddingModel
from pointproc.apps.text.tokens import Tokens
from pointproc.apps.text.words import ENGLISH
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath


@saved_as("stance.Reader", text="text", clusters="clusters", embeddings="embeddings", cue_languages="cue_languages")
@dataclass(frozen=True)
class Reader:
    """`text` is false for a model of the thesis authors' files, whose posts are bags of cluster ids.

    It holds the `clusters` themselves, so a saved model does not need their file. Posts in one of `cue_languages` are
    read with that language's cues, and all others with the English ones.
    """

    text: bool
    clusters: Clusters | None = None
    embeddings: EmbeddingModel | None = None
    cue_languages: tuple[str, ...] = ()

    @classmethod
    def suiting(cls, posts: pl.DataFrame, clusters: AnyPath | None, embeddings: AnyPath | None) -> Reader:
        """The reader for a model that will be trained on `posts`."""
        text = not posts["clusters"].count()
        if embeddings is not None and not text:
            raise InputError("Embeddings need the posts' text, but these posts hold only cluster ids.")
        reader = cls(
            text,
            read_clusters(clusters) if clusters else None,
            EmbeddingModel.named(os.fspath(embeddings)) if embeddings else None,
            CUE_LANGUAGES if text else (),
        )
        reader.check(posts)
        return reader

    def check(self, posts: pl.DataFrame) -> None:
        """Refuse posts that this reader would take for empty."""
        if self.text and posts["clusters"].count():
            raise InputError(
                "These posts hold cluster ids in place of text, and the model was trained on text. "
                "Train one on files of cluster ids, with `pointproc stance train`."
            )
        if not self.text and self.clusters is None and posts["text"].count():
            raise InputError(
                "These posts hold text, and the model learns from cluster ids. "
                "Name the file of Brown clusters when you train it (--clusters), so that it can convert the text."
            )

    def cluster_tokens(self, posts: pl.DataFrame) -> Tokens:
        """The cluster ids of each post: as given, or else those of its words."""
        ids = posts["clusters"].str.extract_all(r"\S+")
        if self.clusters is None:
            return Tokens.from_lists(ids)
        converted = to_clusters(posts["text"], self.clusters)
        if self.text:
            return converted
        return Tokens.from_lists(ids.fill_null(pl.Series(converted.lists(), dtype=ids.dtype)))

    def cue_list_of(self, languages: pl.Series) -> pl.Series:
        """For each post's language, the language whose cues it is read with."""
        return languages.replace_strict(self.cue_languages, self.cue_languages, default=ENGLISH, return_dtype=pl.String)
