"""The report's figures and what the page says of them."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from pointproc.apps.posts import STANCES, as_posts, read_posts, write_posts
from pointproc.apps.report import assess, findings, simulate_rumours, write_demo_report, write_report
from pointproc.apps.report.dispute import THREAD_ERROR, disputed_shares
from pointproc.apps.stance import StanceModel
from tests.apps.popularity.simulated import threads
from tests.apps.posts.samples import records
from tests.apps.report.desk import carried, comments, denials, frame, text_of, thread


@pytest.fixture(scope="module")
def posts():
    return simulate_rumours()


def test_given_stances_give_exact_shares_and_need_no_model(tmp_path):
    given = pl.DataFrame(records()).with_columns(pl.col("stance").fill_null("deny"))
    found = write_report(given, tmp_path / "r.html")
    shares = found.threads.sort("thread_id").select("posts", "share_lower", "share", "share_upper")
    assert shares.rows() == [(3, 1, 1, 1), (2, 0, 0, 0)]  # a source's own stance is no reply
    assert found.model is None
    words = text_of(tmp_path / "r.html")
    assert "no model was used" in words
    assert "The source post itself reads as a denial" in words


def test_share_intervals_cover_under_their_own_model():
    rng = np.random.default_rng(0)
    n_threads, size = 2000, 40
    chance = rng.beta(1, 3, (n_threads, size))
    shifted = 1 / (1 + (1 / chance - 1) * np.exp(rng.normal(0, THREAD_ERROR, (n_threads, 1))))
    truth = (rng.random(chance.shape) < shifted).mean(axis=1)
    p = chance.ravel()
    columns = dict(zip(STANCES, (0 * p, p / 2, p / 2, 1 - p), strict=True))
    shares = disputed_shares(
        pl.DataFrame(
            {"thread_id": np.arange(n_threads).repeat(size), "is_source": False, "is_repost": False, **columns}
        )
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
    for name, table in {"all": posts, "edited": edited, "removed": posts.filter(~later)}.items():
        write_report(table, tmp_path / name, as_of=end)
    assert (tmp_path / "all").read_bytes() == (tmp_path / "edited").read_bytes() == (tmp_path / "removed").read_bytes()
    assert "as of 4 Mar 2024, 11:00 UTC" in text_of(tmp_path / "all")


def test_the_demo_is_marked_and_finds_what_was_simulated(tmp_path):
    found = write_demo_report(tmp_path / "demo.html")
    words = text_of(tmp_path / "demo.html")
    assert "Simulated posts" in words
    scores = found.model.held_out_.replies
    assert f"found {scores.recall['deny']:.0%} of the denials (recall), and {scores.precision['deny']:.0%} of" in words
    share = dict(found.threads.select("thread_id", "share").rows())
    assert share["simulated-1"] > share["simulated-2"] + 0.15  # doubt 0.6 against 0.1
    assert found.threads["thread_id"][0] == "simulated-1"  # young, disputed, and with the widest reach


def test_the_order_needs_both_reach_and_dispute():
    order = assess(
        frame(
            thread("two denials", denials(2), start=298),
            thread("calm", comments(40), start=240, step=1.5),
            thread("disputed", denials(15) + comments(15), start=240, step=2),
            thread("dead", denials(200) + comments(200), step=0.01, start=-3000),
        )
    ).threads["thread_id"]
    assert order[0] == "disputed"


def test_files_share_one_now(tmp_path):
    write_posts(as_posts(frame(thread("dead", denials(14), step=0.3))), tmp_path / "dead.csv")
    write_posts(as_posts(frame(thread("live", denials(8), start=180))), tmp_path / "live.csv")
    found = write_report(read_posts([tmp_path / "dead.csv", tmp_path / "live.csv"]), tmp_path / "r.html")
    assert found.threads["thread_id"].to_list() == ["live", "dead"]
    assert "as of 14 Mar 2025, 13:08 UTC ." in text_of(tmp_path / "r.html")


def test_reposts_are_counted_charted_and_forecast_but_have_no_stance(tmp_path):
    replies = [("Is that confirmed?", None), ("Not true", "deny")]
    spreading, still = (frame(thread("a", replies, reposts=n, step=20 / (n + 2))) for n in (30, 0))
    found = write_report(spreading, tmp_path / "r.html", labels={"a-5": "deny"})
    assert found.threads.select("posts", "reposts", "replies_read").row(0) == (3, 30, 2)
    assert found.posts.filter("is_repost")["label"].count() == 0
    assert found.threads["expected"][0] > 3 * assess(still).threads["expected"][0]
    assert "Reposts and quotes 30" in text_of(tmp_path / "r.html")


def test_the_platforms_counts_stand_beside_what_a_cut_thread_holds(tmp_path):
    cut = thread("a", comments(1), reply_count=564, repost_count=1, like_count=0, cut=True)
    write_report(frame(cut), tmp_path / "r.html")
    words = text_of(tmp_path / "r.html")
    for phrase in ("2 or more", "counts 564 replies, 1 repost, 0 likes", "holds 1 of 564 replies"):
        assert phrase in words


def test_the_platforms_counts_rank_a_search_but_never_a_past_hour(tmp_path):
    search = frame(thread("a", repost_count=0), thread("b", repost_count=900), thread("c", start=5, repost_count=0))
    assert write_report(search, tmp_path / "r.html").threads["thread_id"][0] == "b"
    assert assess(search, as_of="2025-03-14 10:03").threads["thread_id"].to_list() == ["a", "b"]
    words = text_of(tmp_path / "r.html")
    assert "a sample without replies" in words
    assert "gone quiet" not in words


def test_no_reply_stands_in_for_a_missing_source(tmp_path):
    found = write_report(frame(thread("a", denials(2), author="x")[1:]), tmp_path / "r.html")
    assert found.threads.select("posts", "replies", "text", "source_id").row(0) == (2, 2, None, None)
    assert "Source missing from the export A reply reads" in text_of(tmp_path / "r.html")


def test_deleted_replies_dilute_no_share():
    found = assess(frame(thread("a", denials(1) + [(None, None)] * 6), thread("b", [(None, None)])))
    rows = found.threads.sort("thread_id").select("posts", "replies_read", "share", "share_note").rows()
    assert rows == [(8, 1, 1.0, None), (2, 0, None, "no reply has text")]
    assert "Replies without text, such as deleted ones: 7. They count in no share." in found.notes


def test_an_unreadable_language_has_no_share_and_an_unmeasured_one_is_said_to_be_so(tmp_path):
    english = [("This is false, the police have denied it", None)] * 4
    georgian = [("ეს ტყუილია, პოლიციამ უკვე უარყო", None)] * 3
    spanish = [("Eso es mentira, la policía ya lo ha desmentido", None)] * 3
    posts = frame(
        thread("ka", georgian + english[:1], text="ნავსადგურის ხიდი ჩამოინგრა"),
        thread("mixed", english + georgian[:1]),
        thread("es", spanish, text="El puente del puerto se ha derrumbado"),
    )
    rows = write_report(posts, tmp_path / "r.html").threads.sort("thread_id")
    assert rows["share"].is_null().to_list() == [False, True, False]
    words = text_of(tmp_path / "r.html")
    assert rows["share_note"].to_list() == [
        "accuracy unmeasured in Spanish",
        "the model cannot read Georgian",
        "not counting 1 in Georgian",
    ]
    assert all(note in words for note in rows["share_note"])


@pytest.mark.parametrize("floor", [0.3, 0.6, None])
def test_only_replies_from_the_floor_up_are_quoted(posts, tmp_path, monkeypatch, floor):
    monkeypatch.setattr(StanceModel, "floors_", {} if floor is None else {"query": floor}, raising=False)
    found = write_report(posts.filter(pl.col("thread_id") < "simulated-13"), tmp_path / "r.html")
    words = text_of(tmp_path / "r.html")
    quoted = [int(percent) for percent in re.findall(r"(\d+)% likely, says the model", words)]
    eligible = found.posts.filter(~pl.col("is_source"), pl.col("query") >= (floor or 2)).unique(["thread_id", "text"])
    assert len(quoted) == eligible.group_by("thread_id").len()["len"].clip(0, 3).sum()
    assert min(quoted, default=100) >= 100 * (floor or 1)
    assert bool(quoted) == (floor is not None)
    assert "not known to be right about even half of its denials" in words


def test_labels_overrule_the_files_own_and_are_carried_into_the_next_file(tmp_path):
    labels = {"a-1": "deny", "gone": "query"}
    found = write_report(frame(thread("a", comments(4))), tmp_path / "r.html", labels=labels)
    assert found.threads["share"].to_list() == [0.25]
    assert dict(carried(tmp_path / "r.html", "data")["labels"]) == labels


def test_a_claim_adds_up_its_threads(tmp_path):
    posts = frame(
        thread("a", denials(3), story="bridge", like_count=5),
        thread("b", comments(9), start=5, text="Bridge down!", story=" bridge", like_count=2, reposts=2),
        thread("c", comments(2), start=9),
    )
    apart = assess(posts).threads.filter(pl.col("thread_id") != "c")
    rows = write_report(posts, tmp_path / "r.html", group_by="story").threads
    columns = "thread_id", "threads", "posts", "reposts", "share", "like_count", "text"
    assert rows.select(columns).row(0) == ("bridge", 2, 14, 2, 0.25, 7, "Bridge down!")
    assert rows.select("thread_id", "claim").row(1) == ("c", None)
    assert rows["expected"][0] == pytest.approx(apart["expected"].sum())
    assert apart["upper"].max() < rows["upper"][0] < apart["upper"].sum()
    assert [post["id"] for post in carried(tmp_path / "r.html", "replies") if post["kind"] == "source"] == ["a"]


@pytest.mark.parametrize("times", [["2015-03-04"], [None, None], ["2015-03-04", None, "1999-01-01"]])
def test_a_lone_thread_without_text_or_times_still_gets_a_page(tmp_path, times):
    posts = pl.DataFrame(
        {"thread_id": "t", "post_id": range(len(times)), "created_at": times, "text": None, "parent_id": "t"}
    )
    assert write_report(posts, tmp_path / "r.html").threads["posts"].to_list() == [len(times)]
    words = text_of(tmp_path / "r.html")
    assert ("There is no forecast" in words) == (times[0] is None)
    assert "Source missing" in words


def test_a_lone_thread_learns_from_a_reference_up_to_as_of(posts, tmp_path):
    end = datetime(2024, 3, 4, 11, 45, tzinfo=UTC)
    lone, others = posts.filter(thread_id="simulated-1"), posts.remove(thread_id="simulated-1")
    whole, cut = (
        write_report(lone, tmp_path / "r.html", reference=reference, as_of=end).threads
        for reference in (others, others.filter(pl.col("created_at") <= end))
    )
    assert whole["expected"][0] > 5
    assert whole.equals(cut)


def test_the_time_zone_holds_for_the_reference(tmp_path):
    posts, reference = (
        threads(12, seed, hours=5, prefix=name).select("thread_id", "post_id", "created_at", "text")
        for seed, name in enumerate("ab")
    )
    local = reference.drop("text").with_columns(
        pl.col("created_at").dt.convert_time_zone("Asia/Tokyo").dt.replace_time_zone(None)
    )
    options = {"as_of": "2020-01-01T03:00:00Z", "time_zone": "Asia/Tokyo", "horizon": "1h"}
    zoned, naive = (write_report(posts, tmp_path / "r.html", reference=one, **options) for one in (reference, local))
    assert naive.forecast.threads.equals(zoned.forecast.threads)


def test_a_bad_horizon_is_an_error_and_not_a_note(posts):
    with pytest.raises(ValueError, match="length of time"):
        assess(posts, horizon="soon")


def test_a_bug_in_the_forecast_is_not_told_as_the_users_fault(posts, monkeypatch):
    monkeypatch.setattr(findings, "forecast", lambda *_, **__: int("one"))
    with pytest.raises(ValueError, match="invalid literal"):
        assess(posts)


def test_a_chain_50_000_deep(tmp_path):
    start = datetime(2015, 3, 4, tzinfo=UTC)
    rows = [("0", str(i), str(i - 1) if i else None, start + timedelta(seconds=i), "no") for i in range(50_000)]
    chain = pl.DataFrame(rows, schema=["thread_id", "post_id", "parent_id", "created_at", "text"], orient="row")
    assert write_report(as_posts(chain), tmp_path / "r.html").threads["replies"].to_list() == [49_999]
