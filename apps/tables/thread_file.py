"""The processed PHEME files of Lukasik et al. (2016): a post on each line, with Brown clusters in place of text."""

import re

import polars as pl

from pointproc.apps.tables.fields import read_fields
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, tidy
from pointproc.apps.tables.values import as_ids, as_keywords, as_numbers

_LINE = re.compile(rb'(?m)^"?\d[\d.]*"?(?P<separator>[\t,;])([-+.,\w"/]{0,24}(?P=separator)){5}"?[01]+:[1-9][ "\r\n]')
_FIELDS = ["thread", "post", "parent", "stance", "hours", "tokens", "clusters"]
_STANCES: dict[str, str | None] = {"0": "support", "1": "deny", "2": "query", "3": "comment"}


def _first_post(source: Source) -> re.Match[bytes] | None:
    return _LINE.search(source.head[:2048])


def is_thread_file(source: Source) -> bool:
    """Whether a UTF-8 file has, near its start, a line of six short fields and then `cluster:count` pairs."""
    return _first_post(source) is not None


def read_thread_file(source: Source) -> Table:
    """The columns thread, post, parent, stance (as a word), hours, and clusters (each repeated by its count)."""
    first = _first_post(source)
    assert first is not None
    title = re.split(rb'(?m)^"?\d', source.head[: first.start()])[0]
    table = tidy(read_fields(source, first["separator"].decode(), _FIELDS, title.count(b"\n")))
    table.refuse_short("tokens")
    thread, post, parent, stance, hours, _, pairs = map(table.column, _FIELDS)
    frame = pl.DataFrame(
        {
            "thread": as_ids(thread),
            "post": as_ids(post),
            "parent": as_ids(parent),
            "stance": as_keywords(stance.with_values(as_ids(stance)), _STANCES, "a label from 0 to 3"),
            "hours": as_numbers(hours, None).cast(pl.Float64),
        }
    )
    for column, name in ((thread, "thread"), (post, "post"), (hours, "hours")):
        column.refuse(frame[name].is_null(), "a number")
    pairs.refuse(~pairs.values.str.contains(r"^\s*([01]+:\d{1,3}(\s+|$))*$"), "pairs such as 0101:2")
    clusters = [
        " ".join(cluster for cluster, count in re.findall(r"(\d+):(\d+)", line or "") for _ in range(int(count)))
        for line in pairs.values
    ]
    return Table(table.name, frame.with_columns(clusters=pl.Series(clusters, dtype=pl.String)), table.locate)
