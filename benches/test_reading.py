"""Reading files: beside the bare reader, and the growth from 100,000 to a million posts."""

import json

import numpy as np
import polars as pl
import pytest

from benches.posts import record_growth, simulated_posts
from pointproc.apps.posts import read_posts
from pointproc.apps.tables import read_events, write_table

IDS = dict.fromkeys(("thread_id", "post_id", "parent_id"), pl.String)


def dated(frame):
    return frame.with_columns(pl.col("created_at").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", cache=False))


# The quickest call that we know of which gives ids as strings and times as times. It checks and sorts nothing.
READERS = {
    "csv": lambda path: dated(pl.read_csv(path, schema_overrides=IDS)),
    "jsonl": lambda path: dated(pl.read_ndjson(path)),
    "jsonl.gz": lambda path: dated(pl.read_ndjson(path)),
    "parquet": pl.read_parquet,
}


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("posts")

    def make(n, suffix):
        path = folder / f"{n}.{suffix}"
        if not path.exists():
            write_table(simulated_posts(n), path)
        return path

    return make


def compare(benchmark, group, library, ours, theirs, path, n):
    benchmark.group = group
    benchmark.extra_info["library"] = library
    assert len(benchmark.pedantic(ours if library == "pointproc" else theirs, (path,), rounds=5)) == n


@pytest.mark.parametrize("library", ["pointproc", "polars", "polars, sorted"])
@pytest.mark.parametrize("suffix", READERS)
def test_posts(benchmark, small, file_of, suffix, library):
    n = 20_000 if small else 1_000_000
    read = READERS[suffix]

    def read_and_sort(path):
        return read(path).unique("post_id", maintain_order=True).sort("thread_id", "created_at")

    theirs = read if library == "polars" else read_and_sort
    compare(benchmark, f"read posts {suffix}", library, read_posts, theirs, file_of(n, suffix), n)


@pytest.mark.parametrize("library", ["pointproc", "json"])
@pytest.mark.parametrize("size", [10_000, 100_000])
def test_x_pages(benchmark, small, tmp_path, size, library):
    n = size // 10 if small else size
    tweets = simulated_posts(n).select(
        "text",
        id="post_id",
        conversation_id="thread_id",
        created_at=pl.col("created_at").dt.to_string("%Y-%m-%dT%H:%M:%S.000Z"),
        referenced_tweets=pl.concat_list(pl.struct(type=pl.lit("replied_to"), id="thread_id")),
        public_metrics=pl.struct(retweet_count=1, reply_count=0, like_count=2, quote_count=0),
    )
    path = tmp_path / "x.jsonl"
    path.write_text("\n".join(f'{{"data": {page.write_json()}}}' for page in tweets.iter_slices(100)))

    def load(path):
        return [tweet for line in path.read_text().splitlines() for tweet in json.loads(line)["data"]]

    compare(benchmark, f"read posts X pages, {size:,}", library, read_posts, load, path, n)


@pytest.mark.parametrize("library", ["pointproc", "polars"])
def test_events(benchmark, small, tmp_path, library):
    n, rng = 100_000 if small else 1_000_000, np.random.default_rng(0)
    path = tmp_path / "events.csv"
    pl.DataFrame({"time": rng.exponential(1, n).cumsum(), "type": rng.choice(list("abcd"), n)}).write_csv(path)
    compare(benchmark, "read events csv", library, read_events, pl.read_csv, path, n)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_growth(benchmark, small, file_of, suffix):
    n = 5_000 if small else 100_000
    benchmark.group = f"growth read {suffix}"
    record_growth(benchmark, "read_posts(path)", file_of(n, suffix), file_of(10 * n, suffix))
