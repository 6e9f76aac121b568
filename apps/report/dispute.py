"""How far a rumour's replies dispute it, and which rumour to check first."""

import polars as pl

from pointproc.apps.posts import IS_REPLY, STANCES
from pointproc.apps.stance.names import LANGUAGE
from pointproc.apps.text.languages import language_name

# The model errs alike on the replies of one thread. This is the standard deviation of that shared error, in
# log-odds; docs/report.md says how it was chosen.
THREAD_ERROR = 0.5
_Z90 = 1.6449

# The first order; `python -m benches.first_order` measures it. Posts that are already there count for this much
# of those still to come, and for less with each horizon of silence, so that a dead thread does not lead by its size.
PAST_WEIGHT = 0.1
# A share is shrunk as if the rumour had this many more replies, with this low share of dispute among them.
PRIOR_REPLIES = 20
PRIOR_SHARE = 0.05

DISPUTES = (pl.col("deny") + pl.col("query")).clip(0, 1)  # a post's chance of it; null for a post with no stance


def disputed_shares(posts: pl.DataFrame, thread_error: float = THREAD_ERROR, by: str = "thread_id") -> pl.DataFrame:
    """The share of replies that deny or question, with a 90% interval, from each post's probabilities.

    `replies_read` counts the replies that have a stance; no other is in the share. The count of disputing replies has
    mean sum(p). Its variance is sum(p(1-p)) from each reply's own chance, plus (thread_error * sum(p(1-p)))^2 from a
    shift in log-odds that all the thread's replies share.
    """
    chance = pl.col("chance")
    sums = (
        posts.select(by, *STANCES, chance=pl.when(IS_REPLY).then(DISPUTES))
        .with_columns(doubt=chance * (1 - chance), least=chance == 1, most=chance > 0)
        .group_by(by, maintain_order=True)
        .agg(pl.col(*STANCES, "doubt", "least", "most").sum(), mean=chance.sum(), replies_read=chance.count())
    )
    mean, doubt = pl.col("mean"), pl.col("doubt")
    reach = _Z90 * (doubt + (thread_error * doubt) ** 2).sqrt()
    replies = pl.col("replies_read").replace(0, None)
    return sums.select(
        by,
        "replies_read",
        *STANCES,
        share=mean / replies,
        share_lower=pl.min_horizontal((mean - reach).clip(pl.col("least")).round(), mean) / replies,
        share_upper=pl.max_horizontal((mean + reach).round().clip(None, pl.col("most")), mean) / replies,
    )


def with_share_notes(rows: pl.DataFrame, posts: pl.DataFrame) -> pl.DataFrame:
    """Add `share_note`: why a rumour has no share, or what to know of it. A mostly unreadable one loses its share."""
    unread = _languages(posts, IS_REPLY & (pl.col("reason") == LANGUAGE), "unread")
    unmeasured = _languages(posts, pl.col("unmeasured"), "unmeasured")
    joined = rows.join(unread, on="rumour", how="left", maintain_order="left")
    joined = joined.join(unmeasured, on="rumour", how="left", maintain_order="left")
    unreadable = (pl.col("n_unread") >= pl.col("replies_read")).fill_null(False)
    note = (
        pl.when(pl.col("replies") == 0)
        .then(pl.lit("no replies in the export"))
        .when(unreadable)
        .then(pl.format("the model cannot read {}", "unread"))
        .when(pl.col("replies_read") == 0)
        .then(pl.lit("no reply has text"))
        .when(2 * pl.col("n_unmeasured") >= pl.col("replies_read"))
        .then(pl.format("accuracy unmeasured in {}", "unmeasured"))
        .otherwise(pl.format("not counting {} in {}", "n_unread", "unread"))
    )
    shares = pl.when(~unreadable).then(pl.col("share", "share_lower", "share_upper"))
    return joined.with_columns(shares, share_note=note).select(*rows.columns, "share_note")


def _languages(posts: pl.DataFrame, which: pl.Expr, name: str) -> pl.DataFrame:
    """By rumour, the number of some of its posts as `n_NAME`, and their commonest language as NAME."""
    some = posts.lazy().filter(which).select("rumour", "language").collect()
    names = {code: language_name(code) for code in some["language"].unique()}
    commonest = pl.col("language").mode().min()
    found = some.group_by("rumour").agg(pl.len().alias(f"n_{name}"), commonest.alias(name))
    return found.with_columns(pl.col(name).replace(names))


def priority(past_weight: float = PAST_WEIGHT, prior_share: float = PRIOR_SHARE) -> pl.Expr:
    """Reach times dispute.

    It reads the columns `expected`, `spread` (all posts so far), `silence` (in horizons), `share` and `replies_read`.
    """
    reach = pl.col("expected").fill_null(0) + past_weight * pl.col("spread") / (1 + pl.col("silence").fill_null(0))
    n_read = pl.when(pl.col("share").is_not_null()).then("replies_read").otherwise(0)
    disputing = pl.col("share").fill_null(0) * n_read
    return reach * (disputing + prior_share * PRIOR_REPLIES) / (n_read + PRIOR_REPLIES)
