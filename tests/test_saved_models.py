"""Model files that are kept in tests/saved/ still load, and answer as they did when they were saved.

`python -m tests.test_saved_models` writes those of the current format version. A released version's are never changed.
Each file holds a part of the format that no other does: a kind of model, a kernel, a baseline, a mark law and so on.
"""

import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from pointproc import Events, Hawkes, load
from pointproc.apps.popularity import PopularityModel
from pointproc.apps.stance import StanceModel
from pointproc.base.storage import FORMAT_VERSION
from pointproc.gp import LGCP, GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern
from pointproc.hawkes import Empirical, Gamma, GutenbergRichter, Pareto, Periodic, Piecewise
from pointproc.poisson import Poisson
from pointproc.sequence_classifier import HawkesClassifier
from tests.apps.popularity.simulated import table, threads
from tests.apps.stance.simulated import simulate
from tests.gp import saved_kinds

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
KINDS |= saved_kinds.KINDS


# Two types in three sequences, with marks. The numbers come from no generator, so they never change.
M = np.arange(600)
BURSTS = np.cumsum(np.where(M * 0.618034 % 1 < 0.6, 0.1, 2.0) * -np.log1p(-(M * 0.754878 % 1) * 0.999) + 1e-3)
KINDS_OF_BURSTS = np.where(M * 0.569840 % 1 < 0.4, "a", "b")
MARKS = 1 - np.log1p(-(M * 0.414214 % 1) * 0.999) / 2
RICH = Events(BURSTS % 170, KINDS_OF_BURSTS, (BURSTS // 170).astype(int) % 3, MARKS, window=(0, 170))
DATED = Events(np.datetime64("2024-03-06T12:00", "us") + (BURSTS * 3.6e9).astype("m8[us]"), unit="hours", hours="all")
COVARIATES = {"time": 3.0 * N, "heat": np.sin(N), "rain": N % 3 == 0}
COUNTS = Events.from_counts(np.where(N == 20, np.nan, np.rint(60 + 40 * np.sin(N / 9)) + N * 7 % 11), np.arange(61))
BY_DAY = Events(np.datetime64("2024-03-04", "us") + ((M % 20 + (M * 0.618034 % 1) ** 3) * 8.64e10).astype("m8[us]"))
ROUNDED = Events(np.floor(BURSTS * 4) / 4)
WORDS = np.column_stack([M % 2, M % 3, M % 5])

HAWKES_OPTIONS = {
    "fixed-decay": {"decay": 3.0},
    "sum": {"n_components": 2},
    "fixed-sum": {"decay": [0.5, 8.0]},
    "target": {"decay_by": "target"},
    "pair": {"decay_by": "pair"},
    "power-law": {"kernel": "power_law", "horizon": 50, "bounds": {"exponent": (1.1, 2.0)}},
    "free": {"kernel": "free"},
    "chosen": {"kernel": "auto", "l1": "auto"},
    "fixed-baseline": {"baseline": [0.2, 0.3]},
    "piecewise": {"baseline": Piecewise([40, 100])},
    "equal-pieces": {"baseline": Piecewise(4)},
    "periodic": {"baseline": Periodic(24, 3)},
    "fading": {"baseline": "fading"},
    "per-sequence": {"baseline": "per_sequence"},
    "observed-marks": {"marks": "exp"},
    "empirical": {"marks": "exp", "mark_law": Empirical([1.0, 1.5, 2.5])},
    "gutenberg-richter": {"marks": "exp", "mark_reference": 1.0, "mark_law": GutenbergRichter(1.0, 1.0, 4.0)},
    "pareto": {"marks": "power", "mark_law": Pareto(3.5)},
    "gamma": {"kernel": "gamma"},
    "basis": {"kernel": "basis"},
    "influence-in-pieces": {"varying_influence": Piecewise([40, 100])},
    "smooth-influence": {"kernel": Gamma(0.3, 0.2), "varying_influence": "smooth"},
    "mask": {"mask": np.array([[1, 1], [0, 1]])},
    "sparse-mask": {"mask": sparse.csr_array([[1, 1], [0, 1]]), "decay_by": "pair"},
    "penalised": {"l1": 2.0, "l2": 5.0, "bounds": {"decay": (0.1, None)}},
}


def hawkes_answers(model, events=RICH):
    """The likelihood, the fit's figures, and a forecast."""
    one = events.take_sequences(0)
    forecast = model.forecast(one, one.ends[0] + np.array([0, 1, 30]), seed=0, n_samples=2)
    figures = [model.log_likelihood(events), model.spectral_radius_, model.baseline_, model.influence_, forecast.mean]
    if "standard_errors" in (described := model.to_dict()):
        figures += [model.aic_, described["residual_test"]["statistic"], *model.standard_errors().to_dict().values()]
    return np.concatenate([np.ravel(figure) for figure in figures])


def link_answers(model):
    figures = [model.log_likelihood(RICH), model.baseline_, model.influence_, model.aic_, model.interval("influence")]
    return np.concatenate([np.ravel(figure) for figure in figures])


def stance_answers(model):
    return model.label(simulate(1, seed=1))["deny"]


KINDS |= {
    f"Hawkes-{name}": (lambda options=options: Hawkes(**options).fit(RICH), hawkes_answers)
    for name, options in HAWKES_OPTIONS.items()
}
KINDS |= {
    "Hawkes-given": (
        lambda: Hawkes.from_power_law([0.2, 0.3], np.full((2, 2), 0.02), 0.1, 1.4, type_labels=["a", "b"]),
        hawkes_answers,
    ),
    "Hawkes-dated": (
        lambda: Hawkes(baseline=Periodic(timedelta(days=1), 4)).fit(DATED),
        lambda m: hawkes_answers(m, DATED),
    ),
    "Hawkes-dated-pieces": (
        lambda: Hawkes(baseline=Piecewise(["2024-03-10", "2024-03-20"])).fit(DATED),
        lambda m: hawkes_answers(m, DATED),
    ),
    "Hawkes-covariates": (lambda: Hawkes(covariates_by="type").fit(RICH, covariates=COVARIATES), hawkes_answers),
    "Hawkes-counts": (
        lambda: Hawkes(kernel=Gamma(3, 1), varying_influence="smooth").fit(COUNTS),
        lambda m: hawkes_answers(m, COUNTS),
    ),
    "Hawkes-softplus": (lambda: Hawkes(link="softplus", baseline=Piecewise([40, 100])).fit(RICH), link_answers),
    "Hawkes-exp-link": (lambda: Hawkes(link="exp", kernel="exp").fit(RICH), link_answers),
    "Hawkes-learned-background": (lambda: Hawkes().fit(BY_DAY), lambda m: hawkes_answers(m, BY_DAY)),
    "Hawkes-rounded": (lambda: Hawkes().fit(ROUNDED), lambda m: hawkes_answers(m, ROUNDED)),
    "Hawkes-approx": (lambda: Hawkes(0.1, method="approx").fit(RICH), lambda m: m.influence_),
    "Hawkes-words": (lambda: Hawkes().fit(RICH, words=WORDS), lambda m: m.log_likelihood(RICH, words=WORDS)),
    "GPRegressor-tasks": (
        lambda: GPRegressor(RBF() * Coregional()).fit(X, TIMES, task=LABELS),
        lambda m: m.predict(X[:3], task=LABELS[:3]),
    ),
    "StanceModel-naive-bayes": (lambda: StanceModel("naive-bayes").fit(simulate()), stance_answers),
    "StanceModel-gp-icm": (lambda: StanceModel("gp-icm").fit(simulate()), stance_answers),
    "StanceModel-hawkes-grad": (lambda: StanceModel("hawkes-grad").fit(simulate()), stance_answers),
}


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_answers_as_it_did(path):
    folder, kind = path.parent, path.stem
    answers = json.loads((folder / "answers.json").read_text())
    np.testing.assert_allclose(np.ravel(KINDS[kind][1](load(path))), answers[kind], rtol=1e-4)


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
