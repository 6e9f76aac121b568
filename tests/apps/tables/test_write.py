"""What is written can be read back, and cannot run in a spreadsheet."""

import csv
import gzip

import polars as pl
import pytest

from pointproc.apps.posts import as_posts, read_posts, write_posts
from pointproc.apps.tables import write_table

TEXTS = ["=1+1", "+1", "-1", "@anna", "\tx", "\rx", " =cmd()", "'=1", "'tis", 'a "b",\r\nc', "NA", None]


@pytest.mark.parametrize("name", ["p.csv", "p.TSV", "p.jsonl", "p.jsonl.gz", "p.csv.gz", "p.json", "p.parquet"])
def test_posts_come_back(tmp_path, name):
    ids = [f"-{i}" for i in range(len(TEXTS))]
    times = [f"2015-03-04 10:00:{i:02}.{'25' if i % 2 else '0'}" for i in range(len(TEXTS))]
    frame = pl.DataFrame({"thread_id": "=t", "post_id": ids, "created_at": times, "text": TEXTS, "event": "@e"})
    posts = as_posts(frame.with_columns(split=pl.lit("test"), cut=pl.col("post_id") == "-3"))
    write_posts(posts, tmp_path / name)
    assert read_posts(tmp_path / name).equals(posts)
    if name.endswith(".gz"):
        assert b"thread_id" in gzip.decompress((tmp_path / name).read_bytes())


def test_text_is_inert_and_numbers_are_numbers(tmp_path):
    write_table(pl.DataFrame({"=name": TEXTS[:7], "x": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "x"], *([f"'{text}", "-1.5"] for text in TEXTS[:7])]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_table(pl.DataFrame({"nested": [[1]]}), path)
    with pytest.raises(ValueError, match="cannot tell a format"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "t.doc")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("t.csv", "old")]
