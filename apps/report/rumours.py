"""The rumours that the page lists, each with its charts and the replies that it quotes."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np
import polars as pl

from pointproc.apps.report.charts import COLOURS, Ahead, Chart, spell_time, thread_charts
from pointproc.apps.report.findings import Findings
from pointproc.utils import progress
from pointproc.utils.control_characters import CONTROL

MAX_QUOTES = 3  # of each stance
MAX_TEXT = 400  # characters of a post


@dataclass(frozen=True)
class Quote:
    """A post as the page shows it."""

    text: str
    time: str | None
    chance: float | None = None  # the model's probability of the stance; None where the stance came with the post


@dataclass(frozen=True)
class Rumour:
    """A row of the table, and what opens below it."""

    figures: dict[str, Any]  # its row of `Findings.threads`
    has_source: bool
    first: Quote  # the source, or else the earliest reply
    started: float | None
    source_denies: bool
    cut: bool
    charts: list[Chart]
    denials: list[Quote]
    questions: list[Quote]


def listed_rumours(findings: Findings, zone: tzinfo, most: int) -> list[Rumour]:
    """All rumours, or the `most` that rank highest by growth, by size or by disputing replies."""
    threads = findings.threads
    merits = (pl.col("expected"), pl.col("posts"), pl.col("share") * pl.col("replies"))
    best_rank = pl.min_horizontal(merit.rank("ordinal", descending=True) for merit in merits)
    threads = threads.filter(best_rank.rank("ordinal") <= most)
    chosen = pl.col("thread_id").is_in(threads["thread_id"].implode())
    seconds = pl.col("created_at").dt.epoch("us") / 1e6
    posts = findings.posts.filter(chosen).with_columns(seconds=seconds)
    members = posts.partition_by("thread_id", as_dict=True)
    quotes = {stance: _strongest(posts, stance, zone) for stance in ("deny", "query")}
    bins = {}
    if findings.forecast is not None:
        bins = findings.forecast.bins.filter(chosen).partition_by("thread_id", as_dict=True)

    rumours = []
    for figures in progress.track(threads.iter_rows(named=True), "Drawing", len(threads)):
        thread_id = figures["thread_id"]
        thread = members[(thread_id,)]
        head = thread.row(0, named=True)
        ahead = None
        if findings.forecast is not None and (thread_id,) in bins:
            own = bins[(thread_id,)]
            start, width = own["bin_start"][0].timestamp(), findings.forecast.bin.total_seconds()
            ahead = Ahead(start, width, *(own[name].to_numpy() for name in ("mean", "lower", "upper")))
        times = thread["seconds"].to_numpy()
        dated = ~np.isnan(times)
        weights = np.column_stack([thread[stance].to_numpy() for stance in COLOURS])
        rumours.append(
            Rumour(
                figures=figures,
                has_source=head["is_source"],
                first=_quote(head, None, zone),
                started=head["seconds"],
                source_denies=head["is_source"] and head["label"] == "deny",
                cut=thread["cut"].any(),
                charts=thread_charts(times[dated], weights[dated], ahead, zone),
                denials=quotes["deny"].get(thread_id, []),
                questions=quotes["query"].get(thread_id, []),
            )
        )
    return rumours


def _strongest(posts: pl.DataFrame, stance: str, zone: tzinfo) -> dict[str, list[Quote]]:
    """By thread, the replies labelled `stance` that are the most likely to have it; a repeated text counts once."""
    replies = posts.filter(~pl.col("is_source"), pl.col("label") == stance, pl.col("text").is_not_null())
    replies = replies.sort(stance, descending=True, maintain_order=True).unique(
        ["thread_id", "text"], keep="first", maintain_order=True
    )
    quotes: dict[str, list[Quote]] = {}
    for post in replies.group_by("thread_id", maintain_order=True).head(MAX_QUOTES).iter_rows(named=True):
        quotes.setdefault(post["thread_id"], []).append(_quote(post, None if post["stance"] else post[stance], zone))
    return quotes


def _quote(post: dict[str, Any], chance: float | None, zone: tzinfo) -> Quote:
    text = (post["text"] or "")[: 10 * MAX_TEXT]
    if post["platform"] not in ("bluesky", "mastodon"):  # X and Reddit escape these three in their exports
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    text = re.sub(r"^(@\w+ )(?:@\w+ ){2,}", r"\1… ", text)  # a reply on X opens by naming everyone above it
    time = None if post["seconds"] is None else spell_time(post["seconds"], zone)
    return Quote(shortened(text) or "(no text)", time, chance)


def shortened(text: str, most: int = MAX_TEXT) -> str:
    """Text on one line, without control characters, cut to `most` characters."""
    text = CONTROL.sub("", " ".join(text.split()))
    return text if len(text) <= most else f"{text[: most - 1]}…"
