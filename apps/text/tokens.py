"""Splitting many texts into tokens at once, so that work on a word is done once however often it occurs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pointproc.utils.errors import InputTypeError

Texts = Iterable[str | None]

URL, USER = "<url>", "<user>"
_EMOTICONS = {
    "smile": ":) :-) =) :] :')",
    "laugh": ":d :-d =d",
    "wink": ";) ;-)",
    "sad": ":( :-( =( :[ :'(",
    "surprised": ":o :-o",
    "skeptical": ":/ :-/ =/ :\\ :| :-|",
    "confused": ":s :-s",
    "playful": ":p :-p ;p",
    "love": "<3",
}
EMOTICONS = {face: word for word, faces in _EMOTICONS.items() for face in faces.split()}

URL_PATTERN, USER_PATTERN = r"(?:https?://|www\.)\S+", r"\B@\w[\w.@-]*\w|\B@\w|\bu/[\w-]+"
_SPELLINGS = {
    "&amp;": "&",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "&#39;": "'",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{FULLWIDTH QUESTION MARK}": "?",
    "\N{ARABIC QUESTION MARK}": "?",
    "\N{FULLWIDTH EXCLAMATION MARK}": "!",
}
_FACES = [re.escape(face) + (r"(?-u:\b)" if face[-1].isalnum() else "") for face in EMOTICONS]
_TOKEN = "|".join([URL, USER, r"\[deleted\]", r"\[removed\]", *_FACES, r"\w+(?:'\w+)*", r"[^\w\s]"])
_REPEATS = re.compile(r"(\D)\1{2,}")


@dataclass(frozen=True)
class Tokens:
    """The tokens of `n_texts` texts, in order: token i is `words[codes[i]]`, in text `rows[i]`."""

    words: list[str]
    codes: NDArray[np.intp]
    rows: NDArray[np.intp]
    n_texts: int

    @classmethod
    def from_lists(cls, lists: pl.Series) -> Tokens:
        """From one list of strings, or null, for each text."""
        lengths = lists.list.len().fill_null(0).to_numpy()
        flat = lists.filter(pl.Series(lengths > 0)).explode().drop_nulls()
        words = flat.unique(maintain_order=True)
        codes = flat.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.intp)
        return cls(words.to_list(), codes, np.repeat(np.arange(len(lists)), lengths), len(lists))

    def map(self, function: Callable[[str], str | None]) -> Tokens:
        """Each token replaced by `function(token)`, or dropped where that is None."""
        index: dict[str, int] = {}
        new = [-1 if word is None else index.setdefault(word, len(index)) for word in map(function, self.words)]
        codes = np.array(new, dtype=np.intp)[self.codes]
        return Tokens(list(index), codes, self.rows, self.n_texts).where(codes >= 0)

    def where(self, kept: NDArray[np.bool_]) -> Tokens:
        """Only the tokens that `kept` marks."""
        return Tokens(self.words, self.codes[kept], self.rows[kept], self.n_texts)

    def test(self, predicate: Callable[[str], bool]) -> NDArray[np.bool_]:
        """`predicate` of each token."""
        return np.fromiter(map(predicate, self.words), bool, len(self.words))[self.codes]

    def among(self, *words: str) -> NDArray[np.bool_]:
        """Whether each token is one of a few words."""
        wanted = np.zeros(len(self.words), dtype=bool)
        wanted[[self.words.index(word) for word in words if word in self.words]] = True
        return wanted[self.codes]

    def counts(self, vocabulary: list[str]) -> csr_array:
        """How often each word of `vocabulary` occurs in each text."""
        index = {word: column for column, word in enumerate(vocabulary)}
        columns = np.array([index.get(word, -1) for word in self.words], dtype=np.int32)[self.codes]
        kept = columns >= 0
        positions = self.rows[kept].astype(np.int32), columns[kept]  # liblinear takes only 32-bit indices
        return csr_array((np.ones(kept.sum()), positions), shape=(self.n_texts, len(vocabulary)))

    def lengths(self) -> NDArray[np.intp]:
        """The number of tokens of each text."""
        return np.bincount(self.rows, minlength=self.n_texts)

    def edges(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which tokens are the first of their text, and which the last."""
        text_changes = np.diff(self.rows, prepend=-1, append=-1) != 0
        return text_changes[: len(self.rows)], text_changes[1:]

    def joined(self) -> pl.Series:
        """The tokens of each text, with spaces between them."""
        words = pl.Series(self.words, dtype=pl.String).gather(self.codes)
        tokens = pl.DataFrame({"row": self.rows, "word": words}).set_sorted("row")
        texts = tokens.group_by("row", maintain_order=True).agg(pl.col("word").str.join(" "))
        return pl.repeat("", self.n_texts, eager=True).scatter(texts["row"], texts["word"])

    def lists(self) -> list[list[str]]:
        """The tokens of each text."""
        flat = np.array(self.words, dtype=object)[self.codes].tolist()
        offsets = np.searchsorted(self.rows, np.arange(self.n_texts + 1)).tolist()
        return [flat[offsets[i] : offsets[i + 1]] for i in range(self.n_texts)]


def as_texts(texts: Texts) -> pl.Series:
    """`texts` as a series of strings with HTML escapes undone. A missing text (None or NaN) is empty."""
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1 or hasattr(texts, "columns"):
        raise InputTypeError(f"Expected a list or one column of texts, but got a {type(texts).__name__}.")
    if not (isinstance(texts, pl.Series) and texts.dtype == pl.String):
        values = [None if isinstance(text, float) and np.isnan(text) else text for text in texts]
        for position, text in enumerate(values):
            if not isinstance(text, str | None):
                raise InputTypeError(f"Expected texts, but got {text!r} at position {position}.")
        texts = pl.Series(values, dtype=pl.String)
    return texts.fill_null("").str.replace_many(_SPELLINGS)


def tokenize(texts: pl.Series) -> Tokens:
    """Lower-case words, emoticons and single marks, from `as_texts`. Links become `URL`, and user names `USER`."""
    return split(masked(texts))


def split(texts: pl.Series) -> Tokens:
    """The tokens of texts that are already `masked`."""
    return Tokens.from_lists(texts.str.extract_all(_TOKEN))


def masked(texts: pl.Series) -> pl.Series:
    """The texts in lower case, with `URL` for each link and `USER` for each user name."""
    return texts.str.to_lowercase().str.replace_all(URL_PATTERN, f" {URL} ").str.replace_all(USER_PATTERN, USER)


def squeeze(word: str) -> str:
    """`word` with each run of one letter cut to two: looool becomes lool."""
    return _REPEATS.sub(r"\1\1", word)
