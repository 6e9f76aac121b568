"""The figures of the report: each thread's size, growth, and share of replies that dispute it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from pointproc.apps.durations import parse_duration
from pointproc.apps.popularity import PopularityForecast, forecast, suggest_horizon
from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.stance import StanceModel
from pointproc.utils.errors import InputError

# The model errs alike on the replies of one thread. This is the standard deviation of that shared error, in
# log-odds; docs/report.md says how it was chosen.
THREAD_ERROR = 0.5
_Z90 = 1.6449


@dataclass(frozen=True)
class Findings:
    """What the report shows.

    Attributes:
        threads: One row a thread, the fastest growing first: `thread_id`, `posts`, `replies`; `expected`, `lower` and
            `upper` (new posts over the horizon, at 90%; null without a forecast); `share`, `share_lower` and
            `share_upper` (of replies that deny or question, at 90%; null without replies); and for each stance its
            expected number of posts.
        posts: The table of posts, with the model's `label` and a probability for each stance.
        model: The stance model, or None if every post came with a stance.
        forecast: The forecast, or None if none can be made.
        notes: What a reader should know, as sentences.
    """

    threads: pl.DataFrame
    posts: pl.DataFrame
    model: StanceModel | None
    forecast: PopularityForecast | None
    notes: list[str]


def assess(
    posts: Any,
    *,
    stance_model: StanceModel | None = None,
    as_of: str | datetime | None = None,
    horizon: str | timedelta | None = None,
    reference: Any = None,
) -> Findings:
    """Label the posts that have no stance, and forecast each thread. The arguments are those of `write_report`."""
    posts = as_posts(posts, as_of=as_of)
    notes = []
    model = None
    if posts["stance"].has_nulls():
        model = stance_model or StanceModel.shipped()
        labelled = model.label(posts, labels=posts if posts["stance"].count() else None)
        posts = posts.hstack(labelled.select(pl.col(STANCES).fill_null(0), label="stance"))
        wordless = pl.col("text").str.strip_chars().fill_null("").eq("") & pl.col("clusters").is_null()
        if guessed := len(posts.filter(wordless, pl.col("stance").is_null(), ~pl.col("is_source"))):
            notes.append(
                f"Replies without text: {guessed:,}. Their stances are guesses, and so is their part in a share."
            )
        if seen := len(model.seen_threads(posts)):
            notes.append(
                f"The stance model was trained on {seen:,} of these threads, so it does better on them than usual."
            )
    else:
        posts = posts.with_columns(
            **{name: (pl.col("stance") == name).cast(pl.Float64) for name in STANCES}, label="stance"
        )

    reference = None if reference is None else as_posts(reference, needs_text=False)
    ahead = None if horizon is None else parse_duration(horizon)
    try:
        outlook = forecast(
            posts, reference, as_of=as_of, horizon=ahead or max(suggest_horizon(posts), timedelta(hours=1))
        )
        growth = outlook.threads.select("thread_id", "expected", "lower", "upper")
        notes += outlook.notes
    except InputError as error:
        outlook = None
        growth = pl.DataFrame(schema={"thread_id": pl.String, "expected": float, "lower": int, "upper": int})
        notes.append(f"There is no forecast. {error}")
    threads = disputed_shares(posts).join(growth, on="thread_id", how="left", maintain_order="left")
    threads = threads.sort(pl.col("expected").round(1), "posts", descending=True, nulls_last=True, maintain_order=True)
    return Findings(threads, posts, model, outlook, notes)


def disputed_shares(posts: pl.DataFrame, thread_error: float = THREAD_ERROR) -> pl.DataFrame:
    """By thread, the share of replies that deny or question, with a 90% interval, from each post's probabilities.

    The count of such replies has mean sum(p). Its variance is sum(p(1-p)) from each reply's own chance, plus
    (thread_error * sum(p(1-p)))^2 from a shift in log-odds that all the thread's replies share.
    """
    reply = ~pl.col("is_source")
    chance = (pl.col("deny") + pl.col("query")).clip(0, 1) * reply
    sums = posts.group_by("thread_id", maintain_order=True).agg(
        pl.col(STANCES).sum(),
        posts=pl.len(),
        replies=reply.sum(),
        mean=chance.sum(),
        doubt=(chance * (1 - chance)).sum(),
        least=(chance == 1).sum(),
        most=(chance > 0).sum(),
    )
    mean, doubt = pl.col("mean"), pl.col("doubt")
    reach = _Z90 * (doubt + (thread_error * doubt) ** 2).sqrt()
    replies = pl.col("replies").replace(0, None)
    return sums.select(
        "thread_id",
        "posts",
        "replies",
        *STANCES,
        share=mean / replies,
        share_lower=pl.min_horizontal((mean - reach).clip(pl.col("least")).round(), mean) / replies,
        share_upper=pl.max_horizontal((mean + reach).round().clip(None, pl.col("most")), mean) / replies,
    )
