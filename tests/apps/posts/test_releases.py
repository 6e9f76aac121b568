"""The PHEME and RumourEval downloads, and the authors' processed files."""

import shutil

import polars as pl
import pytest

from pointproc.apps.posts import read_posts
from tests.apps.posts.samples import saved

SAME = ["post_id", "thread_id", "parent_id", "created_at", "text", "stance", "split", "is_source"]
SEMEVAL = ["semeval2017-task8-dataset", "semeval2017-task8-test-data"]


@pytest.mark.parametrize(
    ("folders", "processed", "posts", "threads", "shared"),
    [
        (["pheme-rnr-dataset"], "pheme_rnr", 13, 3, 9),
        (["pheme-rumour-scheme-dataset"], "pheme_scheme", 22, 4, 19),
        (SEMEVAL, "rumoureval2017", 19, 3, 19),
        (["rumoureval2019"], "rumoureval2019", 304, 6, 32),
    ],
)
def test_raw_layouts_agree_with_the_processed_copies(data, folders, processed, posts, threads, shared):
    raw = read_posts([data / "raw_layout_samples" / folder for folder in folders])
    assert (len(raw), raw["thread_id"].n_unique(), raw["is_source"].sum()) == (posts, threads, threads)
    reference = read_posts(sorted((data / processed).glob("*.gz")))
    ours, theirs = (
        a.join(b, on="post_id", how="semi").select(SAME).sort("post_id")
        for a, b in [(raw, reference), (reference, raw)]
    )
    assert len(ours) == shared
    assert ours.equals(theirs)


def test_oddities_of_2019(data, caplog):
    posts = read_posts(data / "raw_layout_samples/rumoureval2019")
    test = posts.filter(pl.col("split") == "test")
    assert set(test["thread_id"]) == {"7imq99", "905590451876634624"}
    assert test["stance"].null_count() == 0
    assert test.filter(~pl.col("is_source"))["parent_id"].null_count() == 0
    stubs = posts.filter(pl.col("created_at").is_null())
    assert len(stubs) > 0
    assert stubs["cut"].all()
    assert f"posts without a time, kept: {len(stubs)}" in caplog.text
    assert set(posts["event"]) >= {"illary", "ottawashooting", "r/ukpolitics"}


def test_test_threads_are_known_without_their_key(data):
    posts = read_posts(data / "raw_layout_samples/rumoureval2019/rumoureval-2019-test-data")
    assert (set(posts["split"]), posts["stance"].count()) == ({"test"}, 0)


def test_archives_within_an_archive_with_stray_files(data, tmp_path, caplog):
    original = data / "raw_layout_samples/rumoureval2019"
    outer = tmp_path / "outer"
    saved(outer, "._final-eval-key.json", b"\0\5\x16\7")
    shutil.copyfile(original / "final-eval-key.json", outer / "final-eval-key.json")
    for name in ("rumoureval-2019-test-data", "rumoureval-2019-training-data"):
        shutil.make_archive(outer / name, "zip", original, name)
    expected = read_posts(original).drop("as_of", "row")
    assert read_posts(shutil.make_archive(tmp_path / "all", "gztar", outer)).drop("as_of", "row").equals(expected)
    assert read_posts(sorted(outer.glob("[!.]*"))).drop("as_of", "row").equals(expected)
    assert "not read" in caplog.text


def tweet(id, parent=None):
    time = "Wed Jan 07 11:07:51 +0000 2015"
    return {"id_str": id, "text": "x", "created_at": time, "in_reply_to_status_id_str": parent}


def test_later_pheme_layout_with_a_structure_50_000_deep(tmp_path, caplog):
    thread = tmp_path / "all-rnr-annotated-threads/bridge-all-rnr-threads/rumours/0"
    saved(thread, "source-tweets/0.json", tweet("0"))
    saved(thread, "source-tweets/._0.json", b"\0\5\x16\7")
    saved(thread, "reactions/49999.json", tweet("49999"))
    saved(thread, "annotation.json", {"is_rumour": "rumour", "misinformation": "1", "true": 0})
    saved(thread, "structure.json", "".join(f'{{"{i}": ' for i in range(50_000)) + "[]" + "}" * 50_000)
    posts = read_posts(tmp_path)
    assert posts.select("event", "veracity", "parent_id").rows() == [
        ("bridge", "false", None),
        ("bridge", "false", "49998"),
    ]
    assert "ids in structure.json that have no file: 49,998" in caplog.text


def test_a_broken_post_and_an_unknown_label_are_named(tmp_path):
    saved(tmp_path, "e/1/source-tweet/1.json", tweet("1"))
    key = saved(tmp_path, "train-key.json", {"subtaskaenglish": {"1": "agree"}})
    with pytest.raises(ValueError, match=r"train-key\.json, post 1, field 'stance'"):
        read_posts(tmp_path)
    key.unlink()
    saved(tmp_path, "e/1/replies/2.json", '{"id_str": "2", "text": "cu')
    with pytest.raises(ValueError, match=r"2\.json, line 1, field 'text': broken JSON"):
        read_posts(tmp_path)


def test_the_authors_files(data):
    posts = read_posts(sorted((data / "pheme_stance_lukasik").glob("*.txt")))
    counts = (
        posts.group_by("event").agg(pl.col("thread_id").n_unique(), pl.len(), pl.col("is_source").sum()).sort("event")
    )
    assert counts.rows() == [
        ("charlie", 74, 1053, 74),
        ("ferguson", 46, 1017, 46),
        ("ottawa", 58, 782, 58),
        ("sydney", 71, 1124, 71),
    ]
    clusters = posts.filter(event="ferguson")["clusters"].str.split(" ").explode()
    assert clusters.n_unique() == 748  # fewer if leading zeros were lost


def test_a_thread_file(tmp_path):
    lines = "0\t5\t5\t0\t0.0\t2\t0101:2 101:1\n0\t6\t5\t2\t0.25\t1\t11:1\n"
    posts = read_posts(saved(tmp_path, "e.txt", lines))
    assert posts.select("thread_id", "post_id", "stance", "hours", "clusters").rows() == [
        ("e:5", "e:5", "support", 0, "0101 0101 101"),
        ("e:5", "e:6", "query", 0.25, "11"),
    ]
    with pytest.raises(ValueError, match="line 2, field 'stance': expected a label from 0 to 3"):
        read_posts(saved(tmp_path, "e.txt", lines.replace("\t2\t0.25", "\t7\t0.25")))
