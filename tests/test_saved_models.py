"""Model files that are kept in tests/saved/ still load, and answer as they did when they were saved.

`python -m tests.test_saved_models` writes those of the current format version. A released version's are never changed.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from pointproc import Events, Hawkes, load
from pointproc.apps.popularity import PopularityModel
from pointproc.apps.stance import StanceModel
from pointproc.gp import LGCP, GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Bias, Linear, Matern
from pointproc.poisson import Poisson
from pointproc.sequence_classifier import HawkesClassifier
from pointproc.storage import FORMAT_VERSION
from tests.apps.popularity.simulated import table, threads
from tests.apps.stance.simulated import simulate

SAVED = Path(__file__).parent / "saved"
N = np.arange(60)
TIMES = np.cumsum(np.where(N % 5, 0.1, 3.0) * (1.5 + np.sin(N)))
LABELS = np.where(N % 7 < 3, "a", "b")
EVENTS = Events(TIMES, LABELS)
X = np.column_stack([N % 7, N % 3])
POSTS = table([np.arange(n) / n for n in (3, 12, 40)], end=1)

# For each kind: how it was fitted, and what is asked of it.
KINDS = {
    "Hawkes": (lambda: Hawkes().fit(EVENTS), lambda m: m.log_likelihood(EVENTS)),
    "Poisson": (lambda: Poisson(bins=3).fit(EVENTS), lambda m: m.rate_),
    "LGCP": (lambda: LGCP(bins=10).fit(TIMES), lambda m: m.intensity(TIMES[:3])),
    "GPRegressor": (lambda: GPRegressor(Matern()).fit(X, TIMES), lambda m: m.predict(X[:3])),
    "GPPoisson": (lambda: GPPoisson(RBF()).fit(X, N % 7), lambda m: m.predict(X[:3])),
    "GPClassifier": (lambda: GPClassifier(Linear() + Bias()).fit(X, TIMES > 20), lambda m: m.predict_proba(X[:3])),
    "HawkesClassifier": (
        lambda: HawkesClassifier(decay=1.0).fit(X, LABELS, TIMES),
        lambda m: m.predict_proba(X[:3], TIMES[:3]),
    ),
    "PopularityModel": (lambda: PopularityModel().fit(threads(20)), lambda m: m.forecast(POSTS).threads["expected"]),
    "StanceModel": (lambda: StanceModel().fit(simulate()), lambda m: m.label(simulate(1, seed=1))["deny"]),
}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_answers_as_it_did(kind, version):
    folder = SAVED / f"version-{version}"
    answers = json.loads((folder / "answers.json").read_text())
    np.testing.assert_allclose(np.ravel(KINDS[kind][1](load(folder / f"{kind}.model"))), answers[kind], rtol=1e-4)


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    answers = {}
    for kind, (fit, ask) in KINDS.items():
        model = fit()
        model.save(folder / f"{kind}.model")
        answers[kind] = np.ravel(ask(model)).tolist()
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    write(SAVED / f"version-{FORMAT_VERSION}")
