"""Input past a limit is refused by the limit's name."""

import gzip
import io
import zipfile

import polars as pl
import pytest
import xlsxwriter

from pointproc.apps.posts import read_posts
from pointproc.apps.tables import read, read_events, source
from tests.apps.posts.samples import as_csv, saved


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def test_a_file_over_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "e.csv").open("wb") as sparse:
        sparse.truncate(source.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="size limit of 4 GiB"):
        read_events(tmp_path / "e.csv")


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped("p.csv", content)])
def test_size_after_decompression(tmp_path, monkeypatch, pack):
    path = saved(tmp_path, "p", pack(b"0" * 4_000_000))
    monkeypatch.setattr(source, "FREE_BYTES", 1_000_000)
    with pytest.raises(ValueError, match="grows over 500-fold"):
        read_posts(path)
    monkeypatch.setattr(source, "MAX_BYTES", 1_000_000)
    with pytest.raises(ValueError, match=r"size limit of .* after decompression"):
        read_posts(path)


def test_archives_within_archives(tmp_path):
    packed = zipped("b.zip", zipped("a.zip", zipped("p.csv", as_csv())))
    assert len(read_posts(saved(tmp_path, "c.zip", packed))) == 5
    with pytest.raises(ValueError, match="depth limit of 3"):
        read_posts(saved(tmp_path, "d.zip", zipped("c.zip", packed)))


def test_nested_json(tmp_path):
    with pytest.raises(ValueError, match="line 2: JSON is nested past the depth limit"):
        read_events(saved(tmp_path, "e.jsonl", '{"t": 1}\n{"t": ' + "[" * 100_000))


def test_columns(tmp_path):
    with pytest.raises(ValueError, match="columns, over the limit"):
        read_events(saved(tmp_path, "e.csv", ",".join(["1"] * 30_000)))


def test_rows_of_parquet(tmp_path, monkeypatch):
    pl.DataFrame({"time": range(11)}).write_parquet(tmp_path / "e.parquet")
    monkeypatch.setattr(read, "MAX_ROWS", 10)
    with pytest.raises(ValueError, match="11 rows, over the limit"):
        read_events(tmp_path / "e.parquet")


def test_a_stray_cell_in_a_far_corner(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "e.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["time", 1, 2])
        sheet.write("XFD9000", 1)
    with pytest.raises(ValueError, match="reaches to XFD9000, over the limit"):
        read_events(tmp_path / "e.xlsx")
