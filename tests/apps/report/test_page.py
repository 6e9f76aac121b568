"""The page's size, its privacy, and the desk's loop on the command line."""

import csv
import io
import re

import polars as pl
import pytest
from click.testing import CliRunner

from pointproc import InputError
from pointproc.apps.cli import main
from pointproc.apps.posts import as_posts, write_posts
from pointproc.apps.report import assess, page, write_report
from pointproc.apps.report.previous import read_previous
from tests.apps.report.desk import carried, comments, denials, frame, text_of, thread

COLUMNS = ["thread_id", "posts", "reposts", "expected", "lower", "upper", "share", "share_lower", "share_upper"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_long_list_keeps_the_leaders_and_says_what_it_leaves_out(tmp_path, monkeypatch):
    posts = frame(*(thread(f"t{n}", denials(n % 5) + comments(n), start=-n * n, step=0.1) for n in range(21)))
    monkeypatch.setattr(page, "MAX_RUMOURS", 8)
    rows = write_report(posts, tmp_path / "r.html").threads
    words = text_of(tmp_path / "r.html")
    assert "leaves out the other 13" in words
    leaders = {rows["thread_id"][rows[column].arg_max()] for column in ("priority", "expected", "posts")}
    assert leaders <= set(re.findall(r"Thread (t\d+)", words))


@pytest.mark.parametrize("text", ["Oh dear", '<&"' * 200, "嘘" * 500])
def test_rumours_and_replies_are_cut_to_fit_the_page(tmp_path, monkeypatch, text):
    monkeypatch.setattr(page, "MAX_PAGE_BYTES", 100_000)
    replies = [(text, "comment")] * 100 + denials(1)
    write_report(frame(*(thread(f"t{n}", replies, text=text) for n in range(30))), tmp_path / "r.html")
    assert 90_000 < (tmp_path / "r.html").stat().st_size < 100_000
    listed = re.findall(r"Thread (t\d+)", text_of(tmp_path / "r.html"))
    kept = pl.DataFrame(carried(tmp_path / "r.html", "replies"))
    assert set(kept.filter(label="deny")["id"]) == {f"{name}-101" for name in listed}
    sizes = kept["row"].value_counts()["count"]
    assert sizes.max() - sizes.min() <= 1


def test_an_anonymous_page_and_its_table_name_nobody(tmp_path):
    replies = [("@secret.bsky.social no: https://x.example/secret/1 and u/secret and t.co/secret", "deny")]
    posts = frame(thread("at://did:secret/1", replies, text="RT @secret: Bridge down"))
    posts = posts.with_columns(author=pl.lit("secret"), url=pl.lit("https://x.example/secret"))
    write_report(posts, tmp_path / "r.html")
    assert 'href="https://x.example/secret"' in (tmp_path / "r.html").read_text(encoding="utf-8")
    options = {"anonymous": True, "table": tmp_path / "t.csv", "labels": {"at://did:secret/1-1": "deny"}}
    write_report(posts, tmp_path / "r.html", **options)
    assert "secret" not in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "[name] no: [link] and [name] and [link]" in text_of(tmp_path / "r.html")
    assert pl.read_csv(tmp_path / "t.csv").select("author", "url", "text").row(0) == (
        None,
        None,
        "RT [name]: Bridge down",
    )
    with pytest.raises(InputError, match="anonymous page cannot be grouped by Author"):
        write_report(posts, tmp_path / "r.html", anonymous=True, group_by="Author")


def test_both_tables_keep_text_as_text(tmp_path):
    posts = frame(thread("-1", denials(1), text='=HYPERLINK("a", "b")', author="@x"))
    write_report(posts, tmp_path / "r.html", table=tmp_path / "t.csv")
    written = (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert carried(tmp_path / "r.html", "data")["table"] == written
    (row,) = rows_of(written)
    assert list(row)[:9] == COLUMNS
    assert (row["thread_id"], row["text"]) == ("'-1", '\'=HYPERLINK("a", "b")')
    assert assess(posts, previous=tmp_path / "t.csv").threads["new"].to_list() == [False]


def test_a_previous_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "t.csv").write_text("thread_id;posts;reposts\r\na;1.056;2\r\nb;3;0,0\r\n", encoding="utf-8-sig")
    assert sorted(read_previous(tmp_path / "t.csv").rows()) == [("a", 1058), ("b", 3)]


def test_the_desks_loop(tmp_path):
    unlabelled = [("Is that so?", None)] * 4
    posts = frame(thread("quiet", unlabelled), thread("grows", unlabelled, step=5, reposts=2), thread("new", start=25))
    paths = {name: tmp_path / f"{name}.csv" for name in ("posts", "first", "labels", "second")}
    write_posts(as_posts(posts), paths["posts"])
    report = ["report", paths["posts"], "-o", tmp_path / "r.html"]
    first = run(*report, "--as-of", "2025-03-14 10:12", "--table", paths["first"])
    assert "built-in growth model" in first.stderr
    assert run("stance", "label", paths["posts"], "-o", paths["labels"]).exit_code == 0
    labels = pl.read_csv(paths["labels"])
    labels.with_columns(stance=pl.col("stance").replace("query", "comment")).write_csv(paths["labels"])

    second = run(*report, "--previous", paths["first"], "--labels", paths["labels"], "--table", paths["second"])
    assert "3 rumours, 11 posts, 2 reposts" in second.stdout
    rows = pl.read_csv(paths["second"]).sort("thread_id").select("new", "grown", "share").rows()
    assert rows == [(False, 4, 0), (True, None, None), (False, 0, 0)]
    words = text_of(tmp_path / "r.html")
    assert "1 new, 1 grown" in words
    assert "Grown by 4" in words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--previous", "posts.csv"], "not the table of an earlier report"),
        (["--previous", "bad.csv"], "line 2, field 'posts'"),
        (["--table", "rows.doc"], "cannot tell a format"),
        (["--group-by", "story"], "story"),
        (["--labels", "bad.csv"], "no column"),
    ],
)
def test_a_bad_option_names_its_cause_and_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_posts(as_posts(frame(thread("a", denials(1)))), "posts.csv")
    (tmp_path / "bad.csv").write_text("thread_id,posts,reposts\na,-1,0\n")
    result = run("report", "posts.csv", "-o", "r.html", *options)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.csv", "posts.csv"]
