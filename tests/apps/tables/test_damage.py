"""A file that is cut or damaged is refused, or read whole, wherever its format can show the damage."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from xopen import zstd

from pointproc import InputError
from pointproc.apps.posts import read_posts
from pointproc.apps.tables import read_events
from tests.apps.posts.samples import ROWS, as_csv, saved

EVENTS = pl.DataFrame({"time": np.random.default_rng(0).uniform(size=40).cumsum(), "type": ["a", "b"] * 20})
CSV = EVENTS.write_csv().encode()
MEMBERS = {f"{i}.csv": as_csv([row]).encode() for i, row in enumerate(ROWS)}
TRIALS = 40


def written(method):
    file = io.BytesIO()
    getattr(EVENTS, method)(file)
    return file.getvalue()


def as_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in MEMBERS.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def as_tar():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in MEMBERS.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()[: 1024 * (len(MEMBERS) + 1)]  # without the padding after its end


def events_in(path):
    events = read_events(path)
    return events.times.tolist(), events.types.tolist()


def posts_in(path):
    return read_posts(path).select("post_id", "created_at", "text").rows()


WITH_CHECKSUM = {
    "gz": (gzip.compress(CSV, mtime=0), events_in),
    "bz2": (bz2.compress(CSV), events_in),
    "xz": (lzma.compress(CSV), events_in),
    "zst": (zstd.compress(CSV, options={zstd.CompressionParameter.checksum_flag: 1}), events_in),
    "xlsx": (written("write_excel"), events_in),
    "zip": (as_zip(), posts_in),
    "tar.gz": (gzip.compress(as_tar(), mtime=0), posts_in),
}
WITH_AN_END = WITH_CHECKSUM | {
    "parquet": (written("write_parquet"), events_in),
    "json": (json.dumps(EVENTS.to_dicts(), indent=1).encode(), events_in),
    "tar": (as_tar(), posts_in),
}


def assert_refused_or_whole(folder, content, read, spoiled):
    whole = read(saved(folder, "file", content))
    for damaged in spoiled:
        with suppress(InputError):
            assert read(saved(folder, "file", damaged)) == whole


def flipped(content, positions, rng):
    for at in positions:
        yield content[:at] + bytes([content[at] ^ 1 << rng.integers(8)]) + content[at + 1 :]


@pytest.mark.parametrize("kind", WITH_AN_END)
def test_a_cut_file(tmp_path, kind):
    content, read = WITH_AN_END[kind]
    lengths = [*np.random.default_rng(1).integers(len(content), size=TRIALS), *range(0, len(content), 512)]
    assert_refused_or_whole(tmp_path, content, read, (content[:length] for length in lengths))


@pytest.mark.parametrize("kind", WITH_CHECKSUM)
def test_a_flipped_bit(tmp_path, kind):
    content, read = WITH_CHECKSUM[kind]
    rng = np.random.default_rng(2)
    assert_refused_or_whole(tmp_path, content, read, flipped(content, rng.integers(len(content), size=TRIALS), rng))


def test_a_flipped_bit_in_the_list_of_an_archives_files(tmp_path):
    rng, tar, archive = np.random.default_rng(3), as_tar(), as_zip()
    in_headers = 1024 * rng.integers(len(MEMBERS), size=TRIALS) + rng.integers(512, size=TRIALS)
    assert_refused_or_whole(tmp_path, tar, posts_in, flipped(tar, in_headers, rng))
    first_entry = archive.index(b"PK\x01\x02")
    assert_refused_or_whole(tmp_path, archive, posts_in, flipped(archive, range(first_entry, first_entry + 51), rng))


def test_a_table_that_stops_within_its_last_line(tmp_path):
    with pytest.raises(InputError, match="line 4: the file stops within this line"):
        read_events(saved(tmp_path, "e.csv", "time,depth\n10.25,1\n11.75,2\n12.2"))


@pytest.mark.parametrize("text", ["#breaking", "# one", "<b>bold</b>", "first line\n#tag"])
@pytest.mark.parametrize("text_at", [0, 3])
def test_a_last_post_is_not_taken_for_a_comment(tmp_path, text, text_at):
    fields, row = ["thread_id", "post_id", "created_at"], ["t", "p", "Wed Mar 04 16:06:00 +0000 2015"]
    fields.insert(text_at, "text")
    row.insert(text_at, text)
    assert read_posts(saved(tmp_path, "p.csv", as_csv([row], fields) + "# the end\n"))["text"].to_list() == [text]
