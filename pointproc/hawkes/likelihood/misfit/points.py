"""The points over which the information is integrated: the events, or a sample, and phantoms where events are few.

A sum over few events misses the moments at which an event was likely and none came, and then understates a score's
variance. *Phantoms* are drawn from the process' intensity given the real events, and excite nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.sample import sampled_rows
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats, Ints

ROWS = 8000  # for all groups together, which fixes a variance within a few per cent
LEAST_ROWS = 1500  # for each group
MOST_PHANTOMS_PER_EVENT = 12
MOST_PHANTOMS = 400_000
MOST_EVENTS_WITH_PHANTOMS = 300_000  # a copy of more, with phantoms among them, costs as much as all the tests
LEAST_NAMED_EVENTS = 80  # of a type that is tested by itself
MOST_NAMED_TYPES = 100
YOUNG_SHARE = 0.25  # of phantom immigrants, which are even in the logarithm of their age, in case a baseline fades
YOUNGEST = 1e-6  # of its window: the least such age


@dataclass(frozen=True, eq=False)
class Groups:
    """Each of the `named` types is a group, and any others make one more, which is last."""

    named: Ints
    of_type: Codes

    @classmethod
    def of(cls, sizes: Floats, least_size: float) -> "Groups":
        order = np.argsort(-sizes, kind="stable")
        n_named = min(int(np.count_nonzero(sizes >= least_size)), MOST_NAMED_TYPES)
        if n_named and 0 < sizes[order[n_named:]].sum() < least_size / 4:  # too small a rest to project anything out
            n_named -= 1
        of_type = np.full(len(sizes), n_named, np.int32)
        of_type[order[:n_named]] = np.arange(n_named)
        return cls(order[:n_named], of_type)

    @cached_property
    def count(self) -> int:
        return int(self.of_type.max()) + 1

    @property
    def n_apart(self) -> int:
        """The types that are also tested by themselves."""
        return len(self.named) if self.count > 1 else 0

    def totals(self, by_type: Floats | Ints) -> Floats:
        """Figures by type, summed by group."""
        return np.asarray(np.bincount(self.of_type, by_type, self.count), dtype=float)


@dataclass(frozen=True, eq=False)
class Points:
    """A timeline in which phantoms are scored too, and the `rows` of it that stand for the integral, group by group."""

    timeline: Timeline
    is_event: NDArray[np.bool_] | None  # scored and real; None if all are
    groups: Groups
    rows: Ints
    bounds: Ints  # where each group's rows begin
    weights: Floats  # by row: the expected events for which it stands
    event_weights: Floats  # by row: the real events for which it stands, so 0 for a phantom

    @classmethod
    def of(cls, process: Process, likelihood: Likelihood) -> "Points":
        timeline, layout, rng = likelihood.timeline, process.layout, np.random.default_rng(0)
        expected = np.bincount(layout.row_targets, process.theta * likelihood.cost, layout.n_types)
        sizes = np.maximum(expected, timeline.counts)
        has_room = len(timeline.times) <= MOST_EVENTS_WITH_PHANTOMS
        groups = Groups.of(sizes, LEAST_NAMED_EVENTS if has_room else LEAST_ROWS)
        rows_per_event = max(ROWS / groups.count, LEAST_ROWS) / np.maximum(groups.totals(sizes), 1)[groups.of_type]

        is_event, importance = timeline.scored, None
        copies = np.clip(rows_per_event - 1, 0, MOST_PHANTOMS_PER_EVENT if has_room else 0)
        if copies @ expected > 0:
            copies *= min(MOST_PHANTOMS / (_child_masses(process, likelihood, copies).sum() + copies @ expected), 1)
            timeline, is_event, importance = _with_phantoms(process, likelihood, copies, rng)

        chances = np.minimum(rows_per_event, 1)
        rows = _sample(timeline, chances, rng)
        row_groups = groups.of_type[timeline.types[rows]]
        rows = rows[np.argsort(row_groups, kind="stable")]
        bounds = np.r_[0, np.cumsum(np.bincount(row_groups, minlength=groups.count))]
        types = timeline.types[rows]
        weights = (1 if importance is None else importance[rows]) / (chances * (1 + copies))[types]
        event_weights = (1 if is_event is None else is_event[rows]) / chances[types]
        return cls(timeline, is_event, groups, rows, bounds, weights, event_weights)

    @property
    def slices(self) -> list[slice]:
        """Each group's rows."""
        return [slice(first, end) for first, end in zip(self.bounds[:-1], self.bounds[1:], strict=True)]


def _sample(timeline: Timeline, chances: Floats, rng: np.random.Generator) -> Ints:
    """Scored rows, each kept with its type's chance."""
    n_rows = len(timeline.times)
    rows = sampled_rows(n_rows, int(np.ceil(n_rows * chances.max())))
    rows = rows[rng.random(len(rows)) * len(rows) / n_rows < chances[timeline.types[rows]]]
    return rows if timeline.scored is None else rows[timeline.scored[rows]]


