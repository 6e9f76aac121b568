"""The compiled looks at ids and JSON keys, against plain twins."""

import json
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointproc._ext.scanning import json_keys, odd_ids
from pointproc.apps.tables.values import Coded

IDS = st.none() | st.text("0123456789" * 3 + "aZ.,+- 'é", max_size=30) | st.from_regex(r"\A[0-9]{0,14}\.?[0-9]{0,14}\Z")


def is_plain(text):
    shaped = re.fullmatch(rb"(?=[0-9A-Za-z])(.*[0-9]|.{4,}[A-Za-z])", text.encode())
    return shaped and not re.match(r"[0-9].*[.,+]", text)


@given(st.lists(st.lists(IDS), min_size=1, max_size=3), st.integers(0, 9))
def test_odd_ids_in_chunks_and_slices(chunks, skipped):
    ids = pl.concat([pl.Series(chunk, dtype=pl.String) for chunk in chunks], rechunk=False)[skipped:]
    assert odd_ids(ids).tolist() == [row for row, text in enumerate(ids) if text is not None and not is_plain(text)]


def test_odd_ids_takes_only_strings():
    with pytest.raises(TypeError, match="string views"):
        odd_ids(pl.Series([1, 2]))


VALUES = {"plain": ['a\\": "b', 1.5, 10**18, 1e-9, None, True], "nested": [[], {}], "rounded": [1e15, -1.5e18]}
FIELDS = st.sampled_from([(kind, value) for kind, values in VALUES.items() for value in values])


@given(st.lists(st.dictionaries(st.text('ab_" é', min_size=1), FIELDS), min_size=1), st.sampled_from([":", " : "]))
def test_every_key_is_listed_with_its_kind(records, colon):
    lines = [json.dumps({k: v for k, (_, v) in record.items()}, separators=(",", colon)) for record in records]
    expected = {(json.dumps(key)[1:-1].encode(), kind) for record in records for key, (kind, _) in record.items()}
    assert json_keys("\n".join(lines).encode()) == expected


@pytest.mark.parametrize("distinct", [1, 256, 257, 5000])
def test_codes_count_in_the_order_of_appearance(distinct):
    values = pl.Series([None, *(str(i * 7 % distinct) for i in range(3 * distinct))])
    coded = Coded.of(values)
    assert coded.names.equals(values.unique(maintain_order=True))
    assert coded.values().equals(values)
