"""How often the residual test rejects true and wrong models, on simulated events over 28 days.

The simulators share no code with the package.
"""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benches.accuracy.backgrounds import DAYS, SHAPES, dated, exponential, immigrants, power_law
from pointproc import Events, Hawkes, Poisson
from pointproc.hawkes.kernels import PowerLaw

WAITS_IN_GAP = 2  # the mean gap between events, in mean waits for a child
FIRST_SEED = 10_000  # the tests use the seeds from 0
MARK_EXPONENT, MARK_RATE = 0.8, 2.3


def two_scales(wait):
    return lambda rng, n: rng.exponential(np.where(rng.random(n) < 0.5, wait / 2, 10 * wait))


@dataclass(frozen=True)
class Truth:
    """`lags` makes the law of a child's lag from a typical wait. The types excite themselves and the next."""

    branching: float = 0.5
    lags: Callable = exponential
    shape: str = "constant"
    n_types: int = 1
    n_sequences: int = 1
    has_marks: bool = False
    is_dated: bool = False

    def wait(self, n_events):
        return DAYS * self.n_sequences / n_events / WAITS_IN_GAP

    @property
    def influence(self):
        same = np.eye(self.n_types)
        return self.branching * (0.6 * same + 0.4 * np.roll(same, 1, axis=1))

    def simulate(self, seed, n_events):
        rng = np.random.default_rng(seed)
        times = immigrants(rng, SHAPES[self.shape], n_events * (1 - self.branching))
        types, sequences = rng.integers(self.n_types, size=len(times)), rng.integers(self.n_sequences, size=len(times))
        generations = []
        while len(times):
            marks = rng.exponential(1 / MARK_RATE, len(times))
            generations.append((times, types, sequences, marks))
            weights = np.exp(MARK_EXPONENT * marks) * (1 - MARK_EXPONENT / MARK_RATE) if self.has_marks else 1
            parents = np.arange(len(times)).repeat(rng.poisson(self.branching * weights, len(times)))
            times = times[parents] + self.lags(self.wait(n_events))(rng, len(parents))
            parents, times = parents[times < DAYS], times[times < DAYS]
            types, sequences = (types[parents] + (rng.random(len(times)) < 0.4)) % self.n_types, sequences[parents]
        times, types, sequences, marks = map(np.concatenate, zip(*generations, strict=True))
        columns = {"types": types, "type_labels": range(self.n_types), "marks": marks if self.has_marks else None}
        columns |= {"sequences": sequences, "sequence_labels": range(self.n_sequences), "resolution": 0}
        return dated(times, **columns) if self.is_dated else Events(times, window=(0, DAYS), **columns)

    def model(self, n_events):
        """The truth itself, if its kernel is the exponential and its background constant."""
        rates = np.full(self.n_types, n_events * (1 - self.branching) / DAYS / self.n_types / self.n_sequences)
        if not self.has_marks:
            return Hawkes.from_params(rates, self.influence, 1 / self.wait(n_events))
        influence = self.influence * (1 - MARK_EXPONENT / MARK_RATE)
        return Hawkes.from_params(rates, influence, 1 / self.wait(n_events), marks="exp", mark_exponent=MARK_EXPONENT)


def fitted(**options):
    def test(truth, events, n_events):
        return Hawkes(**{"marks": "exp" if truth.has_marks else None, "n_jobs": 1} | options).fit(events).residuals()

    return test


def given(truth, events, n_events):
    return truth.model(n_events).residuals(events)


def held_out(truth, events, n_events):
    model = Hawkes(marks="exp" if truth.has_marks else None, method="exact").fit(events.between(end=DAYS / 2))
    return model.residuals(events.between(start=DAYS / 2))


def poisson(truth, events, n_events):
    return Poisson().fit(events).residuals(events)


EXACT, DEFAULT = fitted(method="exact"), fitted()
LAYOUTS = {
    "one type": {},
    "3 types": {"n_types": 3},
    "marks": {"has_marks": True},
    "20 sequences": {"n_sequences": 20},
    "3 types, marks, 20 sequences": {"n_types": 3, "has_marks": True, "n_sequences": 20},
}
LONG_TAIL = Truth(0.7, lambda wait: power_law(wait / 2, 1.5))