def _with_phantoms(
    process: Process, likelihood: Likelihood, copies: Floats, rng: np.random.Generator
) -> tuple[Timeline, NDArray[np.bool_], Floats]:
    """The timeline with phantoms at `copies` times each type's intensity, its events, and each point's importance."""
    timeline = likelihood.timeline
    immigrants, of_immigrants = _immigrants(process, likelihood, copies, rng)
    children = _children(process, likelihood, copies, rng)
    phantoms = Rows.joined([immigrants, children])
    order = np.argsort(phantoms.times)
    if len(timeline.starts) > 1:
        order = order[np.argsort(phantoms.sequences[order], kind="stable")]

    merged, places = timeline.with_probes(phantoms.take(order))
    importance, is_event = np.ones(len(merged.times)), np.ones(len(merged.times), dtype=bool)
    importance[places] = np.r_[of_immigrants, np.ones(len(children.times))][order]
    is_event[places] = False
    scored = np.ones(len(merged.times), dtype=bool)
    if timeline.scored is not None:
        scored[is_event] = timeline.scored
    return replace(merged, scored=scored), is_event & scored, importance


def _spread_over(masses: Floats, rng: np.random.Generator) -> Ints:
    """Each position about as often as its mass says."""
    running = np.cumsum(masses)
    return np.searchsorted(running, np.arange(rng.random(), running[-1] if len(running) else 0), side="right")


def _immigrants(
    process: Process, likelihood: Likelihood, copies: Floats, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """Drawn without regard to the baseline's form, and so with an importance for each."""
    timeline, baseline = likelihood.timeline, process.shape.baseline
    expected = (process.baseline * likelihood.cost[process.layout.baseline_index]).sum(axis=0)
    types = _spread_over(expected * copies, rng).astype(np.int32)
    owners, starts, ends = timeline.watched
    lengths, n = ends - starts, len(types)
    stretches = rng.choice(len(lengths), n, p=lengths / lengths.sum())
    young_share = 0.0 if baseline.is_constant else YOUNG_SHARE
    places = (rng.permutation(n) + rng.random(n)) / max(n, 1)
    places = np.where(rng.random(n) < young_share, YOUNGEST**places, places)
    rows = Rows(starts[stretches] + places * lengths[stretches], types, owners[stretches].astype(np.int32))
    if baseline.is_constant:
        return rows, np.ones(n)

    young_density = np.where(places >= YOUNGEST, 1 / (np.maximum(places, YOUNGEST) * -np.log(YOUNGEST)), 0)
    density = (1 - young_share + young_share * young_density) / lengths.sum()
    pieces, levels = baseline.at_events(rows.times, types, likelihood.windows.anchors[rows.sequences])
    rates = process.baseline[0 if pieces is None else pieces, types] * (1 if levels is None else levels)
    return rows, rates / (density * expected[types])


def _child_masses(process: Process, likelihood: Likelihood, copies: Floats) -> Floats:
    """[slot, pair]: the phantom children to draw, some of which will fall outside the windows."""
    timeline, layout = likelihood.timeline, process.layout
    by_source = np.bincount(timeline.types, likelihood.weights, layout.n_types)
    masses = process.weights * (by_source[layout.sources] * copies[layout.targets])
    if _has_a_rate_for_each_weight(process):
        return np.asarray(masses)
    return np.asarray(masses * process.shape.kernel.cumulative([likelihood.span]))


def _has_a_rate_for_each_weight(process: Process) -> bool:
    return process.shape.kernel.is_sum or process.shape.kernel.owner != "shared"


def _children(process: Process, likelihood: Likelihood, copies: Floats, rng: np.random.Generator) -> Rows:
    timeline, layout = likelihood.timeline, process.layout
    chosen = _spread_over(_child_masses(process, likelihood, copies).ravel(), rng)
    slots, pairs = np.divmod(chosen, max(layout.n_pairs, 1))
    if likelihood.spline is not None and process.shape.kernel.is_sum:
        lags = likelihood.spline.lags_of(slots, rng.random(len(slots)))
    elif _has_a_rate_for_each_weight(process):
        rates = likelihood.rates[slots, pairs if likelihood.rates.shape[1] > 1 else 0]
        lags = rng.standard_exponential(len(pairs)) / rates
    else:
        lags = process.shape.kernel.draw_lags(len(pairs), likelihood.span, rng)

    # With the events' weights laid end to end in the order of type, a uniform spot in the source's stretch picks one.
    order = timeline.type_order
    running = np.cumsum(np.ones(len(order)) if likelihood.weights is None else likelihood.weights[order])
    edges = np.r_[0, running][np.r_[0, np.cumsum(np.bincount(timeline.types, minlength=layout.n_types))]]
    spots = rng.uniform(edges[layout.sources[pairs]], edges[layout.sources[pairs] + 1])
    parents = order[np.minimum(np.searchsorted(running, spots, side="right"), len(order) - 1)]

    times, sequences = timeline.times[parents] + lags, timeline.sequences[parents]
    watched = timeline.watched
    stretches = watched.holding(sequences, times) if timeline.events.gaps else sequences
    is_watched = (watched.owners[stretches] == sequences) & (times > watched.starts[stretches])
    is_watched &= times < watched.ends[stretches]
    return Rows(times, layout.targets[pairs], sequences).take(np.flatnonzero(is_watched))
