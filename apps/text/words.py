"""The words of posts as the default stance model reads them, in any language."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.text.tokens import USER, Tokens, masked, split, squeeze

ENGLISH = "en"

_DIGITS = re.compile(r"\d+")
_NOT_SIMPLE = re.compile(r"[\d']|(.)\1\1")
# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
# What writers often leave out: Spanish opening marks, the dot of Turkish İ, Arabic vowels and joiners.
_OPTIONAL = r"[¿¡\u0307\u064b-\u0652\u0640\u200c]"
# What writers use for each other, and the full stops and quotation marks of other scripts.
_VARIANTS = {
    **dict(zip("άέήίόύώς", "αεηιουωσ", strict=True)),
    **dict(zip("أإآىیک", "اااييك", strict=True)),
    **dict(zip("ёşţ", "еșț", strict=True)),
    **dict.fromkeys("。।", "."),
    **dict.fromkeys("«»„“”「」", '"'),
}


def split_words(texts: pl.Series, languages: pl.Series) -> tuple[Tokens, NDArray[np.intp]]:
    """The tokens that follow the user names which open a reply, and how many such names each text has.

    Apostrophes go, a number becomes 0, and a run of one letter is cut to two. `texts` come from `as_texts`.
    """
    texts = masked(texts)
    foreign = (languages != ENGLISH).arg_true()
    if len(foreign):
        texts = texts.scatter(foreign, _respelled(texts.gather(foreign), languages.gather(foreign)))
    tokens = split(texts).map(_simplified)
    in_body = ~tokens.among(USER, ".")
    body_so_far = np.cumsum(in_body)
    first_of_text = np.searchsorted(tokens.rows, np.arange(tokens.n_texts))[tokens.rows]
    is_address: NDArray[np.bool_] = body_so_far == (body_so_far - in_body)[first_of_text]
    return tokens.where(~is_address), np.bincount(tokens.rows[is_address], minlength=tokens.n_texts)


def _simplified(word: str) -> str | None:
    if not _NOT_SIMPLE.search(word):
        return word
    return squeeze(_DIGITS.sub("0", word.replace("'", ""))) or None


def _respelled(texts: pl.Series, languages: pl.Series) -> pl.Series:
    """One spelling for what a language writes in several ways."""
    texts = texts.str.normalize("NFKC").str.replace_all(_OPTIONAL, "").str.replace_many(_VARIANTS)
    texts = texts.str.replace_all(_UNSPACED, " $0 ")
    return texts.str.replace_all(";", "?", literal=True).zip_with(languages == "el", texts)  # the Greek question mark
