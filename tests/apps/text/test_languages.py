import sys

import polars as pl
import pytest

from pointproc.apps.text.cues import CUE_LANGUAGES, _patterns, find_cues
from pointproc.apps.text.languages import language_name, languages_of
from pointproc.apps.text.tokens import as_texts
from pointproc.apps.text.words import split_words

ENGLISH = "The police have closed the bridge this morning"
GERMAN = "Die Polizei hat heute Morgen die Brücke gesperrt"


def languages(texts, tags=None, threads="a"):
    columns = {"thread_id": threads, "text": texts, "language": tags}
    return languages_of(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))).to_list()


def cues(text, language):
    codes = pl.Series([language])
    words, _ = split_words(as_texts([text]), codes)
    return {name for name, found in find_cues(words, codes).items() if found[0]}


def test_a_short_post_takes_the_commonest_language_of_its_thread_so_far():
    assert languages([ENGLISH, "ok", GERMAN, "ok", GERMAN, "ok", None]) == ["en", "en", "de", "en", "de", "de", "de"]
    assert languages([GERMAN, "?"], threads=["a", "b"]) == ["de", None]


@pytest.mark.parametrize(
    "text", ["SUCH BULLSHIT!!", "That's funny!!", "antiwhites ?", "@un_nom #JeSuisCharlie #Liberté"]
)
def test_short_english_is_not_taken_for_a_rare_language(text):
    assert languages([ENGLISH, text], tags=[None, "tl"]) == ["en", "en"]
    assert languages([text]) in ([None], ["en"])


def test_the_exports_tag_comes_before_the_detector():
    tags = ["lb", "iw", "nb", "qme", "und", "german"]
    assert languages([GERMAN] * 6, tags, list("abcdef")) == ["lb", "he", "no", "de", "de", "de"]
    assert languages(["hm", "hm"], ["sw", "sw"]) == ["sw", "sw"]


def test_a_script_tells_even_a_short_post():
    assert languages(["ปลอม"]) == ["th"]


def test_no_character_stops_the_detector():
    codes = [*range(0xD800), *range(0xE000, 0x20000), *range(0xFFFE, sys.maxunicode, 0x10000)]
    characters = "".join(map(chr, codes))
    texts = [characters[start : start + 300] for start in range(0, len(characters), 300)]
    assert len(languages(texts)) == len(texts)


def test_names():
    assert [language_name(code) for code in ("no", "zh", "he", "xyz")] == ["Norwegian", "Chinese", "Hebrew", "xyz"]


@pytest.mark.parametrize("language", CUE_LANGUAGES)
def test_each_list_has_the_groups_that_carry_weight_and_no_empty_entry(language):
    patterns, english = _patterns(language), set(_patterns("en")["name"])
    optional = {f"cue {group}" for group in ("contrast", "first_person", "hedge", "repost", "removed")}
    assert english - optional <= set(patterns["name"]) <= english
    assert patterns["pattern"].str.strip_chars().str.len_chars().min() > 0


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("@ann FALSCHmeldung", "de", {"cue falsehood"}),
        ("grundfalsch", "de", set()),
        ("@ann Ja, heute", "de", {"cue assent"}),
        ("heute ja", "de", set()),
        ("nichtig", "de", set()),
        ("Nicht heute", "de", {"cue negation", "opens negation"}),
        ("una satira", "es", {"cue falsehood"}),
        ("si llueve", "es", set()),
        ("ben gelmiyorum", "tr", {"cue negation"}),
        ("", "ru", set()),
    ],
)
def test_the_notation_of_the_lists(text, language, expected):
    assert cues(text, language) == expected
