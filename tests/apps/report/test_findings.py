"""The report's figures and what the page says of them."""

import html
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.report import assess, page, simulate_rumours, write_demo_report, write_report
from pointproc.apps.report.charts import Ahead, thread_charts
from pointproc.apps.report.findings import THREAD_ERROR, disputed_shares
from tests.apps.posts.samples import records


@pytest.fixture(scope="module")
def posts():
    return simulate_rumours()


def text_of(path):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8"))).split())


def test_given_stances_give_exact_shares_and_need_no_model(tmp_path):
    frame = pl.DataFrame(records()).with_columns(pl.col("stance").fill_null("deny"))
    findings = write_report(frame, tmp_path / "r.html")
    shares = findings.threads.sort("thread_id").select("posts", "share_lower", "share", "share_upper")
    assert shares.rows() == [(3, 1, 1, 1), (2, 0, 0, 0)]  # a source's own stance is no reply
    assert findings.model is None
    words = text_of(tmp_path / "r.html")
    assert "no model was used" in words
    assert "The source post itself reads as a denial" in words


def test_share_intervals_cover_under_their_own_model():
    rng = np.random.default_rng(0)
    threads, size = 2000, 40
    chance = rng.beta(1, 3, (threads, size))
    shifted = 1 / (1 + (1 / chance - 1) * np.exp(rng.normal(0, THREAD_ERROR, (threads, 1))))
    truth = (rng.random(chance.shape) < shifted).mean(axis=1)
    p = chance.ravel()
    columns = dict(zip(STANCES, (0 * p, p / 2, p / 2, 1 - p), strict=True))
    shares = disputed_shares(
        pl.DataFrame({"thread_id": np.arange(threads).repeat(size), "is_source": False, **columns})
    )
    assert shares["share"].to_numpy() == pytest.approx(chance.mean(axis=1))
    held = (shares["share_lower"].to_numpy() <= truth + 1e-9) & (truth - 1e-9 <= shares["share_upper"].to_numpy())
    assert 0.89 < held.mean() < 0.96


def test_nothing_after_as_of_reaches_the_page(posts, tmp_path):
    end = datetime(2024, 3, 4, 11, tzinfo=UTC)
    later = pl.col("created_at") > end
    edited = posts.with_columns(
        text=pl.when(later).then(pl.lit("Fake!")).otherwise("text"), stance=pl.when(later).then(pl.lit("deny"))
    )
    for name, frame in {"all": posts, "edited": edited, "removed": posts.filter(~later)}.items():
        write_report(frame, tmp_path / name, as_of=end)
    assert (tmp_path / "all").read_bytes() == (tmp_path / "edited").read_bytes() == (tmp_path / "removed").read_bytes()
    assert "as of 4 Mar 2024, 11:00 UTC" in text_of(tmp_path / "all")


def test_the_demo_is_marked_and_finds_what_was_simulated(tmp_path):
    findings = write_demo_report(tmp_path / "demo.html")
    words = text_of(tmp_path / "demo.html")
    assert "Simulated posts" in words
    assert f"wrong about {1 - findings.model.held_out_.replies.accuracy:.0%}" in words
    share = dict(findings.threads.select("thread_id", "share").rows())
    assert share["simulated-1"] > share["simulated-2"] + 0.15  # doubt 0.6 against 0.1
    assert findings.threads["thread_id"][0] == "simulated-1"  # young, and with the widest reach


def test_a_long_list_keeps_the_leaders_and_says_what_it_leaves_out(posts, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_RUMOURS", 8)
    write_report(posts, tmp_path / "r.html")
    monkeypatch.setattr(page, "MAX_PAGE_BYTES", (tmp_path / "r.html").stat().st_size)
    threads = write_report(posts, tmp_path / "r.html").threads
    words = text_of(tmp_path / "r.html")
    assert "leaves out the other 17" in words
    listed = re.findall(r"Thread (simulated-\d+)", words)
    assert len(listed) == 4
    assert {threads["thread_id"][threads[column].arg_max()] for column in ("expected", "posts")} <= set(listed)


@pytest.mark.parametrize("times", [["2015-03-04"], [None, None], ["2015-03-04", None, "1999-01-01"]])
def test_a_lone_thread_without_text_or_times_still_gets_a_page(tmp_path, times):
    frame = pl.DataFrame(
        {"thread_id": "t", "post_id": range(len(times)), "created_at": times, "text": None, "parent_id": "t"}
    )
    assert write_report(frame, tmp_path / "r.html").threads["posts"].to_list() == [len(times)]
    words = text_of(tmp_path / "r.html")
    assert ("There is no forecast" in words) == (times[0] is None)
    assert "Source missing" in words


def test_a_lone_thread_learns_from_a_reference_up_to_as_of(posts, tmp_path):
    end = datetime(2024, 3, 4, 11, 45, tzinfo=UTC)
    lone, others = (posts.filter((pl.col("thread_id") == "simulated-1") == own) for own in (True, False))
    whole, cut = (
        write_report(lone, tmp_path / "r.html", reference=reference, as_of=end).threads
        for reference in (others, others.filter(pl.col("created_at") <= end))
    )
    assert whole["expected"][0] > 5
    assert whole.equals(cut)


def test_a_chart_says_when_it_leaves_out_stragglers():
    times = np.r_[np.arange(9) * 60.0, 30 * 86400]
    (chart,) = thread_charts(times, np.full((10, 4), 0.25), None, UTC)
    assert chart.title.startswith("The first 9 of 10 posts: each bar is 2 min")


def test_a_bad_horizon_is_an_error_and_not_a_note(posts):
    with pytest.raises(ValueError, match="length of time"):
        assess(posts, horizon="soon")


def test_a_chain_50_000_deep(tmp_path):
    start = datetime(2015, 3, 4, tzinfo=UTC)
    rows = [("0", str(i), str(i - 1) if i else None, start + timedelta(seconds=i), "no") for i in range(50_000)]
    frame = pl.DataFrame(rows, schema=["thread_id", "post_id", "parent_id", "created_at", "text"], orient="row")
    assert write_report(as_posts(frame), tmp_path / "r.html").threads["replies"].to_list() == [49_999]


def test_a_chart_draws_each_stance_to_scale():
    weights = np.array([[1.0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]])
    ahead = Ahead(start=240, width=60, mean=np.ones(4), lower=np.zeros(4), upper=np.full(4, 2))
    (chart,) = thread_charts(np.array([10.0, 20, 30, 40]), weights, ahead, UTC)
    assert (chart.now, chart.y_ticks[-1]) == (50, (100, "4"))
    paths = [path for path in re.findall(r' d="([^"]*)"', chart.svg) if path]
    heights = [sorted({int(y) for y in re.findall(r"\d+ (\d+)", path) + re.findall(r"V(\d+)", path)}) for path in paths]
    assert heights == [[750, 1000], [0, 750], [500, 1000], [750]]  # deny, comment, the band, the mean; y runs down
