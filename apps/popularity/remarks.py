"""What a reader should know about a forecast, as sentences."""

import polars as pl

from pointproc.apps.popularity.bands import ENOUGH_THREADS
from pointproc.apps.popularity.cascade import Outlook, n_watched_through
from pointproc.apps.popularity.spans import Spans, spell
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import is_sample

SAMPLE = (
    "This export is a sample without replies, or with few of them, as a keyword search gives. It says little about "
    "dispute, and counts and forecasts only what the same search would find. For more, export whole threads."
)


def on_learning(threads: ThreadAges, spans: Spans) -> list[str]:
    """A note if the threads are too few or too young to learn from alone."""
    n_watched = n_watched_through(threads, spans)
    if n_watched >= ENOUGH_THREADS:
        return []
    return [
        f"The forecast is rough, since too few threads ({n_watched}) are older than {spell(spans.end)} to learn from. "
        "It draws on the built-in growth model, which learned from breaking news on Twitter."
    ]


def on_outlook(posts: pl.DataFrame, threads: ThreadAges, spans: Spans, outlook: Outlook) -> list[str]:
    """Notes on threads that were watched too briefly, have gone quiet, or are not whole in the export."""
    notes = _young(threads, spans.observed) if spans.observed else []
    if is_sample(posts):
        notes.append(SAMPLE)
    elif not spans.observed:
        notes += _quiet(threads, spans, outlook)
    if n_cut := posts["thread_id"].filter(posts["cut"]).n_unique():
        notes.append(
            f"Threads that the export cut short: {n_cut:,}. They look quieter than they are, and forecasts are low."
        )
    return notes


def _young(threads: ThreadAges, observed: float) -> list[str]:
    n_young = int((threads.watched < observed).sum())
    if not n_young:
        return []
    return [
        f"Threads watched for less than {spell(observed)}: {n_young:,}. Their forecasts are for the same ages as the "
        "others', from the posts seen so far."
    ]


def _quiet(threads: ThreadAges, spans: Spans, outlook: Outlook) -> list[str]:
    if (outlook.total.quantile(0.5) > 0).any():
        return []
    silence = (threads.watched - threads.ages[threads.offsets[1:] - 1]).min()
    latest = f", and the latest post is {spell(silence)} old" if silence else ""
    return [
        f"All threads have gone quiet: none is likely to get a post in the next {spell(spans.horizon)}{latest}. "
        "To look back, give an earlier --as-of."
    ]
