"""Directions that change the parameters, and those that add a time scale to the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pointproc.base.gap_tests import REGULAR
from pointproc.hawkes.likelihood.misfit.evidence import Direction, Evidence, Hypothesis
from pointproc.hawkes.likelihood.sample import with_exponential
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.varying import CONTRASTS
from pointproc.utils.units import in_words

# Times the kernel's decay, with each one's share of the level of significance.
SLOWER = {1 / 8: 0.14, 1 / 64: 0.06, 1 / 1024: 0.02}
FASTER = {4: 0.09, 32: 0.03}
# The same for a process without excitation, times the rate of events.
CLUSTERS = {1 / 64: 0.05, 1 / 8: 0.08, 1: 0.08, 8: 0.06, 64: 0.03}
# A long tail lifts both the short and the long lags above one exponential, so the nearby rates are also tested as one.
NEARBY = 1 / 100, 10
LONG_TAIL_SHARE = 0.3
PARAMETER_SHARE = 0.025
MARKS_SHARE = 0.04

SLOWEST = 3.0  # over the longest lag; a slower kernel is a trend
FINEST = 0.3  # over the tick of times that are left rounded; a faster kernel would see the grid
NUDGE = 1e-4  # of a parameter, on the scale of a search
DISTINCT = 2.0  # the least ratio between two rates that are both tested
MOST_MOVED_SLOTS = 3  # more components than this can stand in for each other's changes of decay
FEW_CHILDREN = 10
DELAYED_SHARE = 0.1  # of the events: with fewer children, a lack of short lags cannot be a delay of children

SHAPE_FAULTS = ("slower time scale", "faster time scale", "long tail", "delay", "regular", "clustering")
LONG_TAIL = "long tail", "a wider range of time scales than the kernel has, as from a long tail"
DELAY = "delay", "a delay: children come less often at the shortest lags than the kernel says"


@dataclass(frozen=True)
class Fitted:
    """The directions that a fit moves, and the tests of whether it has moved them to the right place."""

    directions: list[int]
    hypotheses: list[Hypothesis]
    children: float  # within the windows

    @property
    def is_excited(self) -> bool:
        """Whether there are enough children for the kernel's shape to mean something."""
        return self.children >= FEW_CHILDREN


def fitted_directions(evidence: Evidence) -> Fitted:
    """Each group's rate and excitation, and the parameters of the kernel and of the marks."""
    layout, expected = evidence.process.layout, evidence.process.theta * evidence.likelihood.cost
    children = evidence.integrals(layout.pack(0, expected[layout.weight_index]), layout)
    of_events, of_rows = evidence.immigrant_shares
    surplus = evidence.counts - evidence.integrals(expected, layout)
    level = evidence.add(Direction(surplus, np.ones(len(of_rows)), children))
    hypotheses = _either_way(level, [], "a higher rate than the model's", "a lower rate than the model's")
    if not children.any():
        return Fitted([level], hypotheses, 0.0)

    whole = Direction(evidence.counts - evidence.by_group(of_events) - children, 1 - of_rows, children)
    known = [level, evidence.add(whole)]
    hypotheses += _either_way(known[1], [level], "more influence than the model's", "less influence than the model's")
    for name, direction in _shape_directions(evidence, whole):
        position = evidence.add(direction)
        if name and children.sum() >= FEW_CHILDREN:
            words = f"another {name} than the model's"
            hypotheses.append(Hypothesis("parameters", words, [position], PARAMETER_SHARE, known=known))
        known = [*known, position]
    return Fitted(known, hypotheses, float(children.sum()))


def _either_way(direction: int, known: list[int], above: str, below: str) -> list[Hypothesis]:
    return [
        Hypothesis("parameters", words, [direction], PARAMETER_SHARE / 2, sign, known=known)
        for sign, words in ((1, above), (-1, below))
    ]


