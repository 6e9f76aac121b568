"""What training leaves behind, for the default model and for the papers' models, and its form as data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from pointproc.apps.stance.default import features
from pointproc.apps.stance.default.classifier import Calibration, Fitted, Linear
from pointproc.apps.stance.default.decisions import Rule
from pointproc.apps.stance.default.structure import structure
from pointproc.apps.stance.default.temporal import TemporalPrior
from pointproc.apps.stance.papers.baselines import BASELINES, Settings
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import N_STANCES, Features, Fold, Prediction, Rows, Threads
from pointproc.utils.errors import InputError

State = dict[str, Any]


@dataclass(frozen=True)
class Weights:
    """The default model keeps its weights, and nothing of its training posts."""

    fitted: Fitted

    def predict(self, posts: pl.DataFrame, threads: Threads, reader: Reader, known: Rows, goal: str) -> Prediction:
        """Label the posts, using the labels of the rows `known`."""
        layout = structure(posts, threads)
        return self.fitted.predict(threads, lambda rows: features.encode(posts, layout, rows, reader), known, goal)

    def state(self) -> State:
        fitted = self.fitted
        arrays = {
            "intercept": fitted.intercept,
            "counts": fitted.counts,
            **fitted.linear._asdict(),
            **asdict(fitted.prior),
        }
        return arrays | {"features": features.VERSION, "calibration": asdict(fitted.calibration)}

    @classmethod
    def from_state(cls, state: State) -> Weights:
        if state["features"] != features.VERSION:
            raise InputError(
                f"The model was trained on version {state['features']} of the features, and this pointproc computes "
                f"version {features.VERSION}. Train it again."
            )
        k = N_STANCES
        shapes = {"weights": (len(state["columns"]), k), "intercept": (k,), "baseline": (k,), "influence": (k, k)}
        for name, shape in (shapes | {"counts": (2, k)}).items():
            if state[name].shape != shape or not np.isfinite(state[name]).all():
                raise InputError(f"The model is damaged: {name} must be finite numbers of shape {shape}.")
        linear, prior = Linear(state["columns"], state["weights"]), TemporalPrior(state["baseline"], state["influence"])
        rules = {goal: Rule(*arrays) for goal, arrays in state["calibration"]["rules"].items()}
        calibration = Calibration(**state["calibration"] | {"rules": rules})
        return cls(Fitted(linear, state["intercept"], state["counts"], prior, calibration))


@dataclass(frozen=True)
class Examples:
    """A model of the papers keeps its tuned settings and its training posts as counts.

    It is fitted when it labels, to these and to the user's labels together, as in the papers' leave-part-out setting.
    """

    name: str
    threads: Threads
    features: Features
    settings: Settings

    def predict(self, posts: pl.DataFrame, threads: Threads, reader: Reader, known: Rows, goal: str) -> Prediction:
        """Label the posts, using the labels of the rows `known`."""
        baseline, old, n_old = BASELINES[self.name], self.threads, len(self.threads.label)
        new = baseline.encode(posts, threads, reader, np.arange(len(posts)), self.features.columns.tolist())
        counts = self.features.matrix.copy()
        counts.resize(n_old, len(new.columns))
        threads = replace(
            threads, thread=threads.thread + old.thread.max() + 1, event=threads.event + old.event.max() + 1
        )
        both = Threads(**{name: np.concatenate([values, getattr(threads, name)]) for name, values in vars(old).items()})
        fold = Fold(np.arange(n_old), n_old + known, n_old + np.arange(len(posts)))
        stacked, settings = Features(vstack([counts, new.matrix], format="csr"), new.columns), self.settings
        if len(known) and baseline.choose:  # the evidence is cheap enough to be maximised again
            settings = baseline.tune(both, stacked, fold.training(both))
        return baseline.predict(both, stacked, fold, settings)

    def state(self) -> State:
        matrix = self.features.matrix
        return {
            "name": self.name,
            "threads": vars(self.threads),
            "counts": [matrix.data, matrix.indices, matrix.indptr],
            "words": self.features.columns.tolist(),
            "settings": self.settings,
        }

    @classmethod
    def from_state(cls, state: State) -> Examples:
        threads = Threads(**state["threads"])
        matrix = csr_array(tuple(state["counts"]), shape=(len(threads.label), len(state["words"])))
        matrix.check_format()  # compiled code will trust the indices
        return cls(state["name"], threads, Features(matrix, np.array(state["words"], dtype=object)), state["settings"])
