"""The language of each post: the export's, or else what Compact Language Detector 2 (CLD2) makes of the text."""

import polars as pl
import pycld2

from pointproc.apps.text.cues import CUE_LANGUAGES
from pointproc.apps.text.tokens import URL_PATTERN, USER_PATTERN

# Below about five English words, detectors and platforms alike guess: CLD2 takes "SUCH BULLSHIT" for Albanian.
_FEWEST_BYTES = 25
_MOST_CHARACTERS = 300  # more would cost time and change nothing
# Quoted lines, links, names and hashtags are often in another language. CLD2 refuses control characters.
_NOT_THE_AUTHORS_WORDS = rf"(?m)^ *(?:>|&gt;).*\n|{URL_PATTERN}|{USER_PATTERN}|#\w+|&\w+;|\p{{C}}"
# Older or narrower codes of platforms and of CLD2. What it calls Scots is nearly always English slang.
_SYNONYMS = {"in": "id", "iw": "he", "jw": "jv", "nb": "no", "nn": "no", "fil": "tl", "sco": "en", "zh-Hant": "zh"}
# Undetermined, several, none, and X's codes for posts of only links, names or hashtags.
_NO_LANGUAGE = ("un", "und", "mul", "zxx", "art", "qam", "qct", "qht", "qme", "qst")
_NARROWER = ("sco", "nn", "zh-Hant")
_DETECTORS_NAMES = {_SYNONYMS.get(code, code): name for name, code in pycld2.LANGUAGES if code not in _NARROWER}


def language_name(code: str) -> str:
    """The English name of a language, or else its code.

    Examples
    --------
    >>> language_name("fi")
    'Finnish'
    """
    return _DETECTORS_NAMES[code].replace("_", " ").title() if code in _DETECTORS_NAMES else code


def languages_of(posts: pl.DataFrame) -> pl.Series:
    """The ISO 639 code of each post's language, or null where nothing tells it.

    A short post takes the commonest language of its thread so far, so no later post has a say.

    Parameters
    ----------
    posts : DataFrame
        A table of posts in its own order, with `thread_id`, `text` and the export's `language`.
    """
    tagged = _codes(posts["language"])
    if not posts["text"].count():
        return tagged
    texts = posts["text"].fill_null("").str.slice(0, _MOST_CHARACTERS).str.replace_all(_NOT_THE_AUTHORS_WORDS, " ")
    detected = tagged.clear(len(texts))
    n_bytes = texts.str.strip_chars().str.len_bytes().cast(pl.Int64)
    untagged = tagged.is_null().arg_true()
    found, n_bytes_of_letters = _detect(texts.gather(untagged), [None] * len(untagged))
    detected, n_bytes = detected.scatter(untagged, found), n_bytes.scatter(untagged, n_bytes_of_letters)
    table = pl.DataFrame(
        {
            "thread": posts["thread_id"].rle_id(),
            "tagged": tagged,
            "detected": detected,
            "is_long": n_bytes >= _FEWEST_BYTES,
        }
    )
    of_thread = _commonest_so_far(table)

    # Danish passes for Norwegian, and Portuguese for Galician, unless the detector knows what to expect.
    doubtful = (table["is_long"] & (detected != of_thread)).fill_null(False).arg_true()
    hints = [_DETECTORS_NAMES.get(code) for code in of_thread.gather(doubtful)]
    detected = detected.clone().scatter(doubtful, _detect(texts.gather(doubtful), hints)[0])

    # With no thread to go by, a guess at a short text may choose its cues, but only its script may make it unreadable.
    is_latin = pl.lit(texts).str.contains("[a-zA-Z]")
    guessed = pl.when(pl.col("detected").is_in(CUE_LANGUAGES) | ~is_latin).then("detected")
    language = pl.coalesce(_sure(), pl.lit(of_thread), "tagged", guessed)
    return table.with_columns(detected=detected).select(language=language).to_series()


def _sure() -> pl.Expr:
    """The language of a post that is long enough to tell it."""
    return pl.when("is_long").then(pl.coalesce("tagged", "detected"))


def _commonest_so_far(table: pl.DataFrame) -> pl.Series:
    """For each post, the commonest language of its thread's long posts up to itself. Ties go to the first."""
    table = table.select("thread", sure=_sure())
    table = table.with_columns(count=pl.col("sure").cum_count().over("thread", "sure"))
    record = pl.col("count").cum_max().shift(fill_value=0)
    leader = pl.when(pl.col("count") > record).then("sure")
    return table.select(leader.forward_fill().over("thread")).to_series()


def _detect(texts: pl.Series, hints: list[str | None]) -> tuple[pl.Series, pl.Series]:
    """The language of each text where the detector trusts its result, and the bytes of letters that it read."""
    codes, sizes = [], []
    for text, hint in zip(texts.to_list(), hints, strict=True):
        is_reliable, n_bytes, ((_, code, _, _), _, _) = pycld2.detect(text, isPlainText=True, hintLanguage=hint)
        codes.append(code if is_reliable else None)
        sizes.append(n_bytes)
    return _codes(pl.Series(codes, dtype=pl.String)), pl.Series(sizes, dtype=pl.Int64)


def _codes(tags: pl.Series) -> pl.Series:
    """One code for each language, and null for a tag that names none."""
    code = pl.lit(tags).replace(_SYNONYMS)
    names_a_language = code.str.contains("^[a-z]{2,3}$") & ~code.is_in(_NO_LANGUAGE)
    return pl.select(language=pl.when(names_a_language).then(code)).to_series()
