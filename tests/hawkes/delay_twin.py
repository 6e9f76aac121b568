"""The plain twin, for kernels with a delay and for influence that varies. Its kernels come from SciPy."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.interpolate import BSpline

from pointproc import Hawkes
from pointproc.hawkes import Basis, Empirical, Exponential, Fading, Gamma, Periodic, Piecewise
from tests.hawkes.twin import CHANGES, PERIOD, Twin

INFLUENCE_CHANGES = [2.5, 6.0]
REACH, N_FUNCTIONS, CROWDING = 3.0, 6, 1.5


def gamma_law(delay, spread):
    return stats.gamma((delay / spread) ** 2, scale=spread**2 / delay)


@dataclass
class DelayTwin(Twin):
    """`influence` is [slot, source, target] for a basis."""

    delay: float | None = None
    spread: float | None = None
    factors: np.ndarray | None = None
    is_sparse: bool = False

    def model(self, n_jobs=None):
        forms = {"piecewise": Piecewise(CHANGES), "periodic": Periodic(PERIOD, 3), "fading": Fading(self.fading_time)}
        options = {"baseline_form": forms.get(self.form), "n_jobs": n_jobs}
        if self.marks:
            law = Empirical([0.5, 1.0, 1.5])
            options |= {"marks": self.marks, "mark_exponent": self.mark_exponent, "mark_reference": 1, "mark_law": law}
        if self.factors is not None:
            options |= {"varying_influence": Piecewise(INFLUENCE_CHANGES), "influence_factors": self.factors}
        kernels = {
            "gamma": Gamma(self.delay, self.spread),
            "basis": Basis(REACH, N_FUNCTIONS, CROWDING),
            "exp": Exponential(self.decay),
        }
        influence = sparse.csr_array(self.influence) if self.is_sparse else self.influence
        return Hawkes.from_params(self.baseline, influence, kernel=kernels[self.kernel], **options)

    def _shapes(self, lags, integrated):
        """[lag, slot]"""
        if self.kernel != "basis":
            law = gamma_law(self.delay, self.spread) if self.kernel == "gamma" else stats.expon(scale=1 / self.decay)
            return (law.cdf(lags) if integrated else law.pdf(np.maximum(lags, 1e-300)))[:, None]
        knots = np.r_[0, 0, 0, REACH * np.linspace(0, 1, N_FUNCTIONS - 2) ** CROWDING, REACH, REACH, REACH]
        curves = BSpline(knots, np.diag(4 / (knots[4:] - knots[:-4])), 3)
        within = np.minimum(lags, REACH)
        return curves.antiderivative()(within) if integrated else curves(within) * (lags < REACH)[:, None]

    def effects(self, events, sequence, time, integrated=False):
        parts = [part.take_sequences(sequence) for part in (events.history, events) if part is not None]
        times, types = np.concatenate([p.times for p in parts]), np.concatenate([p.types for p in parts])
        weights = (times < time) * 1.0
        if self.marks:
            marks = np.concatenate([part.marks for part in parts])
            weights *= np.exp(self.mark_exponent * (marks - 1)) if self.marks == "exp" else marks**self.mark_exponent
        if self.factors is not None:
            weights *= self.factors[np.searchsorted(INFLUENCE_CHANGES, times, side="right")]
        shapes = self._shapes(np.maximum(time - times, 0), integrated)
        influence = self.influence.reshape(-1, *self.influence.shape[-2:])
        return np.einsum("e,es,set->et", weights, shapes, influence[:, types])


def delay_twin(rng, kernel, form="constant", marks=None, n_types=2, varies=False, is_sparse=False):
    pieces = (3,) * (form in ("piecewise", "periodic"))
    slots = (N_FUNCTIONS,) * (kernel == "basis")
    influence = rng.uniform(0.2, 1, (*slots, n_types, n_types)) * 0.8 / n_types / np.prod(slots)
    if is_sparse:
        influence *= 8 * (rng.random(influence.shape) < 0.03)
    twin = DelayTwin(kernel, form, marks, rng.uniform(0.2, 1, (*pieces, n_types)), influence, is_sparse=is_sparse)
    if kernel == "gamma":
        twin.delay = rng.uniform(0.5, 2)
        twin.spread = twin.delay * rng.choice([0.1, 0.3, 0.8])
    twin.decay = 1.5 if kernel == "exp" else None
    twin.mark_exponent = rng.uniform(0.3, 1.2) if marks else None
    twin.fading_time = rng.uniform(5, 30) if form == "fading" else None
    twin.factors = np.array([2.0, 0.3, 1.0]) if varies else None
    return twin
