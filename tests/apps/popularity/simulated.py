"""Simulated threads, with no ceiling on their size."""

import numpy as np
import polars as pl

from pointproc.apps.posts import as_posts

START = np.datetime64("2020-01-01T00:00:00", "us")
WORDS = np.array(["fire", "river", "police", "school", "storm", "bridge", "vote", "train"])


def cascade(rng, hours, size=12.0):
    """Ages in hours: heavy-tailed replies to the source and to one another, with a spread between threads."""
    branching = rng.uniform(0.3, 0.9)
    generation = 0.3 * rng.pareto(0.8, rng.poisson(size * rng.lognormal(0, 0.7)))
    ages = [np.zeros(1)]
    while len(generation := generation[generation < hours]):
        ages.append(generation)
        parents = generation.repeat(rng.poisson(branching, len(generation)))
        generation = parents + 0.1 * rng.pareto(1.2, len(parents))
    return np.sort(np.concatenate(ages))


def table(ages, starts=None, end=None, prefix="t", hour=3600):
    """A table of posts from each thread's ages, in units of `hour` seconds, watched until `end`."""
    sizes = [len(a) for a in ages]
    starts = np.zeros(len(ages)) if starts is None else np.asarray(starts)
    thread = np.arange(len(ages)).repeat(sizes)
    times = starts[thread] + np.concatenate(ages)
    frame = pl.DataFrame(
        {"thread": thread, "created_at": moment(times, hour), "text": WORDS[(thread + np.arange(len(thread)) % 2) % 8]}
    ).select(
        "created_at",
        "text",
        thread_id=pl.format(prefix + "{}", "thread"),
        post_id=pl.format(prefix + "{}-{}", "thread", pl.int_range(pl.len()).over("thread")),
    )
    return as_posts(frame, as_of=None if end is None else moment(end, hour).item())


def moment(hours, hour=3600):
    return START + np.round(np.asarray(hours) * hour * 1e6).astype("m8[us]")


def threads(n, seed=0, hours=2.0, size=12.0, **options):
    """`n` threads that start together and are watched for `hours`."""
    rng = np.random.default_rng(seed)
    return table([cascade(rng, hours, size) for _ in range(n)], end=hours, **options)
