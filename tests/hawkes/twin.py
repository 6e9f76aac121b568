"""The Hawkes process written the plain O(N^2) way, and random models and events to hold the fast one against it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from pointproc import Events, Hawkes
from pointproc.hawkes import Empirical, Fading, Periodic, PerSequence, Piecewise

KERNELS = ["exp", "sum", "target", "pair", "sparse", "power_law"]
BASELINES = ["constant", "piecewise", "periodic", "fading", "per_sequence"]
CHANGES, PERIOD = [3.0, 7.5], 2.5


@dataclass
class Twin:
    kernel: str
    form: str
    marks: str | None
    baseline: np.ndarray
    influence: np.ndarray  # for the power law, within a horizon of 50
    decay: np.ndarray | None = None
    cutoff: float | None = None
    exponent: float | None = None
    mark_exponent: float | None = None
    fading_time: float | None = None
    gamma: np.ndarray | None = None

    def model(self, n_jobs=None):
        form = {
            "piecewise": Piecewise(CHANGES),
            "periodic": Periodic(PERIOD, 3),
            "fading": Fading(self.fading_time),
            "per_sequence": PerSequence(self.gamma),
        }.get(self.form)
        options = {"baseline_form": form, "n_jobs": n_jobs}
        if self.marks:
            law = Empirical([0.5, 1.0, 1.5])
            options |= {"marks": self.marks, "mark_exponent": self.mark_exponent, "mark_reference": 1, "mark_law": law}
        if self.kernel == "power_law":
            amplitude = self.influence / self._power_integral(50)
            return Hawkes.from_power_law(self.baseline, amplitude, self.cutoff, self.exponent, 50, **options)
        influence = sparse.csr_array(self.influence) if self.kernel == "sparse" else self.influence
        by = self.kernel if self.kernel in ("target", "pair") else None
        return Hawkes.from_params(self.baseline, influence, self.decay, decay_by=by, **options)

    def _power_integral(self, lag):
        return ((lag + self.cutoff) ** (1 - self.exponent) - self.cutoff ** (1 - self.exponent)) / (1 - self.exponent)

    def effects(self, events, sequence, time, integrated=False):
        """[event, target]: what each event of the sequence, history first, adds at `time` or up to it."""
        parts = [part.take_sequences(sequence) for part in (events.history, events) if part is not None]
        times, types = np.concatenate([p.times for p in parts]), np.concatenate([p.types for p in parts])
        weights = (times < time) * 1.0
        if self.marks:
            marks = np.concatenate([part.marks for part in parts])
            weights *= np.exp(self.mark_exponent * (marks - 1)) if self.marks == "exp" else marks**self.mark_exponent
        lags = np.maximum(time - times, 0)[:, None]
        if self.kernel == "power_law":
            shape = self._power_integral(lags) if integrated else (lags + self.cutoff) ** -self.exponent
            return weights[:, None] * self.influence[types] * shape / self._power_integral(50)
        pairs = zip(self.influence, self.decay, strict=True) if self.kernel == "sum" else [(self.influence, self.decay)]
        total = 0
        for influence, decay in pairs:
            rates = np.broadcast_to(decay, influence.shape)[types]
            total += influence[types] * (-np.expm1(-rates * lags) if integrated else rates * np.exp(-rates * lags))
        return weights[:, None] * total

    def background(self, events, sequence, time):
        if self.form == "piecewise":
            return self.baseline[sum(time >= change for change in CHANGES)]
        if self.form == "periodic":
            return self.baseline[int(time % PERIOD / PERIOD * 3)]
        if self.form == "fading":
            return self.baseline * np.exp(-(time - events.with_history().starts[sequence]) / self.fading_time)
        return self.baseline * (self.gamma[events.sequence_labels[sequence]] if self.form == "per_sequence" else 1)

    def intensity(self, events, sequence, time):
        return self.background(events, sequence, time) + self.effects(events, sequence, time).sum(axis=0)

    def compensator(self, events, sequence, time):
        start = events.starts[sequence]
        excited = self.effects(events, sequence, time, True) - self.effects(events, sequence, start, True)
        if self.form == "fading":
            fallen = self.background(events, sequence, start) - self.background(events, sequence, time)
            return excited.sum(axis=0) + self.fading_time * fallen
        cuts = {"piecewise": CHANGES, "periodic": PERIOD / 3 * np.arange(-30, 3 * time / PERIOD)}.get(self.form, [])
        cuts = np.unique(np.clip([start, *cuts, time], start, time))
        parts = [(b - a) * self.background(events, sequence, (a + b) / 2) for a, b in pairwise(cuts)]
        return excited.sum(axis=0) + sum(parts)

    def log_likelihood(self, events):
        rows = zip(events.sequence_codes, events.times, events.types, strict=True)
        logs = sum(np.log(self.intensity(events, sequence, time)[kind]) for sequence, time, kind in rows)
        return logs - sum(self.compensator(events, sequence, end).sum() for sequence, end in enumerate(events.ends))

    def nudged(self, name, direction):
        return replace(self, **{name: getattr(self, name) + direction})


def random_twin(rng, kernel, form, marks, n_types, n_sequences=1):
    pieces = (3,) * (form in ("piecewise", "periodic"))
    slots = (3,) * (kernel == "sum")
    influence = rng.uniform(0.2, 1, (*slots, n_types, n_types)) * 0.8 / n_types / np.prod(slots)
    if kernel == "sparse":
        influence *= rng.random(influence.shape) < 0.03
    twin = Twin(kernel, form, marks, rng.uniform(0.2, 1, (*pieces, n_types)), influence)
    if kernel == "power_law":
        twin.cutoff, twin.exponent = rng.uniform(0.05, 1), rng.choice([0.6, 0.97, 1.3, 2.5])
    else:
        twin.decay = np.exp(rng.uniform(-2, 4, {"sum": 3, "target": n_types, "pair": (n_types, n_types)}.get(kernel)))
    twin.mark_exponent = rng.uniform(0.3, 1.2) if marks else None
    twin.fading_time = rng.uniform(5, 30) if form == "fading" else None
    twin.gamma = rng.uniform(0.5, 1.5, n_sequences) if form == "per_sequence" else None
    return twin


def awkward_events(rng, n, n_types, n_sequences, with_history):
    """Events with ties, a long gap, a type and perhaps sequences without events, and windows of their own."""
    times = rng.uniform(0, 10, n)
    times[: n // 4] = np.round(times[: n // 4] * 4) / 4 + 0.01
    times[times > 9] += 60
    options = {"type_labels": range(n_types), "sequence_labels": range(n_sequences), "resolution": 0}
    types, sequences = rng.integers(max(n_types - 1, 1), size=n), rng.integers(n_sequences, size=n)
    window = rng.uniform(-1, 0, n_sequences), rng.uniform(70.1, 71, n_sequences)
    events = Events(times, types, sequences, rng.uniform(0.2, 2, n), window, **options)
    return events.between(2.01) if with_history else events
