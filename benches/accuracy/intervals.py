"""How often a Hawkes model's intervals and forecasts hold the truth, on simulated events; and a check against MCMC."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc import Events, Hawkes
from pointproc.base.estimator import ConvergenceWarning
from pointproc.hawkes import GutenbergRichter
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

DECAY = 2.0  # in a time in which one event comes on average
MAGNITUDES = GutenbergRichter(b=1, minimum=0, maximum=3)
MARK_EXPONENT = 1.0
FEWEST_EVENTS = 10  # a sample with fewer is drawn again
WEAK = 0.1  # a branching ratio at which only the intervals are scored
FIRST_SEED = 10_000  # the tests use the seeds from 0
Z = 1.96
HORIZONS = ["a tenth of the window", "the whole window"]
COLUMNS = ["spectral_radius", "influence", "baseline", "decay", "mark_exponent", *HORIZONS]

Score = tuple[float, float]  # coverage and width

CHAINS = 100
MCMC_STEPS = 3000


@dataclass(frozen=True)
class Case:
    """Each type excites itself and the next."""

    n_events: int
    branching: float
    n_types: int = 1
    has_marks: bool = False

    @property
    def cells(self) -> list[object]:
        return [self.n_types, "yes" if self.has_marks else "no", self.n_events, self.branching]

    @cached_property
    def truth(self) -> Hawkes:
        baseline, same = np.full(self.n_types, (1 - self.branching) / self.n_types), np.eye(self.n_types)
        shares = 0.6 * same + 0.4 * np.roll(same, 1, axis=1)
        if not self.has_marks:
            return Hawkes.from_params(baseline, self.branching * shares, DECAY)
        marks = {"marks": "exp", "mark_exponent": MARK_EXPONENT, "mark_law": MAGNITUDES}
        mean_weight = Hawkes.from_params(baseline, shares, DECAY, **marks).spectral_radius_
        return Hawkes.from_params(baseline, self.branching * shares / mean_weight, DECAY, **marks)

    def simulate(self, seed: int) -> Events:
        """In a window that holds `n_events` in the long run."""
        rng = np.random.default_rng([seed, self.n_events, round(100 * self.branching)])
        while len(events := self.truth.simulate(self.n_events, seed=rng)) < FEWEST_EVENTS:
            pass
        return events

    def fit(self, events: Events, method: str = "auto") -> Hawkes:
        options = {"marks": "exp", "mark_reference": 0.0} if self.has_marks else {}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return Hawkes(method=method, n_jobs=1, **options).fit(events)


SIZES = [(30, 0.5), (30, 0.8), *((n, branching) for n in (100, 1000) for branching in (WEAK, 0.5, 0.8, 0.95))]
CASES = [Case(*size, n_types, has_marks) for n_types in (1, 3) for has_marks in (False, True) for size in SIZES]
CASES += [Case(n, 0.5, 20, has_marks) for has_marks in (False, True) for n in (100, 1000)]


def _score(value: Floats, lower: Floats, upper: Floats) -> Score:
    widths = np.ravel(np.subtract(upper, lower))
    return float(np.mean((lower <= value) & (value <= upper))), float(np.median(np.nan_to_num(widths, nan=np.inf)))


def interval_scores(case: Case, model: Hawkes, is_plain: bool) -> dict[str, Score]:
    """Of 95% intervals. A plain one is the estimate and 1.96 standard errors; where it has none, it is a miss.

    Of the influence, only the pairs that have some are scored.
    """
    scores, errors = {}, model.standard_errors().to_dict() if is_plain else {}
    for name in ["spectral_radius", "influence", "baseline", "decay", *["mark_exponent"] * case.has_marks]:
        if is_plain and name not in errors:
            continue
        estimate, value = getattr(model, f"{name}_"), np.ravel(getattr(case.truth, f"{name}_"))
        ends = (estimate - Z * errors[name], estimate + Z * errors[name]) if is_plain else model.interval(name)
        scores[name] = _score(value[value > 0], *(np.ravel(end)[value > 0] for end in ends))
    return scores


def forecast_scores(case: Case, model: Hawkes, events: Events, seed: int, is_plain: bool) -> dict[str, Score]:
    """Of 90% forecasts of the total count. A plain one takes the estimates as the truth.

    The coverage is the true model's chance of the interval, and the width is in the widths of that model's own.
    """

    def totals(each: Hawkes, n_samples: int, stream: int) -> Floats:
        edges, rng = case.n_events * np.array([1, 1.1, 2]), np.random.default_rng([seed, stream])
        forecast = each.forecast(events, edges, rng, n_samples=n_samples, uncertainty=not is_plain)
        return forecast.by_bin().samples[..., 0].cumsum(axis=1).T

    try:
        ends = np.quantile(totals(model, 400, 0), [0.05, 0.95], axis=1, method="inverted_cdf").T
    except InputError:  # it explodes past the limit of a simulation, which counts as a miss
        return dict.fromkeys(HORIZONS, (0.0, np.inf))
    scores = {}
    for name, outcomes, (lower, upper) in zip(HORIZONS, totals(case.truth, 200, 1), ends, strict=True):
        coverage, width = _score(outcomes, lower, upper)
        scores[name] = coverage, width / max(np.ptp(np.quantile(outcomes, [0.05, 0.95])), 1)
    return scores


def scores_of(case: Case, seeds: Iterable[int], is_plain: bool = False, forecasts: bool = True) -> dict[str, Score]:
    """By name: the mean coverage and the median width, for the default or for plain maximum likelihood."""
    found = []
    for seed in seeds:
        model = case.fit(events := case.simulate(seed), "exact" if is_plain else "auto")
        found.append(interval_scores(case, model, is_plain))
        found[-1] |= forecast_scores(case, model, events, seed, is_plain) if forecasts else {}
    columns = {name: np.array([scores[name] for scores in found]) for name in found[0]}
    return {name: (float(column[:, 0].mean()), float(np.median(column[:, 1]))) for name, column in columns.items()}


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


def row(case: Case, seeds: Iterable[int], is_plain: bool = False) -> list[object]:
    scores = scores_of(case, seeds, is_plain, forecasts=case.branching > WEAK)
    return case.cells + ["{:.2f} ({:.2f})".format(*scores[name]) if name in scores else "" for name in COLUMNS]


def main(seeds: int) -> None:
    """Print the tables, from this many samples of each case."""
    for method, is_plain in ("The default", False), ("Plain maximum likelihood", True):
        _print_table(
            f"{method}: coverage (median width) of 95% intervals and of 90% forecasts",
            ["types", "marks", "events", "branching", *COLUMNS],
            (row(case, range(FIRST_SEED, FIRST_SEED + seeds), is_plain) for case in CASES),
        )
    gaps = {name: mcmc_gaps(events) for name, events in MCMC_CASES.items()}
    _print_table(
        "Ends of 95% intervals against MCMC, as shares of its width",
        ["Case", "Mean gap", "Largest gap"],
        ([name, f"{gap.mean():.3f}", f"{gap.max():.3f}"] for name, gap in gaps.items()),
    )
