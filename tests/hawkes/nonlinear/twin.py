"""The process with a link by plain sums over all pairs of events, and SciPy's quadrature."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.integrate import quad_vec

from pointproc import Hawkes
from pointproc.hawkes import Periodic, Piecewise

CHANGES, PERIOD = [2.5, 7.0], 3.0
FORMS = {"constant": None, "piecewise": Piecewise(CHANGES), "periodic": Periodic(PERIOD, 3)}


@dataclass
class Twin:
    link: str
    form: str
    baseline: np.ndarray  # [piece, type]
    influence: np.ndarray  # [component, source, target]
    decay: np.ndarray
    scale: np.ndarray | None
    latest: np.ndarray | None = None  # as `influence`: what the latest event has besides

    def model(self, n_jobs=None):
        options = {"link": self.link, "link_scale": self.scale, "baseline_form": FORMS[self.form]}
        model = Hawkes.from_params(self.baseline, self.influence, self.decay, n_jobs, **options)
        if self.latest is not None:  # only a fit makes such a model
            plain, n_types = model._linked, self.baseline.shape[1]
            wiring = replace(plain.wiring, reigns=np.tile([0.0, 0.2, 1.0], (n_types, 1)))
            besides = self.latest * self.decay[:, None, None] / (1 if self.scale is None else self.scale)
            theta = wiring.rows(np.concatenate([plain.lasting_heights, besides], axis=1), plain.levels)
            model._linked = replace(plain, wiring=wiring, theta=theta)
        return model

    def intensity(self, times, types, at, inclusive=False):
        """[type], given these events."""
        piece = {"constant": 0, "piecewise": np.searchsorted(CHANGES, at, "right"), "periodic": int(at % PERIOD)}
        rates, earlier = self.baseline[piece[self.form]], times <= at if inclusive else times < at
        kernels = self.decay[:, None] * np.exp(-self.decay[:, None] * (at - times[earlier]))
        added = np.einsum("kn,knt->t", kernels, self.influence[:, types[earlier]])
        if self.latest is not None and earlier.any():
            is_latest = times[earlier] == times[earlier].max()
            added += np.einsum("kn,knt->t", kernels * is_latest, self.latest[:, types[earlier]])
        if self.link == "exp":
            return rates * np.exp(added)
        at_rest = rates + self.scale * np.log(-np.expm1(-rates / self.scale))
        return self.scale * np.logaddexp(0, (at_rest + added) / self.scale)

    def integral(self, times, types, start, end):
        cuts = np.unique(np.clip(np.r_[start, times, CHANGES, np.arange(0, end), end], start, end))
        total = np.zeros(self.baseline.shape[1])
        for first, last in pairwise(cuts):
            early = first + (last - first) * np.array([1e-3, 0.03])  # where the fast terms are
            total += quad_vec(lambda at: self.intensity(times, types, at), first, last, 1e-10, 1e-9, points=early)[0]
        return total

    def log_likelihood(self, events):
        value = 0.0
        for sequence in range(events.n_sequences):
            one = events.take_sequences(sequence)
            known = one.with_history().times, one.with_history().type_codes
            value += sum(np.log(self.intensity(*known, t)[j]) for t, j in zip(one.times, one.type_codes, strict=True))
            value -= sum(self.integral(*known, *span).sum() for span in zip(*one.watched[1:], strict=True))
        return value


def random_twin(rng, link, form, n_types=2, decay=(0.7, 9.0), with_latest=False):
    """Mostly inhibition, with kernels that change their sign."""
    decay, n_pieces = np.array(decay), 1 if form == "constant" else 3
    heights = rng.uniform(-1.5, 0.5, (len(decay), n_types, n_types)) / n_types
    heights[-1] = rng.uniform(-1, 1, (n_types, n_types)) / n_types - 2 * np.eye(n_types)
    scale = rng.uniform(0.2, 1, n_types) if link == "softplus" else None
    baseline, integrals = rng.uniform(1, 3, (n_pieces, n_types)), 1 / decay[:, None, None]
    latest = rng.uniform(-1, 1, heights.shape) * integrals if with_latest else None
    return Twin(link, form, baseline, heights * integrals, decay, scale, latest)
