"""The choice of kernel and penalties by the likelihood of held-out events."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting.fit import fit_exactly
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.utils import progress
from pointproc.utils.errors import InputError

HELD_OUT = 0.25
KERNELS: list[dict[str, Any]] = [  # from the simplest
    {"kernel": "exp", "horizon": None},
    {"kernel": "power_law"},
    {"kernel": "exp", "n_components": 2, "horizon": None},
    {"kernel": "free", "horizon": None},
]
MARGIN = 2.0  # nats by which a kernel must beat a simpler one
KERNEL_BOUNDS = {"exp": {"decay"}, "power_law": {"cutoff", "exponent"}, "free": set()}


def split(events: Events, whole_sequences: bool) -> tuple[Events, Events]:
    """Every fourth sequence if there are many; else the last quarter of each sequence's events."""
    if whole_sequences and events.n_sequences >= 20:
        held = np.arange(events.n_sequences) % round(1 / HELD_OUT) == 0
        return events.take_sequences(~held), events.take_sequences(held)
    sizes = np.diff(events.offsets)
    last_kept = events.offsets[:-1] + np.ceil(sizes * (1 - HELD_OUT)).astype(int) - 1
    cuts = np.where(sizes >= 4, events.times[np.clip(last_kept, 0, len(events) - 1)], events.ends)
    return events.between(None, cuts), events.between(cuts, None)


def choose(options: Options, events: Events) -> tuple[Options, tuple[dict[str, Any], ...]]:
    """The best of the options left as "auto", and every candidate with its held-out log-likelihood."""
    train, test = split(events.spread(), str(options.baseline) != "per_sequence")
    if len(test) < 5:
        raise InputError(f'"auto" holds out a quarter of the events, and needs at least 20; there are {len(events)}.')
    # A penalty matters against the standard error of a weight, whose inverse is about this.
    sharpness = np.sqrt(len(train) / train.n_types)
    l1s = [0.0, *sharpness * 2.0 ** np.arange(-1, 6)] if options.l1 == "auto" else [options.l1]
    l2s = [0.0, *sharpness * 4.0 ** np.arange(-1, 5)] if options.l2 == "auto" else [options.l2]
    kernels = KERNELS if options.kernel == "auto" else [{}]
    foreign = set().union(*KERNEL_BOUNDS.values())
    table: list[dict[str, Any]] = []
    best: dict[str, Any] = {}
    best_score = -np.inf
    for kernel in progress.track(kernels, "comparing", len(kernels)):
        bounds = options.bounds
        if kernel and bounds:
            bounds = {k: v for k, v in bounds.items() if k not in foreign - KERNEL_BOUNDS[kernel["kernel"]]}
        margin = MARGIN
        for l1, l2 in itertools.product(l1s, l2s):
            chosen: dict[str, Any] = kernel | {"l1": l1, "l2": l2, "bounds": bounds}
            process = fit_exactly(replace(options, **chosen), InMemory.of(train, options.n_jobs)).process
            # A rate that the training part leaves at 0 would make one held-out event infinitely unlikely.
            timeline = Timeline.under(process, test)
            floor = process.layout.pack(0.5 / (train.ends - train.starts).sum() / train.n_types, 0)
            process = replace(process, theta=np.maximum(process.theta, floor))
            score = Likelihood(timeline, process.layout, process.shape, options.n_jobs).value(process.theta)
            shown = {"kernel": options.kernel or "exp", "n_components": options.n_components} | chosen
            table.append({k: shown[k] for k in ("kernel", "n_components", "l1", "l2")} | {"held_out": score})
            if score > best_score + margin or not best:
                best, best_score, margin, best_row = chosen, score, 0.0, table[-1]
    return replace(options, **best), tuple(row | {"chosen": row is best_row} for row in table)
