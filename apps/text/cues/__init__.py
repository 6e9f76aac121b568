"""Words and phrases that signal a stance whatever the topic, in a file for each language.

A few thousand labelled posts show each such word only a handful of times. Pooling words of like meaning into one
group lets a model learn a weight for the group, which carries over to words, events and languages that it has not seen.

A language model wrote the lists. In a file, spaces part the entries of a group, and case and apostrophes do not count:

    not_true    the words of a phrase, in this order
    fake*       any word that starts so; *fake is any that ends so
    ^yes        only as the first word of a post

With `accents_optional`, longer entries also match as they are typed without accents. A file may leave out a group.
"""

import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.text.tokens import Tokens
from pointproc.apps.text.words import ENGLISH, split_words

_FOLDER = Path(__file__).parent
_SHARED_FILES = {"bs": "hr", "ms": "id"}  # close relatives, which one file covers
CUE_LANGUAGES = tuple(sorted([*(path.stem for path in _FOLDER.glob("*.toml")), *_SHARED_FILES]))

_OPENINGS = ("question_word", "auxiliary", "negation")  # these say most when they come first
_ONLY_OPENING = "auxiliary"
_START = "\n"  # no word holds white space, so this can mark where a post starts
_SHORTEST_WITHOUT_ACCENTS = 5  # shorter words turn into others: Spanish sí, yes, into si, if
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("łđ\N{LATIN SMALL LETTER DOTLESS I}", "ldi")


def find_cues(words: Tokens, languages: pl.Series) -> dict[str, NDArray[np.bool_]]:
    """For each "cue GROUP" and "opens GROUP", which texts have it.

    `words` come from `split_words`, and `languages` has one of `CUE_LANGUAGES` for each text.
    """
    names = _patterns(ENGLISH)["name"].unique(maintain_order=True)
    found = np.zeros((len(names), words.n_texts), dtype=bool)
    texts = pl.DataFrame({"language": languages, "text": f"{_START} " + words.joined() + " "}).with_row_index("row")
    for (language,), part in texts.group_by("language"):
        patterns = _patterns(str(language))
        matches = pl.col("text").str.extract_many(patterns["pattern"].unique().to_list(), overlapping=True)
        hits = part.select("row", pattern=matches).explode("pattern")
        hits = hits.join(patterns.with_columns(pl.col("name").cast(pl.Enum(names)).to_physical()), on="pattern")
        found[hits["name"].to_numpy(), hits["row"].to_numpy()] = True
    return dict(zip(names, found, strict=True))


@cache
def _patterns(language: str) -> pl.DataFrame:
    """The `pattern` to look for in a text's joined words, for each entry, with the `name` of what it signals."""
    groups, entries = zip(*_entries(language), strict=True)
    phrases = pl.Series(entries).str.strip_chars("^*").str.replace_all("_", " ")
    words, _ = split_words(phrases, pl.Series([language] * len(phrases)))
    rows = []
    for group, entry, phrase in zip(groups, entries, words.joined(), strict=True):
        before = "" if entry.startswith("*") else " "
        after = "" if entry.endswith("*") else " "
        anywhere, first = f"{before}{phrase}{after}", f"{_START} {phrase}{after}"
        if group != _ONLY_OPENING:
            rows.append((f"cue {group}", first if entry.startswith("^") else anywhere))
        if group in _OPENINGS:
            rows.append((f"opens {group}", first))
    return pl.DataFrame(rows, ["name", "pattern"], orient="row")


def _entries(language: str) -> Iterator[tuple[str, str]]:
    """The group and the spelling of each entry in a language's file."""
    path = _FOLDER / f"{_SHARED_FILES.get(language, language)}.toml"
    content = tomllib.loads(path.read_text(encoding="utf-8"))
    for group, entries in content["groups"].items():
        for entry in entries.split():
            yield group, entry
            if content.get("accents_optional") and len(entry) >= _SHORTEST_WITHOUT_ACCENTS:
                yield group, unicodedata.normalize("NFD", entry).translate(_ACCENTS)