def _shape_directions(evidence: Evidence, whole: Direction) -> Iterator[tuple[str, Direction]]:
    """Given the whole excitation. Each has its parameter's name, or none if that would tell a user nothing."""
    process, shape = evidence.process, evidence.process.shape
    for name in shape.parameters:
        if name not in shape.baseline.values and not (name in shape.kernel.values and process.layout.n_slots > 1):
            shown = "" if name == CONTRASTS.name else name
            yield shown, evidence.excitation(_nudged(process, name)).change_from(whole, NUDGE)
    slots = np.arange(process.layout.n_slots)[:, None]
    for slot in np.flatnonzero(process.weights.any(axis=1)) if len(slots) > 1 else ():
        alone = replace(process, theta=process.layout.pack(0, process.weights * (slots == slot)))
        component = evidence.excitation(alone)
        yield "", component
        for name in shape.kernel.values if len(slots) <= MOST_MOVED_SLOTS else ():
            yield "", evidence.excitation(_nudged(alone, name)).change_from(component, NUDGE)


def _nudged(process: Process, name: str) -> Process:
    parameter, value = process.shape.parameters[name], np.asarray(process.shape.values[name], dtype=float)
    moved = parameter.from_search(parameter.to_search(value) - NUDGE)
    return replace(process, shape=process.shape.with_values({name: moved}))


def unused_marks(evidence: Evidence, fitted: Fitted) -> list[Hypothesis]:
    """That the events' marks, which the process ignores, scale their influence."""
    process, timeline = evidence.process, evidence.points.timeline
    if process.shape.marks is not None or timeline.marks is None or not fitted.is_excited:
        return []
    # Marks may be counts with a heavy tail, so an event weighs the logarithm of its mark's excess over the least.
    excess = timeline.marks - timeline.marks.min()
    weighed = replace(timeline, marks=np.log1p(excess / (excess.mean() or 1)))
    marked = replace(process, shape=replace(process.shape, marks=Marks("power", 1.0, 1.0)))
    direction = evidence.add(evidence.excitation(marked, weighed))
    return [Hypothesis("marks", "an influence that depends on the marks", [direction], MARKS_SHARE)]


def other_time_scales(evidence: Evidence, fitted: Fitted) -> list[Hypothesis]:
    """That the same pairs of types also act more slowly or more quickly, or only after a delay."""
    process, timeline, n_events = evidence.process, evidence.points.timeline, evidence.counts.sum()
    if fitted.is_excited:
        ladder, centre, weights = SLOWER | FASTER, _typical_decay(process), process.weights.sum(axis=0)
    else:
        ladder, centre, weights = CLUSTERS, n_events / timeline.exposure.item(), np.ones(process.layout.n_pairs)

    hypotheses, nearby = [], []
    for rate, share in _distinct_rates(ladder, centre, SLOWEST / evidence.likelihood.span).items():
        if rate * timeline.events.resolution > FINEST:
            continue
        directions = [evidence.add(evidence.excitation(with_exponential(process, rate, weights)))]
        if NEARBY[0] < rate / centre < NEARBY[1]:
            nearby += directions
        scale = "very roughly " + in_words(float(f"{1 / rate:.0g}"), process.clock.unit)
        if not fitted.is_excited:
            hypotheses.append(Hypothesis("clustering", f"clusters that last {scale}", directions, share, 1))
        elif rate < centre:
            words = f"a second, slower time scale, of {scale}"
            hypotheses.append(Hypothesis("slower time scale", words, directions, share, 1))
        else:
            words = f"a second, faster time scale, of {scale}"
            hypotheses.append(Hypothesis("faster time scale", words, directions, share * 2 / 3, 1))
            fault = DELAY if fitted.children > DELAYED_SHARE * n_events else REGULAR
            hypotheses.append(Hypothesis(*fault, directions, share / 3, -1))
    if fitted.is_excited and len(nearby) > 1:
        hypotheses.append(Hypothesis(*LONG_TAIL, nearby, LONG_TAIL_SHARE, 1))
    return hypotheses


def _typical_decay(process: Process) -> float:
    if process.shape.kernel.owner == "shared":
        return process.overall_decay
    rates = process.shape.kernel.mixture(process.layout, np.inf).rates
    return float(np.exp(np.average(np.log(rates), weights=process.weights)))


def _distinct_rates(ladder: dict[float, float], centre: float, slowest: float) -> dict[float, float]:
    """The ladder's rates with their shares. Those too slow for the window join at the slowest."""
    shares: dict[float, float] = {}
    for factor, share in ladder.items():
        rate = centre * factor
        if factor < 1 and rate < DISTINCT * slowest:
            rate = slowest
            if DISTINCT * rate > centre:
                continue
        shares[rate] = shares.get(rate, 0) + share
    return shares
