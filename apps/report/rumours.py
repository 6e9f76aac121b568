"""The rumours that the page lists, each with its charts and the replies that it quotes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from pointproc.apps.popularity import PopularityForecast
from pointproc.apps.posts import IS_READABLE, IS_REPLY, STANCES
from pointproc.apps.report.charts import COLOURS, Ahead, Chart, spell_time, thread_charts
from pointproc.apps.report.claims import summed
from pointproc.apps.report.findings import Findings
from pointproc.apps.report.texts import shortened, shown
from pointproc.utils import progress

MAX_QUOTES = 3  # of each stance
_MAX_NAME = 120  # characters of a thread's id or a claim's name


class Post(NamedTuple):
    """A post as the page shows it. `chance` is the model's probability of the stance for which it is quoted."""

    post_id: str | None
    text: str | None
    author: str | None
    url: str | None
    time: str | None
    is_repost: bool
    label: str | None
    chance: float | None


@dataclass(frozen=True)
class Rumour:
    """A row of the table, and what opens below it."""

    figures: dict[str, Any]  # its row of `Findings.threads`, with `name`, `listable` and `unread`
    started: str | None
    source: Post | None
    hint: Post | None  # without a source, the post that says most about it
    charts: list[Chart]
    denials: list[Post]
    questions: list[Post]


def leading(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """All rows, or the `most` that rank highest by priority, growth, size or disputing replies."""
    disputing = pl.col("share") * pl.col("replies_read")
    merits = (pl.col("priority"), pl.col("expected"), pl.col("posts") + pl.col("reposts"), disputing)
    best_rank = pl.min_horizontal(merit.round(9).rank("ordinal", descending=True) for merit in merits)
    return rows.filter(best_rank.rank("ordinal") <= most)


def posts_of(rows: pl.DataFrame, posts: pl.DataFrame) -> pl.DataFrame:
    """The posts of some rumours, each with the `number` of its rumour's row and with what the page does with it."""
    numbers = rows.select(rumour="thread_id").with_row_index("number")
    posts = posts.join(numbers, on="rumour", maintain_order="left")
    heads_row = pl.col("post_id").is_in(rows["source_id"].drop_nulls().implode())
    has_words_of_its_own = ~pl.col("is_repost") | pl.col("is_quote")
    return posts.with_columns(
        heads_row=heads_row,
        listable=has_words_of_its_own & ~heads_row,
        unread=pl.col("label").is_null() & ~pl.col("is_repost"),
    )


def rumours_of(rows: pl.DataFrame, posts: pl.DataFrame, findings: Findings, zone: str, anonymous: bool) -> list[Rumour]:
    """What the page shows of each row. `posts` are from `posts_of`."""

    def by_rumour(chosen: pl.DataFrame) -> dict[str, list[Post]]:
        found = defaultdict(list)
        for rumour, *fields in shown(chosen, zone, anonymous).select("rumour", *Post._fields).iter_rows():
            found[rumour].append(Post(*fields))
        return found

    counts = posts.group_by("number").agg(pl.col("listable", "unread").sum()).sort("number").drop("number")
    rows = rows.hstack(counts).with_columns(pl.col(pl.Float64).round(6), name=shortened(pl.col("thread_id"), _MAX_NAME))
    plain = posts.with_columns(chance=None)
    sources = by_rumour(plain.filter("heads_row"))
    hints = by_rumour(_hints(plain.filter(~pl.col("rumour").is_in(list(sources)))))
    floors = findings.model.floors_ if findings.model else {}
    denials, questions = (by_rumour(_strongest(posts, name, floors.get(name))) for name in ("deny", "query"))
    charts = _charts(posts, findings.forecast, ZoneInfo(zone))
    return [
        Rumour(
            figures=figures,
            started=figures["started"] and spell_time(figures["started"].timestamp(), ZoneInfo(zone)),
            source=next(iter(sources[name]), None),
            hint=next(iter(hints[name]), None),
            charts=charts.get(name, []),
            denials=denials[name],
            questions=questions[name],
        )
        for name, figures in zip(rows["thread_id"], rows.iter_rows(named=True), strict=True)
    ]


def _hints(posts: pl.DataFrame) -> pl.DataFrame:
    """A plain repost copies the words of its source, so it comes before any reply."""
    is_copy = pl.col("is_repost") & ~pl.col("is_quote")
    readable = posts.filter(IS_READABLE).sort(is_copy, descending=True, maintain_order=True)
    return readable.unique("rumour", keep="first")


def _strongest(posts: pl.DataFrame, stance: str, floor: float | None) -> pl.DataFrame:
    """Each rumour's likeliest replies of a stance: given ones, or from the floor up. A repeated text counts once."""
    is_guess = pl.col("stance").is_null()
    sure_enough = pl.col(stance) >= (np.inf if floor is None else floor)
    replies = posts.filter(
        IS_REPLY, IS_READABLE, pl.when(is_guess).then(sure_enough).otherwise(pl.col("stance") == stance)
    )
    replies = replies.sort(stance, descending=True, maintain_order=True)
    replies = replies.unique(["rumour", "text"], keep="first", maintain_order=True)
    best = replies.group_by("rumour", maintain_order=True).head(MAX_QUOTES)
    return best.with_columns(chance=pl.when(is_guess).then(stance))


def _charts(posts: pl.DataFrame, forecast: PopularityForecast | None, zone: ZoneInfo) -> dict[str, list[Chart]]:
    ahead = {} if forecast is None else _ahead(posts, forecast)
    dated = posts.select(
        "rumour",
        pl.col(STANCES).fill_null(0),
        "unread",
        repost="is_repost",
        seconds=pl.col("created_at").dt.epoch("us") / 1e6,
    ).drop_nulls("seconds")
    dated = dated.select("rumour", pl.col("seconds", *COLOURS).cast(pl.Float64)).sort("rumour", maintain_order=True)
    sizes, names = dated["rumour"].rle().struct.unnest()
    tables = np.split(dated.drop("rumour").to_numpy(), sizes.cum_sum()[:-1].to_list())
    return {
        name: thread_charts(table[:, 0], table[:, 1:], ahead.get(name), zone)
        for name, table in progress.track(zip(names, tables, strict=False), "Drawing", len(names))
    }


def _ahead(posts: pl.DataFrame, forecast: PopularityForecast) -> dict[str, Ahead]:
    names, bins = summed(forecast, forecast.bin_law, posts)
    start, width = forecast.as_of.timestamp(), forecast.bin.total_seconds()
    lower, upper = bins.interval()
    return {name: Ahead(start, width, bins.mean[at], lower[at], upper[at]) for at, name in enumerate(names)}
