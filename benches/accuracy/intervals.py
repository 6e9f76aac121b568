"""How often a Hawkes model's intervals and forecasts hold the truth, on simulated events; and a check against MCMC."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pointproc import Events, Hawkes
from pointproc.base.estimator import ConvergenceWarning
from pointproc.hawkes import GutenbergRichter
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

DECAY = 2.0  # in a time in which one event comes on average
MAGNITUDES = GutenbergRichter(b=1, minimum=0, maximum=3)
MARK_EXPONENT = 1.0
SHARES = {1: [[1.0]], 3: [[0.6, 0.4, 0], [0, 0.6, 0.4], [0.4, 0, 0.6]]}  # of the branching ratio, by pair
FEWEST_EVENTS = 10  # a sample with fewer is drawn again

CHAINS = 100
MCMC_STEPS = 3000


@dataclass(frozen=True)
class Case:
    n_events: int
    branching: float
    n_types: int = 1
    has_marks: bool = False

    @property
    def cells(self) -> list[object]:
        return [self.n_types, "yes" if self.has_marks else "no", self.n_events, self.branching]

    @property
    def truth(self) -> Hawkes:
        baseline = np.full(self.n_types, (1 - self.branching) / self.n_types)
        shares = np.array(SHARES[self.n_types])
        if not self.has_marks:
            return Hawkes.from_params(baseline, self.branching * shares, DECAY)
        marks = {"marks": "exp", "mark_exponent": MARK_EXPONENT, "mark_law": MAGNITUDES}
        mean_weight = Hawkes.from_params(baseline, shares, DECAY, **marks).spectral_radius_
        return Hawkes.from_params(baseline, self.branching * shares / mean_weight, DECAY, **marks)

    def fits(self, seeds: int, method: str = "auto") -> Iterator[tuple[Events, Hawkes]]:
        """Events in a window that holds `n_events` in the long run, and their fit."""
        truth, options = self.truth, {"marks": "exp", "mark_reference": 0.0} if self.has_marks else {}
        for seed in range(seeds):
            rng = np.random.default_rng([seed, self.n_events, round(100 * self.branching)])
            events = truth.simulate(self.n_events, seed=rng)
            while len(events) < FEWEST_EVENTS:
                events = truth.simulate(self.n_events, seed=rng)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                yield events, Hawkes(method=method, n_jobs=1, **options).fit(events)


def interval_scores(case: Case, seeds: int, method: str = "auto") -> dict[str, tuple[float, float]]:
    """By name: the share of 95% intervals that hold the truth, and their median width."""
    truth, names = case.truth, ["spectral_radius", "influence", "baseline", "decay"]
    ends = {name: [] for name in names}
    for _, model in case.fits(seeds, method):
        for name in names:
            ends[name].append(model.interval(name, 0.95))
    scores = {}
    for name in names:
        lower, upper = np.array(ends[name]).swapaxes(0, 1)
        value = getattr(truth, f"{name}_")
        scores[name] = float(np.mean((lower <= value) & (value <= upper))), float(np.median(upper - lower))
    return scores


def forecast_scores(case: Case, seeds: int, uncertainty: bool = True, method: str = "auto") -> Floats:
    """[a tenth of the window or all of it, (coverage, width)] of 90% forecasts of the total count.

    The width is the median, in the widths of the true model's own interval.
    """
    truth, edges = case.truth, case.n_events * np.array([1, 1.1, 2])
    covered, widths = [], []
    for seed, (events, model) in enumerate(case.fits(seeds, method)):
        try:
            forecast = model.forecast(events, edges, seed=seed, n_samples=400, uncertainty=uncertainty)
        except InputError:  # it explodes past the limit of a simulation, which counts as a miss
            covered.append([0.0, 0.0])
            widths.append([np.inf, np.inf])
            continue
        outcomes = (
            truth.forecast(events, edges, seed=seeds + seed, n_samples=200).by_bin().samples[..., 0].cumsum(axis=1)
        )
        counts = forecast.by_bin().samples[..., 0].cumsum(axis=1)
        lower, upper = np.quantile(counts, [0.05, 0.95], axis=0, method="inverted_cdf")
        covered.append(((lower <= outcomes) & (outcomes <= upper)).mean(axis=0))
        widths.append((upper - lower) / np.maximum(np.ptp(np.quantile(outcomes, [0.05, 0.95], axis=0), axis=0), 1))
    return np.column_stack([np.mean(covered, axis=0), np.median(widths, axis=0)])


def _log_likelihoods(events: Events, points: Floats, has_marks: bool) -> Floats:
    """For each row [baseline, influence, log decay, mark exponent], by the plain recursion."""
    n, end = events.n_types, events.ends[0]
    baseline, influence = points[:, :n], points[:, n : n + n * n].reshape(-1, n, n)
    decay = np.exp(points[:, n + n * n])
    weights = np.exp(np.outer(events.marks, points[:, -1])) if has_marks else np.ones((len(events), 1))
    falls = np.exp(-np.outer(np.diff(events.times, prepend=0), decay))
    jumps = weights[:, :, None] * (decay[:, None, None] * influence).swapaxes(0, 1)[events.type_codes]
    excitation, at_events = np.zeros(baseline.shape), np.empty(falls.shape)
    for event, kind in enumerate(events.type_codes):
        excitation *= falls[event, :, None]
        at_events[event] = baseline[:, kind] + excitation[:, kind]
        excitation += jumps[event]
    children = (jumps.sum(axis=2) * -np.expm1(-np.outer(end - events.times, decay))).sum(axis=0) / decay
    return np.log(at_events).sum(axis=0) - end * baseline.sum(axis=1) - children


def mcmc(events: Events, model: Hawkes, n_steps: int) -> Floats:
    """[draw, parameter] by random-walk Metropolis, with flat priors on the weights, the log decay and the exponent.

    It shares no code with pointproc. The first third of each chain tunes the steps and is left out.
    """
    rng, has_marks = np.random.default_rng(0), events.marks is not None
    start = _point(model)
    n_weights = events.n_types * (events.n_types + 1)
    points = np.abs(start + 0.01 * rng.standard_normal((CHAINS, len(start))))
    values, kept = _log_likelihoods(events, points, has_marks), []
    for step in range(n_steps):
        if step < n_steps // 3:
            root = np.linalg.cholesky(np.cov(points.T)) * 2.4 / np.sqrt(len(start))
        proposed = points + rng.standard_normal(points.shape) @ root.T
        is_allowed = (proposed[:, :n_weights] > 0).all(axis=1) & (proposed[:, n_weights] > -np.log(events.ends[0]))
        found = _log_likelihoods(events, np.where(is_allowed[:, None], proposed, points), has_marks)
        moves = is_allowed & (found - values > -rng.standard_exponential(CHAINS))
        points, values = np.where(moves[:, None], proposed, points), np.where(moves, found, values)
        kept.append(points)
    return np.concatenate(kept[n_steps // 3 :])


def _point(model: Hawkes, side: int | None = None) -> Floats:
    """The estimates, or one side of their intervals, in the order of `mcmc`."""
    names = ["baseline", "influence", "decay", *(["mark_exponent"] if model.marks else [])]
    values = {name: getattr(model, f"{name}_") if side is None else model.interval(name)[side] for name in names}
    return np.concatenate([np.ravel(np.log(value) if name == "decay" else value) for name, value in values.items()])


MCMC_CASES = {
    "One type, 100 events": Case(100, 0.5).truth.simulate(100, seed=0),
    "One type with marks, 200 events": Case(200, 0.6, has_marks=True).truth.simulate(200, seed=0),
    "Two types, 300 events": Hawkes.from_params([0.2, 0.2], [[0.3, 0.3], [0.25, 0.35]], DECAY).simulate(300, seed=0),
}


def mcmc_gaps(events: Events, n_steps: int = MCMC_STEPS) -> Floats:
    """[end, parameter]: how far the ends of the 95% intervals lie from the chains', as shares of the chains' width."""
    model = Hawkes(method="exact", **({} if events.marks is None else {"marks": "exp", "mark_reference": 0.0}))
    model.fit(events)
    wanted = np.quantile(mcmc(events, model, n_steps), [0.025, 0.975], axis=0)
    return np.abs([_point(model, 0), _point(model, 1)] - wanted) / np.ptp(wanted, axis=0)


def _print_table(title: str, head: list[str], rows: Iterable[list[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _scored(scores: Iterable[Iterable[float]]) -> list[str]:
    return [f"{coverage:.2f} ({width:.2f})" for coverage, width in scores]


def main(seeds: int) -> None:
    """Print the tables, from this many samples of each case under the default fit."""
    kinds = [(n_types, has_marks) for n_types in SHARES for has_marks in (False, True)]
    head = ["Types", "Marks", "Events", "Branching"]
    sizes = [(30, 0.1), (30, 0.5), (30, 0.8), (100, 0.1), (100, 0.5), (100, 0.95), (1000, 0.1), (1000, 0.8)]
    cases = [Case(*size, *kind) for kind in kinds for size in sizes]
    _print_table(
        "95% intervals: coverage (median width)",
        [*head, "Spectral radius", "Influence", "Baseline", "Decay"],
        (case.cells + _scored(interval_scores(case, seeds).values()) for case in cases),
    )
    cases = [Case(n, branching, *kind) for kind in kinds for n in (100, 1000) for branching in (0.5, 0.8, 0.95)]
    _print_table(
        "90% forecasts: coverage (median width, in the true model's widths)",
        [*head, "A tenth of the window", "The whole window"],
        (case.cells + _scored(forecast_scores(case, seeds)) for case in cases),
    )
    gaps = {name: mcmc_gaps(events) for name, events in MCMC_CASES.items()}
    _print_table(
        "Ends of 95% intervals against MCMC, as shares of its width",
        ["Case", "Mean gap", "Largest gap"],
        ([name, f"{gap.mean():.3f}", f"{gap.max():.3f}"] for name, gap in gaps.items()),
    )
