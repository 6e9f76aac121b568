"""The mean wait for the next event from many moments, under a baseline and the excitation at each."""

from collections.abc import Iterator

import numpy as np

from pointproc._ext.waiting import Background
from pointproc.base.next_event import SURE_EVENTS
from pointproc.hawkes.model.baselines.base import Anchor, Baseline, Windows, repeated
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Flags, Floats, Ints

MOST_DOUBLINGS = 60  # of the time after the last origin, in search of enough immigrants to end any wait
FADING_RATIO = 1.05  # between the lags at which a fading baseline is tabulated
FEW_ORIGINS = 32  # which may share the stretches that a smooth baseline is cut into


def under_exponentials(
    process: Process, origins: Floats, anchors: Floats, levels: Floats, decays: Floats
) -> tuple[Floats, Flags]:
    """The mean waits given that they end, and whether the background goes on for ever. `levels` are [origin, term]."""
    if fade := process.shape.baseline.fade:  # it is then one more term
        levels = np.column_stack([levels, _present_rates(process, origins, anchors)])
        means = Background(np.zeros(0), np.zeros(1)).mean_waits(origins, levels, np.r_[decays, fade])
        return means, np.zeros(len(origins), dtype=bool)
    means, is_endless = np.empty(len(origins)), np.empty(len(origins), dtype=bool)
    for rows, background, factors, last_rates in _backgrounds(process, origins, anchors):
        means[rows], is_endless[rows] = (
            background.mean_waits(origins[rows], levels[rows], decays, factors),
            last_rates > 0,
        )
    return means, is_endless


def under_table(process: Process, origins: Floats, anchors: Floats, lags: Floats, added: Floats) -> Floats:
    """The mean waits given that they end, if the excitation is `added[origin, k]` from `lags[k]` to the next lag."""
    if fade := process.shape.baseline.fade:  # it then joins the table, which goes on until it has faded
        n_more = int(np.log(max(SURE_EVENTS / fade / lags[-1], 1)) / np.log(FADING_RATIO)) + 1
        lags = np.r_[lags, lags[-1] * FADING_RATIO ** np.arange(1, n_more + 1)]
        fading = -np.diff(np.exp(-fade * lags)) / fade / np.diff(lags)
        added = np.pad(added, ((0, 0), (0, n_more))) + np.outer(_present_rates(process, origins, anchors), fading)
        return Background(np.zeros(0), np.zeros(1)).mean_waits_tabulated(origins, lags, added)
    means = np.empty(len(origins))
    for rows, background, factors, _ in _backgrounds(process, origins, anchors):
        means[rows] = background.mean_waits_tabulated(origins[rows], lags, added[rows], factors)
    return means


def _present_rates(process: Process, origins: Floats, anchors: Floats) -> Floats:
    """Of all types together, for a baseline without steps, which all types share."""
    return process.shape.baseline.rates_at(process.baseline.sum(axis=1, keepdims=True), origins, anchors).ravel()


def _backgrounds(
    process: Process, origins: Floats, anchors: Floats
) -> Iterator[tuple[Ints | slice, Background, Floats | None, Floats]]:
    """Groups of origins, each with its background, any factors on that, and the rate with which it ends."""
    baseline, rates = process.shape.baseline, process.baseline
    if baseline.is_steady or not rates.any():
        present = _present_rates(process, origins, anchors) if rates.any() else np.zeros(len(origins))
        yield slice(None), Background(np.zeros(0), np.ones(1)), present, present
        return
    # Anchors come in runs, one for each sequence, and sorting those is much quicker than sorting all.
    is_new = np.r_[True, np.diff(anchors.reshape(len(anchors), -1), axis=0).any(axis=1)]
    distinct, of_run = np.unique(anchors[is_new], axis=0, return_inverse=True)
    groups = of_run[np.cumsum(is_new) - 1]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    for anchor, rows in zip(distinct, members, strict=True):
        changes, steps = _steps_from(baseline, rates, np.sort(origins[rows]), anchor)
        yield rows, Background(changes, steps), None, steps[-1:]


def _steps_from(baseline: Baseline, rates: Floats, origins: Floats, anchor: Anchor) -> tuple[Floats, Floats]:
    """The changes and the rates of the background of all types, for as long as a wait from these origins can last."""

    def expected(edges: Floats) -> Floats:
        windows = Windows(edges[:-1], edges[1:], repeated(anchor, len(edges) - 1))
        return np.maximum(baseline.expected_totals(rates, windows), 0)

    cuts = _cuts(baseline, origins[0], origins[-1], origins, anchor)
    end, length, n_expected = origins[-1], SURE_EVENTS * len(rates) / rates.sum(), 0.0
    for _ in range(MOST_DOUBLINGS):
        cuts.append(_breaks_within(baseline, end, end + length, anchor))
        n_expected += expected(np.array([end, end + length])).item()
        end, length = end + length, 2 * length
        if n_expected >= SURE_EVENTS:
            break
    edges = np.unique(np.concatenate(cuts))
    steps = expected(edges) / np.diff(edges)
    return edges[1:], np.r_[steps, n_expected / (end - origins[-1]) if n_expected >= SURE_EVENTS else 0.0]


def _breaks_within(baseline: Baseline, start: float, end: float, anchor: Anchor) -> Floats:
    breaks = baseline.breaks(start, end, anchor)
    return np.concatenate([[start, end], breaks[(breaks > start) & (breaks < end)]])


def _cuts(baseline: Baseline, start: float, end: float, origins: Floats, anchor: Anchor) -> list[Floats]:
    """A baseline that cuts each half of a span finer than the whole only approximates, and is then asked by halves."""
    whole, middle = _breaks_within(baseline, start, end, anchor), (start + end) / 2
    if len(origins) <= FEW_ORIGINS or not start < middle < end:
        return [whole]
    halves = (start, middle), (middle, end)
    if sum(len(_breaks_within(baseline, *half, anchor)) for half in halves) <= len(whole) + 2:
        return [whole]
    parts = np.split(origins, [np.searchsorted(origins, middle)])
    return [cut for half, part in zip(halves, parts, strict=True) for cut in _cuts(baseline, *half, part, anchor)]
