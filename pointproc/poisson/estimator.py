"""Poisson processes: a constant rate, a rate for each bin, or any function of time."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.base.estimator import NotFittedError
from pointproc.events import Events, as_events, binning
from pointproc.events.clock import Clock
from pointproc.events.gaps import Gaps, Unobserved
from pointproc.events.moments import Times
from pointproc.poisson.rate_model import RateModel, middles, thin
from pointproc.poisson.training import Training, rate_unit
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints, Seed
from pointproc.utils.codec import State
from pointproc.utils.control_characters import one_line
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TYPES_SHOWN = 20
_UNSEEN_EVENTS = 0.5  # shared by all types and bins that had none: Jeffreys' prior, so that a rate of 0 is not certain


class Poisson(RateModel):
    """A Poisson process by maximum likelihood. Each type has its own rate, which all sequences share.

    Parameters
    ----------
    bins : int or array of times
        1 for the homogeneous process. Otherwise a number of equal bins, or their edges, with a rate for each.
        Outside the bins the nearest one's rate holds. A bin that was never watched gets the average rate.

    Examples
    --------
    >>> events = Events([0.5, 1.0, 1.5, 1.8, 3.0], window=(0, 4))
    >>> Poisson(bins=2).fit(events).rate_.ravel()
    array([2. , 0.5])

    References
    ----------
    Kingman (1993), Poisson Processes.
    """

    _rate: Floats
    _exposure: Floats | None = None  # the time for which each bin was watched; None where the rates count as known
    _log_likelihood: float | None = None
    _remedies: ClassVar[dict[str, str]] = {
        "trend": "Try LGCP, or more bins.",
        "clustering": "Try LGCP if the rate drifts, or Hawkes if events trigger one another.",
    }

    def __init__(self, bins: int | Times = 1) -> None:
        self.bins = bins

    @classmethod
    def from_params(cls, rate: ArrayLike, edges: ArrayLike | None = None) -> Self:
        """A model with a given rate: one, or one for each type; with `edges`, such a row for each bin."""
        rates = checks.non_negative("rate", rate)
        bounds = checks.increasing("edges", [0, 1] if edges is None else edges)
        n_bins = len(bounds) - 1
        if not rates.size or rates.ndim > (1 if edges is None else 2):
            raise InputError(f"rate must be one row of rates by type for each bin, but has shape {rates.shape}.")
        if edges is not None and rates.shape[:1] != (n_bins,):
            raise InputError(f"rate must have a row for each of {n_bins} bins, not shape {rates.shape}.")
        model = cls(1 if edges is None else edges)
        model._rate = rates.reshape(n_bins, -1)
        model._training = Training.without_events(
            bounds, model._rate.shape[1], Clock(), spreads=edges is None, data="rates given, not fitted"
        )
        return model

    def fit(self, events: Events | Times, unobserved: Unobserved = None) -> Self:
        """Fit to `Events` or bare times. `unobserved` lists (start, end) to leave out, or is a dict by sequence."""
        events = as_events(events)
        counted, edges = binning.cut(events, self.bins)
        gaps = Gaps.read(unobserved, events.sequence_labels, events.clock)
        counts, exposure = (table[0] for table in binning.tally(counted, edges, gaps))
        if not exposure.any():
            raise InputError("unobserved covers the whole window, so there is nothing to fit.")
        average = np.tile(counts.sum(axis=1, keepdims=True) / exposure.sum(), len(exposure))
        rates = np.divide(counts, exposure, out=average, where=exposure > 0)
        seen = counts > 0
        self._log_likelihood = float(counts[seen] @ np.log(rates[seen]) - (rates @ exposure).sum())
        self._rate, self._exposure = rates.T, exposure
        self._training = Training.of_events(events, edges, gaps, spreads=np.ndim(self.bins) == 0)
        self._training = self._training.tested(self.residuals(counted))
        return self

    @property
    def rate_(self) -> Floats:
        """Events per unit of time, [bin, type], in the bins between `edges_`."""
        self._trained()
        return read_only(self._rate)

    @property
    def log_likelihood_(self) -> float:
        """The log-likelihood of the training events."""
        self._trained()
        if self._log_likelihood is None:
            raise NotFittedError("This model's rates were given, so it has no log_likelihood_: call log_likelihood.")
        return self._log_likelihood

    @property
    def converged_(self) -> bool:
        """Always true: the fit has a closed form."""
        self._trained()
        return True

    def intensity(self, times: Times) -> Floats:
        """The rate at each time; with several types, a column for each."""
        rates = self.rate_[self._bins_of(self._numbers(times))]
        return np.array(rates[..., 0] if self._rate.shape[1] == 1 else rates)

    def simulate(self, end: Times, n_sequences: int = 1, seed: Seed = None) -> Events:
        """Events at the rates `rate_`, from the start of the first bin to `end`: a time, or a duration."""
        return self._simulate(end, n_sequences, seed, None)

    def _count_fitted(self) -> float:
        return self._rate.size

    def _bins_of(self, times: Floats) -> Ints:
        return np.searchsorted(self.edges_[1:-1], times, "right")

    def _cells(self, edges: Floats) -> Floats:
        return binning.merge(edges, self.edges_)

    def _rates(self, times: Floats, sequences: list[Hashable]) -> Floats:
        return self._rate[self._bins_of(times)].T[None]

    def _draws(self, times: Floats, sequence: Hashable, size: int, rng: np.random.Generator) -> Floats:
        """A rate has the gamma posterior whose mean is the estimate: its shape is the count."""
        if self._exposure is None:
            return np.broadcast_to(self._rates(times, []), (size, self._rate.shape[1], len(times)))
        exposure = np.where(self._exposure > 0, self._exposure, self._exposure.sum())  # that of the average rate
        counts = self._rate.T * exposure
        n_empty = int(np.count_nonzero(counts == 0))
        shapes = np.where(counts > 0, counts, _UNSEEN_EVENTS / max(n_empty, 1))
        bins, bin_of_time = np.unique(self._bins_of(times), return_inverse=True)
        draws = rng.standard_gamma(shapes[:, bins], (size, len(shapes), len(bins))) / exposure[bins]
        return draws[..., bin_of_time]

    def _simulated_rates(
        self, cells: Floats, sequence: Hashable, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        rates = np.broadcast_to(self._rates(middles(cells), []), (size, self._rate.shape[1], len(cells) - 1))
        return rates, rates

    def to_dict(self) -> dict[str, Any]:
        """The fit as JSON values."""
        shared = self._trained().to_dict()
        return {"model": "poisson", **shared, "rate": self._rate.tolist(), "log_likelihood": self._log_likelihood}

    def summary(self) -> str:
        """The fit in a few lines."""
        n_bins, n_types = self.rate_.shape
        lines = []
        for label, rates in zip(self.type_labels_[:_TYPES_SHOWN], self._rate.T, strict=False):
            name = f"rate of {one_line(label)}" if n_types > 1 else "rate"
            span = f"{rates.min():.4g} to {rates.max():.4g}" if n_bins > 1 else f"{rates[0]:.4g}"
            lines.append(f"{name}: {span} {rate_unit(self.clock_)}")
        if n_types > _TYPES_SHOWN:
            lines.append(f"and {n_types - _TYPES_SHOWN} more types")
        if self._log_likelihood is not None:
            lines.append(f"log-likelihood: {self._log_likelihood:.4f}")
        title = "Homogeneous Poisson process"
        if n_bins > 1:
            title = f"Poisson process with a rate for each of {n_bins:,} bins"
        return self._training.summary(title, lines)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rate of each type."""
        from pointproc.base import plots

        corners, heights = np.repeat(self.edges_, 2)[1:-1], np.repeat(self.rate_, 2, axis=0)
        ax = plots.intensity(corners, heights, self.type_labels_, np.zeros(0), self.clock_, ax)
        ax.set_ylim(0, 1.1 * self.rate_.max() or 1)
        return ax

    def _state(self) -> dict[str, State]:
        return self._trained().state() | {
            "bins": self.edges_ if np.ndim(self.bins) else self.bins,
            "rate": self._rate,
            "exposure": self._exposure,
            "log_likelihood": self._log_likelihood,
        }

    @classmethod
    def _migrate(cls, state: dict[str, State], version: int) -> dict[str, State]:
        if version > 1:
            return state
        return state | {"spreads": np.ndim(state["bins"]) == 0, "exposure": None}

    @classmethod
    def _from_state(cls, state: dict[str, State]) -> Self:
        model = cls(state["bins"])
        model._training = Training.from_state(state)
        n_bins = len(model.edges_) - 1
        model._rate = checks.non_negative("rate", state["rate"]).reshape(n_bins, len(model.type_labels_))
        if state["exposure"] is not None:
            model._exposure = checks.non_negative("exposure", state["exposure"]).reshape(n_bins)
        model._log_likelihood = state["log_likelihood"]
        return model


def simulate_intensity(
    intensity: Callable[[Floats], ArrayLike], bound: float, end: float, n_sequences: int = 1, seed: Seed = None
) -> Events:
    """Events on [0, end] of the Poisson process with this intensity, by thinning.

    `intensity` takes an array of times, and must stay between 0 and `bound`.

    Examples
    --------
    >>> events = simulate_intensity(lambda t: 2 * t, bound=200, end=100, seed=0)
    >>> round(len(events), -3), round(events.times.mean())
    (10000, 67)

    References
    ----------
    Lewis and Shedler (1979), Simulation of Nonhomogeneous Poisson Processes by Thinning.
    """
    bound, end = float(checks.positive("bound", bound)), float(checks.positive("end", end))

    def rate(times: Floats, *_: object) -> Floats:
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