# By name: the truth, and how it is tested.
RIGHT = {
    f"{layout}, {way}": (Truth(**options), test)
    for layout, options in LAYOUTS.items()
    for way, test in {"exact": EXACT, "default": DEFAULT, "given": given, "held out": held_out}.items()
} | {
    "no excitation, exact": (Truth(0.0), EXACT),
    "no excitation, default": (Truth(0.0), DEFAULT),
    "no excitation, Poisson": (Truth(0.0, n_types=3), poisson),
    "branching 0.9, exact": (Truth(0.9), EXACT),
    "branching 0.9, given": (Truth(0.9), given),
    "200 sequences, exact": (Truth(n_sequences=200), EXACT),
    "200 sequences, default": (Truth(n_sequences=200), DEFAULT),
    "a level for each of 50 sequences": (Truth(n_sequences=50), fitted(method="exact", baseline="per_sequence")),
    "20 types, exact": (Truth(n_types=20), EXACT),
    "20 types, default": (Truth(n_types=20), DEFAULT),
    "power law, fitted as one": (LONG_TAIL, fitted(method="exact", kernel=PowerLaw())),
    "power law, default": (LONG_TAIL, DEFAULT),
    "two time scales, default": (Truth(0.6, two_scales), DEFAULT),
    **{
        f"{shape}, default": (Truth(0.4, shape=shape, is_dated=True), DEFAULT)
        for shape in ("daily rhythm", "office hours", "level shift", "daily x weekly x trend", "hump")
    },
}
FAULTS = {
    "power law": LONG_TAIL,
    "two time scales": Truth(0.6, two_scales),
    "rhythm": Truth(0.4, shape="daily rhythm"),
    "level shift": Truth(0.3, shape="level shift"),
    "delayed kernel": Truth(lags=lambda wait: lambda rng, n: rng.gamma(3, wait / 3, n)),
}
WRONG = {
    f"{fault}, {layout}": (replace(truth, **options), EXACT)
    for fault, truth in FAULTS.items()
    for layout, options in LAYOUTS.items()
} | {
    **{shape: (Truth(0.4, shape=shape), EXACT) for shape in ("hump", "ramp from 0", "two rush hours", "short outages")},
    "fixed delay": (Truth(lags=lambda wait: lambda rng, n: rng.uniform(wait, 2 * wait, n)), EXACT),
    "marks ignored": (Truth(has_marks=True), fitted(method="exact", marks=None)),
    "excitation, Poisson": (Truth(0.3), poisson),
    "trend, Poisson": (Truth(0.0, shape="trend"), poisson),
}


def verdicts(truth, test, n_events, seeds):
    """The residuals for each seed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a wrong model is not identified
        return [test(truth, truth.simulate(seed, n_events), n_events) for seed in seeds]


def share_rejected(found):
    return np.mean([residuals.rejected for residuals in found])


def _fresh(seeds):
    return range(FIRST_SEED, FIRST_SEED + seeds)


def right_row(name, seeds, sizes=(300, 3000)):
    shares = [share_rejected(verdicts(*RIGHT[name], n_events, _fresh(seeds))) for n_events in sizes]
    return f"| {name} | {' | '.join(f'{share:.3f}' for share in shares)} |"


def wrong_row(name, seeds, n_events=1000):
    found = verdicts(*WRONG[name], n_events, _fresh(seeds))
    faults = Counter(residuals.findings[0].fault for residuals in found if residuals.rejected)
    named = ", ".join(f"{fault} {count / faults.total():.0%}" for fault, count in faults.most_common(2))
    ratios = [residuals.branching_ratio for residuals in found if residuals.branching_ratio]
    move = "{:.2f} to {:.2f}".format(*np.median(ratios, axis=0)) if ratios else ""
    by_gaps = np.mean([residuals.ks_pvalue < 0.01 for residuals in found])
    return f"| {name} | {share_rejected(found):.2f} | {by_gaps:.2f} | {named} | {move} | {WRONG[name][0].branching} |"


def main(seeds: int) -> None:
    print("| True model: share rejected at 1% | 300 events | 3,000 |\n|---|---|---|")
    for name in RIGHT:
        print(right_row(name, seeds), flush=True)
    print("\n| Wrong model, 1,000 events | Rejected | By KS alone | Named first | Ratio, as fitted and told | True |")
    print("|---|---|---|---|---|---|")
    for name in WRONG:
        print(wrong_row(name, seeds), flush=True)
