"""The log-Gaussian Cox process."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import ndtri

from pointproc.base.distributions import CountLaw, Mixture, PoissonLognormal
from pointproc.base.next_event import Arrivals
from pointproc.events import Events, as_events, binning, labels
from pointproc.events.binning import NO_GAPS, Gaps
from pointproc.events.clock import Clock
from pointproc.events.labels import plain
from pointproc.gp import saving
from pointproc.gp.kernels import Coregional, Kernel, Matern
from pointproc.gp.kernels.base import as_kernel
from pointproc.gp.lgcp import report
from pointproc.gp.lgcp.table import CountTable
from pointproc.gp.posterior import Posterior, constant_mean
from pointproc.poisson.rate_model import RateModel
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS_OUTSIDE = 1000  # a longer stretch outside the fitted bins is cut into this many cells, or as many as the bins


class LGCP(RateModel):
    """A Poisson process whose log intensity is a Gaussian process, fitted to binned counts.

    Parameters
    ----------
    kernel : a kernel on the time since the first bin's start. By default `Matern()`, which takes time linear in the
        bins; with several tasks, times `Coregional()`.
    bins : a number of equal bins, or their edges. By default it follows the number of events and the kernel's cost.
    tasks : what the kernel's tasks are. With "types", all sequences are repeats of one process. With "sequences",
        each has an intensity of its own. "auto" is "sequences" if the kernel compares tasks and there is one type.
    mean : a constant log rate, or "auto" for the one under which each type's expected rate far from the data is its
        average rate.
    method : "laplace" or "variational". With "auto" it is Laplace's, unless the mean is "auto" too and that fit
        expects clearly more events in the data than there are, as it does after bursts among long runs of zeros.
    optimize : learn the kernel's hyperparameters by the evidence. The values given are then one start.
    max_iter : the most steps of that search.

    Attributes
    ----------
    kernel_, mean_, method_ : the fitted values, and the approximation used.
    edges_, tasks_ : the edges of the bins, and the labels of the tasks.
    counts_, exposure_ : [task, bin]: the events, and the time watched.
    log_evidence_ : the approximate log marginal likelihood of the counts.
    converged_, at_bound_ : whether the fit converged, and the hyperparameters that ended on a bound.
    """

    def __init__(
        self,
        kernel: Any = None,
        bins: Any = "auto",
        tasks: str = "auto",
        mean: Any = "auto",
        optimize: bool = True,
        max_iter: int = 500,
        method: str = "auto",
    ) -> None:
        self.kernel, self.bins, self.tasks, self.method = kernel, bins, tasks, method
        self.mean, self.optimize, self.max_iter = mean, optimize, max_iter

    def fit(self, events: Any, unobserved: Any = None) -> Self:
        """Fit to `Events` or bare times.

        `unobserved` is a list of (start, end) that were not watched, or a dict of such lists by sequence. Events in
        them are ignored, and so is the absence of events.
        """
        events = as_events(events)
        kernel = None if self.kernel is None else as_kernel(self.kernel)
        by_sequence = checks.one_of("tasks", self.tasks, ("auto", "types", "sequences")) == "sequences" or (
            self.tasks == "auto" and kernel is not None and kernel.needs_tasks and events.n_types == 1
        )
        if by_sequence and events.n_types > 1:
            raise InputError(f'tasks="sequences" needs events of one type, but these have {events.n_types}.')
        bins = self.bins
        if isinstance(bins, str):
            checks.one_of("bins", bins, ["auto"])
            bins = _default_bins(kernel, len(events), events.n_sequences if by_sequence else events.n_types)
        counted, edges = binning.cut(events, bins)
        gaps = Gaps.read(unobserved, events)
        self._fit(CountTable.of_events(counted, edges, gaps, by_sequence))
        self.type_labels_, self.clock_, self._gaps = events.type_labels, events.clock, gaps
        self._remember(events, counted)
        return self

    def fit_counts(self, counts: Any, edges: Any, tasks: Any = None) -> Self:
        """Fit to counts in the bins between `edges`: one row, or a row for each of the sequences labelled `tasks`.

        NaN marks a bin that was not observed. The options `bins` and `tasks` play no part.
        """
        clock = Clock.for_times(edges)
        table = CountTable.of_counts(counts, checks.increasing("edges", clock.to_numbers(edges, "edges")), tasks)
        self._fit(table)
        self.type_labels_, self.clock_, self._gaps = labels.encode("types", None, 0)[1], clock, NO_GAPS
        total, (start, end) = int(table.counts.sum()), table.edges[[0, -1]].tolist()
        data = f"{total:,} events, given as counts; window {clock.show(start)} to {clock.show(end)}"
        self._data = {"data": data, "events": total, "window": [start, end], "resolution": 0.0, "residual_test": None}
        return self

    def _fit(self, table: CountTable) -> None:
        kernel, mean = self.kernel, constant_mean(self.mean)
        if kernel is None:
            kernel = Matern(lengthscale=float(table.edges[-1] - table.edges[0]) / 10)
            kernel = kernel * Coregional() if len(table.tasks) > 1 else kernel
        table = table.levelled() if mean is None else table
        self._adopt(table, table.posterior(as_kernel(kernel), mean, self.method, self.optimize, self.max_iter))

    def _adopt(self, table: CountTable, posterior: Posterior) -> Self:
        self._table, self._posterior = table, posterior
        self.edges_, self.tasks_, self.counts_, self.exposure_ = table.edges, table.tasks, table.counts, table.exposure
        self.kernel_, self.mean_, self.log_evidence_ = posterior.kernel, posterior.mean, posterior.log_evidence
        self.converged_, self.at_bound_, self.method_ = posterior.converged, posterior.at_bound, posterior.method
        return self

    def _latent(self, times: Floats, tasks: list[Any]) -> tuple[Floats, Floats]:
        """The mean and variance of the log intensity, [task, time]."""
        new, level = self._table.inputs(times, tasks, self.kernel_)
        shape = (len(tasks) if self.kernel_.needs_tasks else 1, len(times))
        mean, variance = (values.reshape(shape) for values in self._posterior.predict(new))
        mean = mean + level
        return mean, np.broadcast_to(variance, mean.shape)

    def log_intensity(self, times: Any, task: Any = None) -> tuple[Floats, Floats]:
        """The posterior mean and variance of the log intensity, shaped as `intensity` is."""
        times = self._numbers(times)
        tasks = self.tasks_ if task is None else [plain(task)]
        shape = times.shape if len(tasks) == 1 else (*times.shape, len(tasks))
        mean, variance = self._latent(times.ravel(), tasks)
        return mean.T.reshape(shape), variance.T.reshape(shape)

    def intensity(self, times: Any, task: Any = None) -> Floats:
        """The expected intensity at each time. With several tasks and none named, a column for each of `tasks_`."""
        mean, variance = self.log_intensity(times, task)
        return np.asarray(np.exp(mean + variance / 2))

    def band(self, times: Any, level: float = 0.9, task: Any = None) -> tuple[Floats, Floats]:
        """Lower and upper intensities that hold the true one with this probability, at each time."""
        mean, variance = self.log_intensity(times, task)
        lower, upper = (np.exp(mean + ndtri(tail) * np.sqrt(variance)) for tail in checks.tails(level))
        return lower, upper

    def counts(self, edges: Any, task: Any = None, seed: Seed = 0, n_samples: int = 4000) -> CountLaw:
        """The distribution of the count in each interval between `edges`.

        It has `mean`, `variance`, `log_pmf`, `cdf`, `quantile` and `interval`. If no interval spans several bins they
        are exact; otherwise all but the mean rest on `n_samples` draws of the intensity.
        """
        edges, task = checks.increasing("edges", self._numbers(edges, "edges")), self._table.one_task(task)
        if len(self._cells(edges)) == len(edges):
            mean, variance = self._latent((edges[1:] + edges[:-1]) / 2, [task])
            return PoissonLognormal.of(mean[0] + np.log(np.diff(edges)), variance[0])
        row = 0 if self._table.by_sequence else self._table.row(task)
        draws = self._integral_draws(edges, task, checks.count("n_samples", n_samples), np.random.default_rng(seed))
        return Mixture.of_draws(draws[:, row], self._integrals(edges, task)[row])

    def simulate(self, end: Any, n_sequences: int = 1, seed: Seed = None, task: Any = None) -> Events:
        """Events on the model's clock, from the start of the first bin to `end` (a time, or a duration), by thinning.

        Each sequence has its own draw of the intensity from the posterior. Where the tasks are sequences, `task`
        names the one to repeat. A single repeat has that label; several are numbered, so pass `task` to `residuals`.
        """
        return self._simulate(end, n_sequences, seed, task, smooth=True)

    def next_arrival(self, after: Any, task: Any = None, **options: Any) -> float:
        """The expected time of the first event after a time. `options` are those of `arrival_times`."""
        after = float(self._numbers(after, "after"))
        return self._arrivals(after, after, task, **options).next(after)

    def arrival_times(
        self,
        start: Any,
        end: Any,
        task: Any = None,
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
        start, end = checks.increasing("(start, end)", [self._numbers(start, "start"), self._numbers(end, "end")])
        return self._arrivals(start, end, task, method, scale, n_samples, seed).until(start, end)

    def _arrivals(
        self,
        start: float,
        end: float,
        task: Any,
        method: str = "exact",
        scale: float | None = None,
        n_samples: int = 1000,
        seed: Seed = 0,
    ) -> Arrivals:
        cells = self._cells(np.array([start, max(end, self.edges_[-1]) + 2 * np.ptp(self.edges_)]))
        steps = np.linspace(0, len(cells) - 1, (len(cells) - 1) * int(np.clip(1000 // len(cells), 1, 4)) + 1)
        grid = np.interp(steps, np.arange(len(cells)), cells)
        return Arrivals(grid, self.intensity(grid, self._table.one_task(task)), method, scale, n_samples, seed)

    def _cells(self, edges: Floats) -> Floats:
        own, most = self.edges_, max(_CELLS_OUTSIDE, len(self.edges_))

        def outwards(edge: float, width: float, near: float, far: float) -> Floats:
            """Cells that carry the outermost bin's width on, from `near` to `far` of those widths beyond it."""
            near = max(np.floor(near), 1)
            return np.asarray(edge + width * np.arange(near, far, max(np.ceil((far - near) / most), 1), dtype=float))

        first, last = own[0] - own[1], own[-1] - own[-2]
        earlier = outwards(own[0], first, *(edges[[-1, 0]] - own[0]) / first)
        later = outwards(own[-1], last, *(edges[[0, -1]] - own[-1]) / last)
        return binning.merge(edges, np.r_[earlier[::-1], own, later])

    def _rates(self, times: Floats, sequences: list[Any]) -> Floats:
        table = self._table
        mean, variance = self._latent(
            times, [table.one_task(s) for s in sequences] if table.by_sequence else self.tasks_
        )
        return np.expand_dims(np.exp(mean + variance / 2), 1 if table.by_sequence else 0)

    def _draws(self, times: Floats, sequence: Any, size: int, rng: np.random.Generator) -> Floats:
        tasks = [self._table.one_task(sequence)] if self._table.by_sequence else self.tasks_
        deviations = self._posterior.factor.deviations(self._table.inputs(times, tasks, self.kernel_)[0], size, rng)
        return np.asarray(np.exp(self._latent(times, tasks)[0] + deviations.reshape(size, -1, len(times))))

    def _given(self, history: Events) -> Self:
        """The same hyperparameters, with `history` as what is known of its sequence."""
        if not (history.ends > history.starts).any():
            return self
        history = history.spread() if self._data["resolution"] else history
        reach = np.array([min(self.edges_[0], history.starts.min()), max(self.edges_[-1], history.ends.max())])
        table = self._table.with_history(history, self._cells(reach), self._gaps)
        return copy(self)._adopt(table, table.posterior(self.kernel_, self.mean_, self.method_, False, 1))

    def summary(self) -> str:
        """The fit in a few lines."""
        self._check_fitted("edges_")
        advice = "Try more bins if events come in bursts shorter than one, or Hawkes if events trigger one another."
        return self._summary("Log-Gaussian Cox process", report.lines(self, self._per_unit()), advice)

    def to_dict(self) -> dict[str, Any]:
        """The fit as JSON values, with the intensity and its 90% band as [bin, task]."""
        return {"model": "lgcp", **self._described(), **report.values(self)}

    def plot(self, task: Any = None, level: float = 0.9, end: Any = None, ax: Axes | None = None) -> Axes:
        """Draw the intensity with its credible band over the observed rates, on to `end` if that is given.

        Without `task`, the first ten tasks are drawn.
        """
        self._check_fitted("edges_")
        return report.plot(self, task, level, self.edges_[-1] if end is None else self._numbers(end, "end"), ax)

    def to_gpy(self) -> Any:
        """A `GPy.core.GP` of the same log intensity, over the time since `edges_[0]`. Needs the extra `gpy`."""
        from pointproc.gp.to_gpy import to_gpy

        self._check_fitted("edges_")
        return to_gpy(self._posterior, *self._table.observations(self.kernel_)[1:])

    def _state(self) -> dict[str, Any]:
        shared = super()._state()
        options = self.get_params(deep=False) | ({"bins": self.edges_} if np.ndim(self.bins) else {})
        return shared | {
            "options": saving.encode(options),
            "table": saving.encode(vars(self._table)),
            "posterior": self._posterior.state(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        table = CountTable(**saving.decode(state["table"]))
        x = table.observations(saving.decode(state["posterior"]["kernel"]))[0]
        posterior = Posterior.from_state(state["posterior"], saving.encode_inputs(x))
        return cls(**saving.decode(state["options"]))._restore(state)._adopt(table, posterior)


def _default_bins(kernel: Kernel | None, n_events: int, n_tasks: int) -> int:
    by_task = n_tasks > 1 if kernel is None else kernel.needs_tasks
    if not by_task and (kernel is None or isinstance(kernel, Matern)):
        return int(np.clip(n_events, 200, 20_000))
    if kernel is None:
        return int(max((1e7 / n_tasks) ** (1 / 3), 20))  # each task costs the cube of its bins
    return int(np.clip(1000 // n_tasks, 20, 100) if by_task else np.clip(n_events, 200, 500))
