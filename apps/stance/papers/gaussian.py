"""The Gaussian-process classifiers of chapter 4 of the thesis: a linear kernel, one stance against the rest.

Their settings are the kernels that the evidence chose, as data, and what a task is: "event", "thread" or None.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pointproc.apps.stance.methods import Prediction
from pointproc.apps.stance.papers.learners import Sample, spread
from pointproc.apps.stance.threads import Rows, Threads
from pointproc.utils.codec import State, decode, encode

if TYPE_CHECKING:
    from pointproc.gp import GPClassifier
    from pointproc.gp.kernels.base import Kernel


def task_unit(threads: Threads) -> str:
    """The ICM's tasks are the events, as in chapter 4; within a single event they are its threads, as in chapter 7."""
    return "event" if np.ptp(threads.event) else "thread"


def choose_kernels(train: Sample, threads: Threads, *, icm: bool) -> dict[str, State]:
    """The settings for `classify` with the greatest evidence on `train`, which is a part of `threads`."""
    from pointproc.gp import GPClassifier

    unit = task_unit(threads) if icm else None
    model = fit(train, GPClassifier(base_kernel(unit)), unit)
    stances = model.classes_.tolist()
    kernels = model.kernel_ if len(stances) > 2 else dict.fromkeys(stances, model.kernel_)
    return {"kernels": encode(kernels), "unit": unit}


def classify(train: Sample, target: Sample, *, kernels: State = None, unit: str | None = None) -> Prediction:
    """Label `target`. Kernels that are not given are learned. A new task gets the mean values of the others."""
    from pointproc.gp import GPClassifier

    chosen = decode(kernels) if kernels else {}
    starts = {stance: chosen.get(stance, base_kernel(unit)) for stance in np.unique(train.threads.label).tolist()}
    model = fit(train, GPClassifier(starts, optimize=not starts.keys() <= chosen.keys()), unit)
    return spread(model.classes_, model.predict_proba(target.counts, task=_tasks(target, unit)))


def base_kernel(unit: str | None, *, ard: bool = False) -> Kernel:
    """The papers' linear kernel, times the ICM if there are tasks.

    Threads are too short for a v and a kappa each: the evidence then runs off to variances above 100. They share both.
    ARD gets a constant too, or else common words would seem relevant by standing in for one.
    """
    from pointproc.gp.kernels import Bias, Coregional, Linear

    kernel = Linear(variance=0.1, ard=True) + Bias() if ard else Linear(variance=0.1)
    if unit == "thread":
        return kernel * Coregional(v=1.0, kappa=0.1, shared_kappa=True, fixed=["v"])
    return kernel if unit is None else kernel * Coregional()


def fit(train: Sample, model: GPClassifier, unit: str | None) -> GPClassifier:
    """`model`, fitted with the tasks of this unit."""
    return model.fit(train.counts, train.threads.label, task=_tasks(train, unit))


def _tasks(sample: Sample, unit: str | None) -> Rows | None:
    if unit is None:
        return None
    return sample.threads.event if unit == "event" else sample.threads.thread
