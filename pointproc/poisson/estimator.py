"""Poisson processes: a constant rate, a rate for each bin, or any function of time."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pointproc.events import Events, as_events, binning
from pointproc.events.binning import Gaps
from pointproc.events.clock import Clock
from pointproc.poisson.rate_model import RateModel, thin
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.control_characters import one_line
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Poisson(RateModel):
    """A Poisson process by maximum likelihood. Each type has its own rate, which all sequences share.

    Parameters
    ----------
    bins : 1 for the homogeneous process. Otherwise a number of equal bins, or their edges, with a rate for each.
        Outside the bins the nearest one's rate holds. A bin that was never watched gets the average rate.

    Attributes
    ----------
    rate_ : events per unit of time, [bin, type], in the bins between `edges_`.
    log_likelihood_ : of the training events.
    """

    def __init__(self, bins: Any = 1) -> None:
        self.bins = bins

    @classmethod
    def from_params(cls, rate: Any, edges: Any = None) -> Self:
        """A model with a given rate: one, or one for each type; with `edges`, such a row for each bin."""
        rates = checks.non_negative("rate", rate)
        model = cls(1 if edges is None else edges)
        model.edges_ = checks.increasing("edges", [0, 1] if edges is None else edges)
        if not rates.size or rates.ndim > (1 if edges is None else 2):
            raise InputError(f"rate must be one row of rates by type for each bin, but has shape {rates.shape}.")
        if edges is not None and rates.shape[:1] != (len(model.edges_) - 1,):
            raise InputError(f"rate must have a row for each of {len(model.edges_) - 1} bins, not shape {rates.shape}.")
        model.rate_ = rates.reshape(len(model.edges_) - 1, -1)
        model.type_labels_, model.clock_ = np.arange(model.rate_.shape[1]), Clock()
        model._data = {"data": "rates given, not fitted", "resolution": 0.0, "residual_test": None}
        return model

    def fit(self, events: Any, unobserved: Any = None) -> Self:
        """Fit to `Events` or bare times. `unobserved` lists (start, end) to leave out, or is a dict by sequence."""
        events = as_events(events)
        counted, edges = binning.cut(events, self.bins)
        gaps = Gaps.read(unobserved, events)
        counts, exposure = (table[0] for table in binning.tally(counted, edges, gaps))
        if not exposure.any():
            raise InputError("unobserved covers the whole window, so there is nothing to fit.")
        average = np.tile(counts.sum(axis=1, keepdims=True) / exposure.sum(), len(exposure))
        self.rate_ = np.divide(counts, exposure, out=average, where=exposure > 0).T
        self.edges_, self.type_labels_, self.clock_, self._gaps = edges, events.type_labels, events.clock, gaps
        seen = counts > 0
        self.log_likelihood_ = float(counts[seen] @ np.log(self.rate_.T[seen]) - (exposure @ self.rate_).sum())
        self._remember(events, counted)
        return self

    def log_likelihood(self, events: Any) -> float:
        """The log-likelihood of `events`, leaving out the intervals that `fit` left out."""
        rates, _, _, totals = self._compensator(self._on_clock(events))
        with np.errstate(divide="ignore"):
            return float(np.log(rates).sum() - totals.sum())

    def intensity(self, times: Any) -> Floats:
        """The rate at each time; with several types, a column for each."""
        at = self._numbers(times)
        rates = self.rate_[np.searchsorted(self.edges_[1:-1], at, "right")]
        return np.asarray(rates[..., 0] if self.rate_.shape[1] == 1 else rates)

    def simulate(self, end: Any, n_sequences: int = 1, seed: Seed = None) -> Events:
        """Events on the model's clock, from the start of the first bin to `end`: a time, or a duration."""
        return self._simulate(end, n_sequences, seed, None, smooth=False)

    def _cells(self, edges: Floats) -> Floats:
        return binning.merge(edges, self.edges_)

    def _rates(self, times: Floats, sequences: list[Any]) -> Floats:
        return self.intensity(times).reshape(len(times), -1).T[None]

    def _draws(self, times: Floats, sequence: Any, size: int, rng: np.random.Generator) -> Floats:
        return np.broadcast_to(self._rates(times, []), (size, len(self.type_labels_), len(times)))

    def to_dict(self) -> dict[str, Any]:
        """The fit as JSON values."""
        shared, fitted = self._described(), getattr(self, "log_likelihood_", None)
        return {"model": "poisson", **shared, "rate": self.rate_.tolist(), "log_likelihood": fitted}

    def summary(self) -> str:
        """The fit in a few lines."""
        fitted, n = self.to_dict()["log_likelihood"], len(self.rate_)
        lines = []
        for label, rates in zip(self.type_labels_[:20], self.rate_.T, strict=False):
            span = f"{rates.min():.4g}" + f" to {rates.max():.4g}" * (n > 1)
            lines.append(f"rate{f' of {one_line(label)}' * (len(self.type_labels_) > 1)}: {span} {self._per_unit()}")
        lines += [f"and {len(self.type_labels_) - 20} more types"] * (len(self.type_labels_) > 20)
        lines += [] if fitted is None else [f"log-likelihood: {fitted:.4f}"]
        title = "Homogeneous Poisson process" if n == 1 else f"Poisson process with a rate for each of {n:,} bins"
        return self._summary(title, lines, "Try LGCP if the rate drifts, or Hawkes if events trigger one another.")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rate of each type."""
        from pointproc.base import plots

        self._check_fitted("edges_")
        steps = np.repeat(self.edges_, 2)[1:-1], np.repeat(self.rate_, 2, axis=0)
        ax = plots.intensity(*steps, self.type_labels_, np.zeros(0), self.clock_, ax)
        ax.set_ylim(0, 1.1 * self.rate_.max() or 1)
        return ax

    def _state(self) -> dict[str, Any]:
        shared, fitted = super()._state(), getattr(self, "log_likelihood_", None)
        bins = self.edges_ if np.ndim(self.bins) else self.bins
        return {**shared, "bins": bins, "rate": self.rate_, "log_likelihood": fitted}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(state["bins"])._restore(state)
        model.rate_ = checks.non_negative("rate", state["rate"]).reshape(len(model.edges_) - 1, len(model.type_labels_))
        if state["log_likelihood"] is not None:
            model.log_likelihood_ = state["log_likelihood"]
        return model


def simulate_intensity(
    intensity: Callable[[Floats], Any], bound: float, end: float, n_sequences: int = 1, seed: Seed = None
) -> Events:
    """Events on [0, end] of the Poisson process with this intensity, by thinning.

    `intensity` takes an array of times, and must stay between 0 and `bound`.
    """
    bound, end = float(checks.positive("bound", bound)), float(checks.positive("end", end))

    def rate(times: Floats, *_: Any) -> Floats:
        rates = np.broadcast_to(checks.finite("intensity", intensity(times)), times.shape)
        if (outside := (rates < 0) | (rates > bound)).any():
            at = np.argmax(outside)
            raise InputError(
                f"intensity must lie between 0 and bound={bound:g}, but is {rates[at]:g} at {times[at]:g}."
            )
        return rates

    bounds = np.full((checks.count("n_sequences", n_sequences), 1), bound)
    times, (sequences, _) = thin(np.array([0, end]), bounds, rate, np.random.default_rng(seed))
    return Events(times, sequences=sequences, window=(0, end), resolution=0, sequence_labels=np.arange(n_sequences))
