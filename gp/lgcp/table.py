"""The data of a log-Gaussian Cox process: counts by task and bin, and their place among a kernel's inputs."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from pointproc.base.distributions import as_counts
from pointproc.events import Events, binning
from pointproc.events.gaps import Gaps
from pointproc.events.labels import ABSENT, find, label_array, objects, plain, plain_list
from pointproc.gp.inference.poisson import LEAST_COUNT
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Inputs, rows_by_task
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.posterior import Posterior
from pointproc.poisson.rate_model import middles
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError

_WIDEST_SCALE = 1e100  # of times: kernels square them, and the search multiplies them by up to e^12


@saved_as(
    "gp.CountTable",
    edges="edges",
    origin="origin",
    tasks="tasks",
    counts="counts",
    exposure="exposure",
    levels="levels",
    by_sequence="by_sequence",
    repeats="repeats",
)
@dataclass(frozen=True)
class CountTable:
    """`counts[task, bin]` in `exposure[task, bin]` of time. A task's log rate is its level plus the latent function."""

    edges: Floats
    origin: float  # the kernel sees the time since this
    tasks: list[Hashable]
    counts: Floats
    exposure: Floats
    levels: Floats
    by_sequence: bool  # else the tasks are types
    repeats: int = 1  # the sequences that were added up

    @classmethod
    def of_events(cls, events: Events, edges: Floats, gaps: Gaps, by_sequence: bool) -> CountTable:
        """Count events, with sequences or types as the tasks."""
        counts, exposure = binning.tally(events, edges, gaps, by_sequence)
        tasks = plain_list(events.sequence_labels if by_sequence else events.type_labels)
        counts = counts.reshape(len(tasks), -1)
        exposure = np.broadcast_to(exposure, counts.shape)
        repeats = 1 if by_sequence else events.n_sequences
        return cls(edges, float(edges[0]), tasks, counts, exposure, np.zeros(len(tasks)), by_sequence, repeats)

    @classmethod
    def of_counts(cls, counts: Column, edges: Floats, tasks: Column) -> CountTable:
        """Check counts that are given as such: a row for each sequence, NaN or masked where it was not observed."""
        if np.ndim(counts) != 1:  # the index of a single row labels its bins
            counts, tasks = rows_by_task("counts", counts, tasks)
        try:
            given: Floats = np.atleast_2d(np.ma.asarray(counts, float).filled(np.nan))
        except (TypeError, ValueError) as error:
            raise InputTypeError(f"counts must be a table of numbers: {error}.") from None
        if given.ndim != 2 or given.shape[1] != len(edges) - 1:
            raise InputError(f"counts must have a column for each of {len(edges) - 1} bins, not shape {given.shape}.")
        named = label_array(range(len(given)) if tasks is None else tasks, "tasks")
        labels = plain_list(named) if named.ndim == 1 else []
        if not len(set(labels)) == len(labels) == len(given):
            raise InputError(f"tasks must hold a distinct label for each of the {len(given)} rows of counts.")
        seen = ~np.isnan(given)
        whole = as_counts("counts", np.where(seen, given, 0))
        return cls(edges, float(edges[0]), labels, whole, seen * np.diff(edges), np.zeros(len(given)), by_sequence=True)

    @property
    def middles(self) -> Floats:
        """The middle of each bin."""
        return middles(self.edges)

    @property
    def span(self) -> float:
        """The time from the first edge to the last."""
        return float(self.edges[-1] - self.edges[0])

    @property
    def narrowest(self) -> float:
        """The width of the narrowest bin."""
        return float(np.diff(self.edges).min())

    @property
    def highest_rate(self) -> float:
        """The highest rate in any bin. Without events, that of one event in the bin that was watched longest."""
        busy = self.counts > 0
        with np.errstate(divide="ignore"):
            return float(np.max(self.counts[busy] / self.exposure[busy], initial=1 / self.exposure.max()))

    @property
    def average_rate(self) -> float:
        """Over all sequences; of the commonest type."""
        if self.by_sequence:
            return float(max(self.counts.sum(), LEAST_COUNT) / self.exposure.sum())
        return float(self._totals().max() / self.exposure[0].sum())

    def levelled(self) -> CountTable:
        """With each type's level set by how common it is."""
        log_totals = np.log(self._totals())
        return self if self.by_sequence else replace(self, levels=log_totals - log_totals.max())

    def share_variances(self, tasks: list[Hashable]) -> Floats:
        """For each type, the variance of the logarithm of its share of all events. Sequences have no levels."""
        if self.by_sequence:
            return np.zeros(len(tasks))
        totals = self._totals()
        return np.asarray(1 / totals[[self.row(task) for task in tasks]] - 1 / totals.sum())

    def _totals(self) -> Floats:
        return np.asarray(np.maximum(self.counts.sum(axis=1), LEAST_COUNT))

    def with_history(self, history: Events, edges: Floats, gaps: Gaps) -> CountTable:
        """On `edges`, which extend the present ones, with `history` in place of what was known of its sequence.

        Where many sequences were added up, none can be taken out: only the part of it outside the bins is added.
        """
        if self.by_sequence and history.n_sequences > 1:
            raise InputError(
                f"The forecast is for one sequence, but history has {history.n_sequences}: use take_sequences."
            )
        new = CountTable.of_events(history, edges, gaps, self.by_sequence)
        renewed = [self.one_task(new.tasks[0])] if self.by_sequence else self.tasks
        tasks = list(dict.fromkeys([*self.tasks, *renewed]))
        rows = [tasks.index(task) for task in renewed]
        first = np.searchsorted(edges, self.middles[0]) - 1
        old = slice(len(self.tasks)), slice(first, first + len(self.middles))
        counts, exposure = np.zeros((2, len(tasks), len(edges) - 1))
        counts[old], exposure[old] = self.counts, self.exposure
        counts[rows], exposure[rows] = new.counts, new.exposure
        if self.repeats > 1:
            counts[old], exposure[old] = self.counts, self.exposure
        levels = np.zeros(len(tasks)) if self.by_sequence else self.levels
        return replace(self, edges=edges, tasks=tasks, counts=counts, exposure=exposure, levels=levels)

    def one_task(self, task: Hashable) -> Hashable:
        """`task` as it is spelled here, or the only one: a lone sequence is the same under any label."""
        if len(self.tasks) == 1 and (task is None or self.by_sequence):
            return self.tasks[0]
        if task is None:
            raise InputError(f"This model has {len(self.tasks)} tasks: name one of tasks_, such as {self.tasks[0]!r}.")
        return self.spelled([task])[0]

    def spelled(self, tasks: list[Hashable]) -> list[Hashable]:
        """Labels as `self.tasks` spells them, where they are among those."""
        places = find(objects(tasks), objects(self.tasks))
        return [plain(task) if at == ABSENT else self.tasks[at] for task, at in zip(tasks, places, strict=True)]

    def row(self, kind: Hashable) -> int:
        """The position of a type."""
        if kind not in self.tasks:
            raise InputError(f"task must be one of the model's types, such as {self.tasks[0]!r}, but is {kind!r}.")
        return self.tasks.index(kind)

    def inputs(self, times: Floats, tasks: list[Hashable], kernel: Kernel) -> tuple[Inputs, Floats]:
        """These times for each task in turn, or just once if the kernel ignores tasks; and the tasks' levels."""
        levels = np.zeros(len(tasks)) if self.by_sequence else self.levels[[self.row(task) for task in tasks]]
        column = (times - self.origin)[:, None]
        if not kernel.needs_tasks:
            return Inputs(column), levels[:, None]
        named = Inputs.of(np.zeros((len(tasks), 0)), objects(tasks))
        x = Inputs(np.tile(column, (len(tasks), 1)), named.labels, np.repeat(named.tasks, len(times)))
        return x, levels[:, None]

    def observations(self, kernel: Kernel) -> tuple[Inputs, Floats, Floats]:
        """The watched bins as inputs, counts and exposures. Tasks that the kernel cannot tell apart are added up."""
        x, levels = self.inputs(self.middles, self.tasks, kernel)
        counts, exposure = (a.reshape(-1, len(x)).sum(axis=0) for a in (self.counts, self.exposure * np.exp(levels)))
        seen = np.flatnonzero(exposure > 0)
        if not len(seen):
            raise InputError("Every bin is unobserved, so there is nothing to fit.")
        return x[seen].compact(), counts[seen], exposure[seen]

    def posterior(self, kernel: Kernel, mean: float | None, method: str, optimize: bool, max_iter: int) -> Posterior:
        """Fit the latent function. Counts say nothing of changes within a bin, so no length scale gets shorter."""
        if kernel.collection is not None:
            raise InputTypeError(
                "An LGCP's kernel compares times. To compare streams too: RBF() * PerTask(kernel, streams)."
            )
        if not 1 / _WIDEST_SCALE < self.narrowest <= self.span < _WIDEST_SCALE:
            raise InputError(f"The window of {self.span:.3g} is too long or too short: use another unit.")
        x, counts, exposure = self.observations(kernel)
        inference = poisson_inference(method, counts, exposure, mean)
        return Posterior.fit(kernel, x, inference, optimize, max_iter, self.narrowest)

    def conditioned(self, posterior: Posterior) -> Posterior:
        """The posterior after these counts, under the hyperparameters of another."""
        new = self.posterior(posterior.kernel, posterior.mean, posterior.method, optimize=False, max_iter=1)
        return new if posterior.keeps_factor else replace(new, keeps_factor=False, _factor=None)
