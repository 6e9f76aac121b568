"""Steps towards a fixed point: damped when they overshoot, and extrapolated (Anderson) while they shrink."""

from __future__ import annotations

import numpy as np

from pointproc.gp.inputs import Floats

_MEMORY = 6  # the steps that the extrapolation looks back on
_SHRINKING = 0.9  # a step that is longer than this share of the last one shows no progress
_NEARLY_LINEAR = 0.3  # extrapolation assumes a linear iteration, which holds for effects below this


class Mixer:
    """The recent steps of one iteration."""

    def __init__(self) -> None:
        self.damping = 1.0
        self.calm = True  # every step so far was shorter than the one before
        self.targets: list[Floats] = []
        self.effects: list[Floats] = []

    def advance(self, state: Floats, step: Floats, effect: Floats) -> tuple[Floats, Floats]:
        """The next state, plain and extrapolated. `effect` measures the step, on a scale on which 1 is large."""
        if self.effects and np.linalg.norm(effect) > _SHRINKING * np.linalg.norm(self.effects[-1]):
            overshot = effect @ self.effects[-1] < 0
            self.damping = self.damping / 2 if overshot else min(1.0, self.damping * 1.2)
            self.targets, self.effects, self.calm = [], [], False
        plain = state + self.damping * step
        self.targets = [*self.targets[-_MEMORY:], plain]
        self.effects = [*self.effects[-_MEMORY:], effect]
        if len(self.effects) == 1 or np.abs(effect).max() > _NEARLY_LINEAR:
            return plain, plain
        weights = np.linalg.lstsq(np.diff(self.effects, axis=0).T, effect, rcond=1e-8)[0]
        return plain, plain - np.tensordot(weights, np.diff(self.targets, axis=0), 1)
