"""The data of a log-Gaussian Cox process: counts by task and bin, and their place among a kernel's inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointproc.base.distributions import as_counts
from pointproc.events import Events, binning
from pointproc.events.binning import Gaps
from pointproc.events.labels import label_array, objects, plain, plain_list
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Inputs
from pointproc.gp.kernels.base import Kernel
from pointproc.gp.posterior import Posterior
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError, InputTypeError


@dataclass(frozen=True)
class CountTable:
    """`counts[task, bin]` in `exposure[task, bin]` of time. A task's log rate is its level plus the latent function."""

    edges: Floats
    origin: float  # the kernel sees the time since this
    tasks: list[Any]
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
        table = counts, np.broadcast_to(exposure, counts.shape), np.zeros(len(tasks))
        return cls(edges, float(edges[0]), tasks, *table, by_sequence, 1 if by_sequence else events.n_sequences)

    @classmethod
    def of_counts(cls, counts: Any, edges: Floats, tasks: Any) -> CountTable:
        """Check counts that are given as such: a row for each sequence, with NaN where it was not observed."""
        given = np.atleast_2d(np.asarray(counts, float))
        if given.ndim != 2 or given.shape[1] != len(edges) - 1:
            raise InputError(f"counts must have a column for each of {len(edges) - 1} bins, not shape {given.shape}.")
        named = label_array(range(len(given)) if tasks is None else tasks)
        labels = plain_list(named) if named.ndim == 1 else []
        if not len(set(labels)) == len(labels) == len(given):
            raise InputError(f"tasks must hold a distinct label for each of the {len(given)} rows of counts.")
        seen = ~np.isnan(given)
        table = as_counts("counts", np.where(seen, given, 0)), seen * np.diff(edges), np.zeros(len(given))
        return cls(edges, float(edges[0]), labels, *table, by_sequence=True)

    def levelled(self) -> CountTable:
        """With each type's level set by how common it is."""
        totals = np.log(np.maximum(self.counts.sum(axis=1), 0.5))
        return self if self.by_sequence else replace(self, levels=totals - totals.max())

    def with_history(self, history: Events, edges: Floats, gaps: Gaps) -> CountTable:
        """On `edges`, which extend the present ones, with `history` in place of what was known of its sequence.

        Where many sequences were added up, none can be taken out: only the part of it outside the bins is added.
        """
        if self.by_sequence and history.n_sequences > 1:
            raise InputError(
                f"The forecast is for one sequence, but history has {history.n_sequences}: use take_sequences."
            )
        new = CountTable.of_events(history, edges, gaps, self.by_sequence)
        own = [self.one_task(new.tasks[0])] if self.by_sequence else self.tasks
        tasks = list(dict.fromkeys([*self.tasks, *own]))
        rows, first = [tasks.index(task) for task in own], np.searchsorted(edges, self.edges[:2].mean()) - 1
        old = slice(len(self.tasks)), slice(first, first + len(self.edges) - 1)
        both = np.zeros((2, len(tasks), len(edges) - 1))
        both[:, *old] = self.counts, self.exposure
        both[:, rows] = new.counts, new.exposure
        if self.repeats > 1:
            both[:, *old] = self.counts, self.exposure
        levels = np.zeros(len(tasks)) if self.by_sequence else self.levels
        return replace(self, edges=edges, tasks=tasks, counts=both[0], exposure=both[1], levels=levels)

    def one_task(self, task: Any) -> Any:
        """`task`, or the only one: a lone sequence is the same under any label."""
        if len(self.tasks) == 1 and (task is None or self.by_sequence):
            return self.tasks[0]
        if task is None:
            raise InputError(f"This model has {len(self.tasks)} tasks: name one of tasks_, such as {self.tasks[0]!r}.")
        return plain(task)

    def row(self, kind: Any) -> int:
        """The position of a type."""
        if kind not in self.tasks:
            raise InputError(f"task must be one of the model's types, such as {self.tasks[0]!r}, but is {kind!r}.")
        return self.tasks.index(kind)

    def inputs(self, times: Floats, tasks: list[Any], kernel: Kernel) -> tuple[Inputs, Floats]:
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
        x, levels = self.inputs((self.edges[1:] + self.edges[:-1]) / 2, self.tasks, kernel)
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
        x, counts, exposure = self.observations(kernel)
        inference = poisson_inference(method, counts, exposure, mean)
        return Posterior.fit(kernel, x, inference, optimize, max_iter, float(np.diff(self.edges).min()))
