"""Brown clusters: words grouped by the company they keep, each group named by its path in a binary tree."""

import os
from pathlib import Path

import polars as pl

from pointproc.apps.text.preprocess import preprocess
from pointproc.apps.text.tokens import Texts, Tokens
from pointproc.utils.errors import InputError

Clusters = dict[str, str]


def read_clusters(path: str | os.PathLike[str]) -> Clusters:
    """Word to cluster, from lines of bit string, word and optional count, separated by tabs; plain or gzipped.

    Clusters stay strings, as 011 and 11 are different ones.
    """
    expected = "a string of 0s and 1s, a tab and a word"
    try:
        lines = pl.read_lines(Path(path).read_bytes()).to_series()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not a text file of Brown clusters, with {expected} on each line.") from error
    fields = lines.str.extract_groups(r"^\x{feff}?([01]+) *\t *([^\t\r]*[^\t\r ]) *(?:\t[^\r]*)?\r?$").struct.unnest()
    broken = fields["1"].is_null() & (lines.str.strip_chars() != "")
    if broken.any():
        line = broken.arg_true()[0]
        raise InputError(f"{path}, line {line + 1}: expected {expected}, but got {lines[line][:60]!r}.")
    fields = fields.drop_nulls()
    if fields.is_empty():
        raise InputError(f"{path} holds no Brown clusters. Expected {expected} on each line.")
    return dict(zip(fields["2"].to_list(), fields["1"].to_list(), strict=True))


def to_clusters(texts: Texts, clusters: Clusters) -> Tokens:
    """The clusters of the preprocessed, unstemmed words. A word in no cluster is dropped."""
    return preprocess(texts, stem=False).map(clusters.get)
