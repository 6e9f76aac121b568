"""The JSON reader takes a file in blocks, whose ends must not show."""

import json

import pytest

from pointproc.apps.tables import json_records
from pointproc.apps.tables.json_records import BrokenLine, read_documents, read_records
from pointproc.apps.tables.source import Source

VALUES = [{"id": number, "text": "é\n" * number, "more": [{"a": None}] * number} for number in range(12)]
LINES = [json.dumps(value, ensure_ascii=False) for value in VALUES]


@pytest.fixture(autouse=True, params=[1, 100, 10_000])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK_BYTES", request.param)
    monkeypatch.setattr(json_records, "_BATCH", 5)


def read(text):
    return list(read_documents(Source("f", text.encode())))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "".join(LINES),
        "\n\n".join(LINES).replace("\\n", "\n"),
        json.dumps(VALUES),
        json.dumps(VALUES, indent=0),
        "\n".join(json.dumps(value, indent=2) for value in VALUES),
    ],
)
def test_values_and_their_lines(text):
    found = read(text)
    assert [value for _, value in found] == VALUES
    starts = [text.rindex("{", 0, text.index(f'"id": {number},')) for number in range(12)]
    assert [line for line, _ in found] == [text.count("\n", 0, start) + 1 for start in starts]


@pytest.mark.parametrize("kept", [1, 7, 22, -2, -1])
def test_a_broken_line_is_passed_over_or_refused(kept):
    text = "\n".join([*LINES[:3], LINES[3][:kept], *LINES[4:]])
    found = read(text)
    assert [line for line, value in found if isinstance(value, BrokenLine)] == [4]
    assert [value for line, value in found if line != 4] == VALUES[:3] + VALUES[4:]
    with pytest.raises(ValueError, match=r"f, line 4.*broken JSON"):
        read_records(Source("f", text.encode()), [])


def test_a_field_that_only_some_batches_have():
    text = "\n".join(json.dumps({"id": number} | ({"rare": 1.50} if number == 7 else {})) for number in range(12))
    assert read_records(Source("f", text.encode()), []).frame["rare"].to_list() == [None] * 7 + ["1.5"] + [None] * 4
