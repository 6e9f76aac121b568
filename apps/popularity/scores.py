"""Scores by thread, and paired comparisons between models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from pointproc.apps.markdown import markdown_table
from pointproc.apps.resampling import interval, resampled
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

_RESAMPLES = 2000


@dataclass(frozen=True)
class Comparison:
    """One model's score minus another's, over the `n_threads` that both could score.

    `lower` and `upper` bound the mean difference at 95%, by a bootstrap over threads. `p_value` is that of Wilcoxon's
    two-sided signed-rank test.

    References
    ----------
    F. Wilcoxon, "Individual comparisons by ranking methods", Biometrics Bulletin 1 (1945).

    Examples
    --------
    >>> def scores(mse):
    ...     return ThreadScores("model", pl.DataFrame({"thread_id": ["a", "b"], "posts": 5, "mse": mse}))
    >>> found = scores([1.0, 2.0]).compare(scores([2.0, 5.0]), "mse")
    >>> found.lower, found.difference, found.upper
    (-3.0, -2.0, -1.0)
    """

    difference: float
    lower: float
    upper: float
    p_value: float
    n_threads: int


@dataclass(frozen=True)
class ThreadScores:
    """A model's scores. `by_thread` has `thread_id`, `posts` (in the observed span) and one column for each score.

    Examples
    --------
    >>> ThreadScores("zero", pl.DataFrame({"thread_id": ["a", "b"], "posts": 5, "mse": [1.0, 2.0]})).mean("mse")
    1.5
    """

    model: str
    by_thread: pl.DataFrame

    @property
    def names(self) -> list[str]:
        """The scores that this model has."""
        return self.by_thread.columns[2:]

    def mean(self, score: str) -> float | None:
        """The mean of a score over the threads where it is defined; None if there are none."""
        values = self._defined(score)
        return float(values.mean()) if len(values) else None

    def spread(self, score: str) -> float | None:
        """The standard deviation of a score over the same threads."""
        values = self._defined(score)
        return float(values.std()) if len(values) and np.isfinite(values).all() else None

    def by_size(self) -> pl.DataFrame:
        """The mean scores of threads with 1, 2 to 3, 4 to 7, ... posts in the observed span."""
        groups = self.by_thread.group_by(size=pl.col("posts").log(2).floor())
        sizes = {"min_posts": pl.col("posts").min(), "max_posts": pl.col("posts").max(), "threads": pl.len()}
        return groups.agg(**sizes, **{name: pl.col(name).mean() for name in self.names}).sort("size").drop("size")

    def compare(self, other: ThreadScores, score: str) -> Comparison:
        """Pair a score with another model's, thread by thread."""
        if score not in self.names or score not in other.names:
            raise InputError(f"Both models must have {score!r}, but they have {self.names} and {other.names}.")
        pairs = self.by_thread.join(other.by_thread, on="thread_id", suffix="_other", maintain_order="left")
        differences = (pairs[score] - pairs[f"{score}_other"]).drop_nulls().to_numpy()
        return _compare(differences[np.isfinite(differences)])

    def comparisons(self, other: ThreadScores) -> dict[str, dict[str, float]]:
        """`compare` on every score that both models have, as JSON values."""
        return {name: asdict(self.compare(other, name)) for name in self._shared(other)}

    def to_dict(self) -> dict[str, Any]:
        """The means, their spreads and the scores by size, as JSON values."""
        return {
            "model": self.model,
            "threads": len(self.by_thread),
            **{name: self.mean(name) for name in self.names},
            "spread": {name: self.spread(name) for name in self.names},
            "by_size": self.by_size().to_dicts(),
        }

    def summary(self, others: Sequence[ThreadScores] = ()) -> str:
        """The scores for a reader: in all, against other models, and by the size of threads."""
        parts = [f"Model {self.model}", self._overall(), *map(self._against, others), self._sizes()]
        return "\n\n".join(parts)

    def _overall(self) -> str:
        rows = [
            [name, _cell(self.mean(name)), _cell(self.spread(name)), f"{len(self._defined(name)):,}"]
            for name in self.names
        ]
        return markdown_table(["score", "mean", "sd", "threads"], rows)

    def _against(self, other: ThreadScores) -> str:
        rows = []
        for name in self._shared(other):
            found = self.compare(other, name)
            figures = other.mean(name), found.difference, found.lower, found.upper, found.p_value
            rows.append([name, *map(_cell, figures)])
        return markdown_table(["against", other.model, "difference", "95% from", "to", "Wilcoxon p"], rows)

    def _sizes(self) -> str:
        rows = [
            [f"{fewest} to {most}", f"{n_threads:,}", *map(_cell, means)]
            for fewest, most, n_threads, *means in self.by_size().iter_rows()
        ]
        return markdown_table(["posts seen", "threads", *self.names], rows)

    def _shared(self, other: ThreadScores) -> list[str]:
        return [name for name in self.names if name in other.names]

    def _defined(self, score: str) -> Floats:
        return self.by_thread[score].drop_nulls().to_numpy() if score in self.names else np.empty(0)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _compare(differences: Floats) -> Comparison:
    from scipy.stats import wilcoxon

    if not len(differences):
        return Comparison(np.nan, np.nan, np.nan, np.nan, 0)
    lower, upper = interval(resampled(differences, _RESAMPLES) / len(differences))
    p_value = wilcoxon(differences).pvalue if differences.any() else 1.0
    return Comparison(float(differences.mean()), lower, upper, float(p_value), len(differences))
