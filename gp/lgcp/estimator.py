"""The log-Gaussian Cox process."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy, deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pointproc.base.arrivals import Arrivals
from pointproc.base.distributions import CountLaw, Mixture, PoissonLognormal
from pointproc.events import Events, as_events, binning
from pointproc.events.clock import Clock
from pointproc.events.gaps import Gaps, Unobserved
from pointproc.events.moments import Times
from pointproc.gp import saving
from pointproc.gp.kernels import Coregional, Kernel, Matern
from pointproc.gp.kernels.base import KernelLike, as_kernel
from pointproc.gp.lgcp import report
from pointproc.gp.lgcp.ceiling import Ceiling
from pointproc.gp.lgcp.intensity import Intensity
from pointproc.gp.lgcp.table import CountTable
from pointproc.gp.posterior import constant_mean
from pointproc.poisson.rate_model import RateModel, middles
from pointproc.poisson.training import Training
from pointproc.utils import checks, codec
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.codec import State
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALIKE = 0.2  # the `v_spread` of sequences, whose loadings differ by about this share
_CELLS_OUTSIDE = 1000  # outside the bins come this many cells of a bin's width, or as many as the bins; then wider ones
_ARRIVAL_POINTS = 1000  # for arrivals, up to four points a cell bring the grid of the intensity near to this many


class LGCP(RateModel):
    """A Poisson process whose log intensity is a Gaussian process, fitted to binned counts.

    Where the data leave the level, the kernel's variance or its length scale in doubt, answers are averaged over them.

    Parameters
    ----------
    kernel : Kernel, optional
        A kernel on the time since the first bin's start. By default `Matern()`, which takes time linear in the bins;
        with several tasks, times `Coregional`.
    bins : int, array of times or "auto"
        A number of equal bins, or their edges. By default it follows the number of events and the kernel's cost.
    tasks : "auto", "types" or "sequences"
        What the kernel's tasks are. With "types", all sequences are repeats of one process. With "sequences", each
        has an intensity of its own. "auto" is "sequences" if the kernel compares tasks and there is one type.
    mean : float or "auto"
        A constant log rate, or "auto" for the one under which each type's expected rate far from the data is its
        average rate.
    optimize : bool
        Learn the kernel's hyperparameters, from the values given as one start. Otherwise they and the level count as
        known, and nothing is averaged.
    max_iter : int
        The most steps of the search for the greatest evidence.
    method : "auto", "laplace" or "variational"
        With "auto" it is Laplace's, unless the mean is "auto" too and that fit expects clearly more events in the
        data than there are, as it does after bursts among long runs of zeros. An average is variational.
    ceiling : float, None or "auto"
        A rate at which the posterior's upper tail is cut off, so that doubt alone raises no forecast above it. With
        "auto" and `optimize`, ten times the highest rate in any bin, or ten times the median where that is higher.

    Examples
    --------
    >>> from pointproc.poisson import simulate_intensity
    >>> events = simulate_intensity(lambda t: 100 - 8 * t, bound=100, end=10, seed=0)
    >>> lower, upper = LGCP().fit(events).band([2.5, 7.5])
    >>> ((lower < [80, 40]) & ([80, 40] < upper)).tolist()
    [True, True]

    References
    ----------
    Moller, Syversveen and Waagepetersen (1998), Log Gaussian Cox Processes, Scandinavian Journal of Statistics 25.
    Rue, Martino and Chopin (2009), Approximate Bayesian Inference for Latent Gaussian Models by Using Integrated
    Nested Laplace Approximations, Journal of the Royal Statistical Society B 71.
    """

    _intensity: Intensity

    _remedies: ClassVar[dict[str, str]] = {
        "clustering": "Try more bins if bursts are shorter than one, or Hawkes if events trigger one another."
    }

    def __init__(
        self,
        kernel: KernelLike = None,
        bins: int | Times = "auto",
        tasks: str = "auto",
        mean: float | str = "auto",
        optimize: bool = True,
        max_iter: int = 500,
        method: str = "auto",
        ceiling: float | str | None = "auto",
    ) -> None:
        self.kernel = kernel
        self.bins = bins
        self.tasks = tasks
        self.mean = mean
        self.optimize = optimize
        self.max_iter = max_iter
        self.method = method
        self.ceiling = ceiling

    def fit(self, events: Events | Times, unobserved: Unobserved = None) -> Self:
        """Fit to `Events` or bare times.

        `unobserved` is a list of (start, end) that were not watched, or a dict of such lists by sequence. Events in
        them are ignored, and so is the absence of events.
        """
        events = as_events(events)
        kernel = None if self.kernel is None else as_kernel(self.kernel)
        by_sequence = checks.one_of("tasks", self.tasks, ("auto", "types", "sequences")) == "sequences"
        if self.tasks == "auto":
            by_sequence = kernel is not None and kernel.needs_tasks and events.n_types == 1
        if by_sequence and events.n_types > 1:
            raise InputError(f'tasks="sequences" needs events of one type, but these have {events.n_types}.')
        bins = self.bins
        if isinstance(bins, str):
            checks.one_of("bins", bins, ["auto"])
            bins = _default_bins(kernel, len(events), events.n_sequences if by_sequence else events.n_types)
        counted, edges = binning.cut(events, bins)
        gaps = Gaps.read(unobserved, events.sequence_labels, events.clock)
        self._intensity = self._learn(CountTable.of_events(counted, edges, gaps, by_sequence))
        self._training = Training.of_events(events, edges, gaps, spreads=np.ndim(bins) == 0)
        self._training = self._training.tested(self.residuals(counted))
        return self

    def fit_counts(self, counts: Column, edges: Times, tasks: Column = None) -> Self:
        """Fit to counts in the bins between `edges`: one row, or a row for each of the sequences labelled `tasks`.

        NaN or a mask marks a bin that was not observed. The keys of a dict of rows, and the index of a pandas frame,
        are the rows' labels. The options `bins` and `tasks` play no part.
        """
        clock = Clock.for_times(edges)
        table = CountTable.of_counts(counts, checks.increasing("edges", clock.to_numbers(edges, "edges")), tasks)
        self._intensity = self._learn(table)
        total, (start, end) = int(table.counts.sum()), table.edges[[0, -1]].tolist()
        data = f"{total:,} events, given as counts; window {clock.show(start)} to {clock.show(end)}"
        self._training = Training.without_events(
            table.edges, 1, clock, spreads=False, data=data, events=total, window=[start, end]
        )
        return self

    def _learn(self, table: CountTable) -> Intensity:
        kernel = _default_kernel(table) if self.kernel is None else as_kernel(self.kernel)
        mean = constant_mean(self.mean)
        self._check_ceiling()
        if mean is None:
            table = table.levelled()
        intensity = Intensity.under(table, table.posterior(kernel, mean, self.method, self.optimize, self.max_iter))
        if self.optimize:
            intensity = intensity.averaged(mean, self.method)
        return replace(intensity, ceiling=self._ceiling(table))

    def _check_ceiling(self) -> None:
        if self.ceiling is None or isinstance(self.ceiling, str):
            checks.one_of("ceiling", self.ceiling, ("auto", None))
        elif checks.positive("ceiling", self.ceiling).ndim:
            raise InputError(f"ceiling must be one rate, but has shape {np.shape(self.ceiling)}.")

    def _ceiling(self, table: CountTable) -> Ceiling | None:
        if isinstance(self.ceiling, str):
            return Ceiling.default(table) if self.optimize else None
        return None if self.ceiling is None else Ceiling(float(self.ceiling))

    def _fitted(self) -> Intensity:
        self._trained()
        return self._intensity

    @property
    def kernel_(self) -> Kernel:
        """A copy of the kernel of greatest evidence, to which the attributes down to `at_bound_` belong."""
        return deepcopy(self._fitted().best.kernel)

    @property
    def mean_(self) -> float:
        """The constant log rate."""
        return self._fitted().best.mean

    @property
    def method_(self) -> str:
        """The approximation that was used."""
        return self._fitted().best.method

    @property
    def log_evidence_(self) -> float:
        """The approximate log marginal likelihood of the counts."""
        return self._fitted().best.log_evidence

    @property
    def converged_(self) -> bool:
        return self._fitted().best.converged

    @property
    def at_bound_(self) -> list[str]:
        """The hyperparameters that ended on a bound."""
        return list(self._fitted().best.at_bound)

    @property
    def notes_(self) -> list[str]:
        return super().notes_ + report.notes(self._intensity)

    @property
    def tasks_(self) -> list[Hashable]:
        """The labels of the tasks."""
        return list(self._fitted().table.tasks)

    @property
    def counts_(self) -> Floats:
        """The events, [task, bin]."""
        return read_only(self._fitted().table.counts)

    @property
    def exposure_(self) -> Floats:
        """The time watched, [task, bin]."""
        return read_only(self._fitted().table.exposure)

    def _asked(self, times: Times, task: Hashable) -> tuple[Floats, list[Hashable], tuple[int, ...]]:
        """The times as a flat array, the tasks, and the shape of an answer, whose last axis is for several tasks."""
        numbers = self._numbers(times)
        tasks = self.tasks_ if task is None else self._intensity.table.spelled([task])
        return numbers.ravel(), tasks, numbers.shape if len(tasks) == 1 else (*numbers.shape, len(tasks))

    def intensity(self, times: Times, task: Hashable = None) -> Floats:
        """The expected intensity at each time. With several tasks and none named, a column for each of `tasks_`."""
        numbers, tasks, shape = self._asked(times, task)
        return self._intensity.expected(numbers, tasks).T.reshape(shape)

    def log_intensity(self, times: Times, task: Hashable = None) -> tuple[Floats, Floats]:
        """The posterior mean and variance of the log intensity, shaped as `intensity` is."""
        numbers, tasks, shape = self._asked(times, task)
        mean, variance = self._intensity.log_moments(numbers, tasks)
        return mean.T.reshape(shape), variance.T.reshape(shape)

    def band(self, times: Times, level: float = 0.9, task: Hashable = None) -> tuple[Floats, Floats]:
        """Lower and upper intensities that hold the true one with this probability, at each time."""
        numbers, tasks, shape = self._asked(times, task)
        lower, upper = self._intensity.band(numbers, tasks, level)
        return lower.T.reshape(shape), upper.T.reshape(shape)

    def counts(self, edges: Times, task: Hashable = None, seed: Seed = 0, n_samples: int = 4000) -> CountLaw:
        """The distribution of the count in each interval between `edges`.

        It has `mean`, `variance`, `log_pmf`, `cdf`, `quantile` and `interval`. If no interval spans several bins they
        are exact; otherwise all but the mean rest on `n_samples` draws of the intensity.
        """
        edges, table = checks.increasing("edges", self._numbers(edges, "edges")), self._intensity.table
        task = table.one_task(task)
        if len(self._cells(edges)) == len(edges):
            means, variances = self._intensity.normals(middles(edges), [task])
            each = PoissonLognormal.of(means[0] + np.log(np.diff(edges))[:, None], variances[0])
            return Mixture.of(each, self._intensity.weights)
        row = 0 if table.by_sequence else table.row(task)
        draws = self._integral_draws(edges, task, checks.count("n_samples", n_samples), np.random.default_rng(seed))
        return Mixture.of_draws(draws[:, row], self._integrals(edges, task)[row])

    def simulate(self, end: Times, n_sequences: int = 1, seed: Seed = None, task: Hashable = None) -> Events:
        """Events on the model's clock, from the start of the first bin to `end` (a time, or a duration), by thinning.

        Each sequence has its own draw of the intensity from the posterior. Where the tasks are sequences, `task`
        names the one to repeat. A single repeat has that label; several are numbered, so pass `task` to `residuals`.
        """
        return self._simulate(end, n_sequences, seed, task)

    def next_arrival(self, after: Times, task: Hashable = None, **options: Any) -> float:
        """The expected time of the first event after a time. `options` are those of `arrival_times`."""
        after = self._one_time(after, "after")
        return self._arrivals(after, after, task, **options).next(after)

    def arrival_times(
        self,
        start: Times,
        end: Times,
        task: Hashable = None,
        method: str = "exact",
        scale: float | None = None,
        n_samples: int = 1000,
        seed: Seed = 0,
    ) -> Floats:
        """Predicted event times from `start` to `end`: each is the expected next arrival after the one before.

        Waits are importance-sampled under the expected intensity, from an exponential with mean `scale`, which by
        default follows the intensity. `method="midpoint"` replaces the integral of the intensity by the midpoint
        rule; with `scale=2` that is the thesis' method. `clock_.to_datetimes` turns the numbers into date-times.
        """
        start, end = checks.increasing("(start, end)", [self._one_time(start, "start"), self._one_time(end, "end")])
        return self._arrivals(start, end, task, method, scale, n_samples, seed).until(start, end)

    def _arrivals(
        self,
        start: float,
        end: float,
        task: Hashable,
        method: str = "exact",
        scale: float | None = None,
        n_samples: int = 1000,
        seed: Seed = 0,
    ) -> Arrivals:
        # The wait for the last arrival may reach well beyond `end`.
        table = self._intensity.table
        cells = self._cells(np.array([start, max(end, table.edges[-1]) + 2 * table.span]))
        points_a_cell = int(np.clip(_ARRIVAL_POINTS // len(cells), 1, 4))
        steps = np.linspace(0, len(cells) - 1, (len(cells) - 1) * points_a_cell + 1)
        grid = np.interp(steps, np.arange(len(cells)), cells)
        return Arrivals(grid, self.intensity(grid, table.one_task(task)), method, scale, n_samples, seed)

    def _count_fitted(self) -> float:
        """Smoothing leaves far fewer than the bins: as a rule, no more than the root of the events."""
        n_cells = (len(self.edges_) - 1) * len(self.type_labels_)
        return float(min(n_cells, np.sqrt(self._training.described.get("events", 0))))

    def _cells(self, edges: Floats) -> Floats:
        bins = self._intensity.table.edges
        n_fine = max(_CELLS_OUTSIDE, len(bins))
        earlier = _outwards(bins[0], bins[0] - bins[1], edges[-1], edges[0], n_fine)
        later = _outwards(bins[-1], bins[-1] - bins[-2], edges[0], edges[-1], n_fine)
        return binning.merge(edges, np.r_[earlier[::-1], bins, later])

    def _rates(self, times: Floats, sequences: list[Hashable]) -> Floats:
        table = self._intensity.table
        if not table.by_sequence:
            return self._intensity.expected(times, table.tasks)[None]
        has_one_rate = len(sequences) == 1 or len(table.tasks) == 1
        tasks = [table.one_task(sequences[0])] if has_one_rate else table.spelled(sequences)
        return self._intensity.expected(times, tasks)[:, None]

    def _draws(self, times: Floats, sequence: Hashable, size: int, rng: np.random.Generator) -> Floats:
        table = self._intensity.table
        tasks = [table.one_task(sequence)] if table.by_sequence else table.tasks
        return self._intensity.draws(times, tasks, size, rng)

    def _simulated_rates(
        self, cells: Floats, sequence: Hashable, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        rates = self._draws(cells, sequence, size, rng)
        return rates[..., :-1], rates[..., 1:]

    def _given(self, history: Events) -> Self:
        """The same hyperparameters, with `history` as what is known of its sequence."""
        if not (history.ends > history.starts).any():
            return self
        reach = np.array([min(self.edges_[0], history.starts.min()), max(self.edges_[-1], history.ends.max())])
        table = self._intensity.table.with_history(history, self._cells(reach), self._training.gaps)
        informed = copy(self)
        informed._intensity = self._intensity.given(table)
        return informed

    def summary(self) -> str:
        """The fit in a few lines."""
        lines = report.lines(self._fitted(), self.clock_) + report.notes(self._intensity)
        return self._training.summary("Log-Gaussian Cox process", lines)

    def to_dict(self) -> dict[str, Any]:
        """The fit as JSON values, with the intensity and its 90% band as [bin, task]."""
        return {"model": "lgcp", **self._trained().to_dict(), **report.values(self._intensity)}

    def plot(self, task: Hashable = None, level: float = 0.9, end: Times = None, ax: Axes | None = None) -> Axes:
        """Draw the intensity with its credible band over the observed rates, on to `end` if that is given.

        Without `task`, the first ten tasks are drawn.
        """
        table = self._fitted().table
        tasks = table.tasks[: report.TASKS_SHOWN] if task is None else table.spelled([task])
        last = float(table.edges[-1]) if end is None else self._one_time(end, "end")
        return report.plot(self._intensity, self.clock_, tasks, level, last, ax)

    def to_gpy(self) -> Any:
        """A `GPy.core.GP` of the log intensity under `kernel_`, over the time since `edges_[0]`.

        It has no average and no ceiling. Needs the extra `gpy`.
        """
        from pointproc.gp.to_gpy import to_gpy

        best = self._fitted().best
        _, counts, exposure = self._intensity.table.observations(best.kernel)
        return to_gpy(best, counts, exposure)

    def _state(self) -> dict[str, State]:
        training, options = self._trained().state(), self.get_params(deep=False)
        if np.ndim(self.bins):
            options["bins"] = self.edges_
        return training | {"options": codec.encode(options), "intensity": self._intensity.state()}

    @classmethod
    def _migrate(cls, state: dict[str, State], version: int) -> dict[str, State]:
        """Version 1 took the hyperparameters and the level as known, and had no ceiling."""
        if version > 1:
            return state
        options = saving.from_version_1(state["options"])
        intensity = {
            "table": {"part": "gp.CountTable"} | saving.from_version_1(state["table"]),
            "best": saving.posterior_from_version_1(state["posterior"]),
            "components": [],
            "weights": [1.0],
            "level_is_estimated": False,
            "ceiling": None,
        }
        return state | {"options": options, "intensity": intensity, "spreads": state["data"]["resolution"] > 0}

    @classmethod
    def _from_state(cls, state: dict[str, State]) -> Self:
        model = cls(**codec.decode(state["options"]))
        model._intensity, model._training = Intensity.from_state(state["intensity"]), Training.from_state(state)
        return model


def _default_kernel(table: CountTable) -> Kernel:
    time = Matern(lengthscale=table.span / 10)
    if len(table.tasks) == 1:
        return time
    return time * Coregional(v_spread=ALIKE if table.by_sequence else None)


def _default_bins(kernel: Kernel | None, n_events: int, n_tasks: int) -> int:
    """As many as the solver for this kernel fits in about a second."""
    by_task = n_tasks > 1 if kernel is None else kernel.needs_tasks
    if not by_task:
        is_linear_in_bins = kernel is None or isinstance(kernel, Matern)
        return int(np.clip(n_events, 200, 20_000 if is_linear_in_bins else 500))
    if kernel is None:
        return int(max((1e7 / n_tasks) ** (1 / 3), 20))  # each task costs the cube of its bins
    return int(np.clip(1000 // n_tasks, 20, 100))


def _outwards(edge: float, width: float, near: float, far: float, n_fine: int) -> Floats:
    """The edges of cells beyond the outermost bin, from the time `near` to `far`. `width` is negative for the past.

    The first `n_fine` carry the bin's width on, so that they do not depend on how far `far` is.
    """
    first, last = max(np.floor((near - edge) / width), 1), (far - edge) / width
    if last <= first:
        return np.zeros(0)
    fine = np.arange(first, min(last, first + n_fine), dtype=float)
    coarse_step = max(np.ceil((last - first - n_fine) / _CELLS_OUTSIDE), 1)
    coarse = np.arange(min(first + n_fine, last), last, coarse_step, dtype=float)
    return np.asarray(edge + width * np.r_[fine, coarse])
