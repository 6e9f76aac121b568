"""The convolution kernels on simulated streams: Tables 6.1, 6.2 and 6.4 and Figure 6.3."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.stats import poisson
from sklearn.model_selection import KFold

from pointproc.apps.popularity.popular import stream_kernel
from pointproc.apps.reproduce import simulated_streams as simulated
from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.gp import GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels.convolution import Streams
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.progress import track

TABLE_6_1 = {"majority": (0.44, 0.04), "summed time": (0.48, 0.05), "time": (0.99, 0.02)}
TABLE_6_2 = {"majority": (0.44, 0.07), "text": (0.50, 0.09), "time": (0.41, 0.06), "text-time": (0.98, 0.02)}
SETTINGS = ("accuracy", "MSE", "log-likelihood")
TABLE_6_4 = {
    "majority": ((0.44, 0.04), (0.16, 0.08), (-39.15, 8.18)),
    "text": ((0.62, 0.16), (0.15, 0.08), (-39.46, 9.42)),
    "time": ((0.44, 0.04), (0.15, 0.07), (-39.40, 8.21)),
    "text+time": ((0.57, 0.12), (0.14, 0.07), (-37.01, 8.66)),
    "text-time": ((0.80, 0.16), (0.05, 0.03), (-31.00, 5.63)),
}
FIGURE_KERNELS = ("text-time", "text", "time")
VARIANCES = {"text": (1e-4, 1e-3, 1e-2, 0.1, 1.0), "time": (1e-3, 1e-2, 0.1, 1.0, 10.0)}
_TUNING_STREAMS = 200


def table_6_1() -> Reproduction:
    """Classes that differ in the shape of their times alone."""
    cells = _cross_validate(*simulated.shapes_in_time(np.random.default_rng(0)), TABLE_6_1)
    return Reproduction("Table 6.1: simulated classes that differ in time, five folds", cells, digits=2)


def table_6_2() -> Reproduction:
    """Classes that differ only in how their text changes over time."""
    cells = _cross_validate(*simulated.trading_words(np.random.default_rng(0)), TABLE_6_2)
    notes = [
        "There are 2,000 streams, as the thesis says. Its spreads suggest about a tenth as many, and with so few a "
        "guess from the training folds falls below one half.",
        f"Hyperparameters are learned on {_TUNING_STREAMS} streams of each training set.",
    ]
    return Reproduction("Table 6.2: simulated classes that differ in text over time, five folds", cells, notes, 2)


def table_6_4(n_runs: int = 55) -> Reproduction:
    """Classification, regression and Poisson regression on the streams of Table 6.3."""
    scores = _repeat(_three_settings, [(seed,) for seed in range(n_runs)])
    cells = [
        _cell(name.replace("majority", "majority or mean"), setting, scores[:, i, j], published[j])
        for i, (name, published) in enumerate(TABLE_6_4.items())
        for j, setting in enumerate(SETTINGS)
    ]
    notes = [
        f"The variances of text and time, which the thesis does not give, are {simulated.TEXT_VARIANCE} and "
        f"{simulated.TIME_VARIANCE}. The geometric parameter of words is read as their mean.",
        "Some 200 words, at times with a spread near 0.15, fix a stream's drift only to about 0.4. So under this "
        "reading no model reaches the thesis' MSE for text-time, and the log-likelihood follows the MSE.",
    ]
    return Reproduction(
        f"Table 6.4: {n_runs} simulated experiments, with 80 streams to train and 20 to test", cells, notes, 2
    )


def figure_6_3(n_runs: int = 20) -> Reproduction:
    """Accuracy as the classes come to differ in their text alone, or their times alone."""
    from matplotlib.figure import Figure

    points = [(part, variance) for part, variances in VARIANCES.items() for variance in variances]
    scores = _repeat(_vary, [(seed, *point) for point in points for seed in range(n_runs)])
    scores = scores.reshape(len(points), n_runs, -1)
    cells = [
        _cell(f"{part} variance {variance:g}", name, scores[i, :, j], (None, None))
        for i, (part, variance) in enumerate(points)
        for j, name in enumerate(FIGURE_KERNELS)
    ]
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for axes, part, means in zip(
        figure.subplots(1, 2, sharey=True), VARIANCES, np.split(scores.mean(axis=1), 2), strict=True
    ):
        for name, marker, accuracy in zip(FIGURE_KERNELS, "ox^", means.T, strict=True):
            axes.plot(VARIANCES[part], accuracy, marker=marker, label=name)
        axes.set(xscale="log", xlabel=f"variance of {part} between sources", ylabel="accuracy")
    axes.legend()
    notes = ["The thesis gives a picture without figures: in it, text and time each catch up as their variance grows."]
    return Reproduction(f"Figure 6.3: accuracy over {n_runs} simulated experiments a point", cells, notes, 2, figure)


def _cell(row: str, column: str, scores: Floats, published: tuple[float | None, float | None]) -> Cell:
    return Cell(row, column, float(scores.mean()), published[0], float(scores.std()), published[1])


def _repeat(experiment: Callable[..., ArrayLike], arguments: Sequence[tuple[object, ...]]) -> Floats:
    results = Parallel(return_as="generator")(delayed(experiment)(*each) for each in arguments)
    return np.array(list(track(results, "experiments", len(arguments))))


def _cross_validate(streams: Streams, labels: Ints, published: dict[str, tuple[float, float]]) -> list[Cell]:
    order = np.random.default_rng(0).permutation(len(labels))
    folds = [(published, streams, labels, order[train], order[test]) for train, test in KFold(5).split(order)]
    scores = _repeat(_accuracies, folds)
    return [_cell(name, "accuracy", scores[:, i], published[name]) for i, name in enumerate(published)]


def _accuracies(names: Iterable[str], streams: Streams, labels: Ints, train: Ints, test: Ints) -> list[float]:
    def predict(name: str) -> ArrayLike:
        if name == "majority":
            return np.bincount(labels[train]).argmax()
        tuning = train[:_TUNING_STREAMS]
        model = GPClassifier(stream_kernel(name, normalize=True)).fit(streams[tuning], labels[tuning])
        if len(train) > len(tuning):
            model = GPClassifier(model.kernel_, optimize=False).fit(streams[train], labels[train])
        return model.predict(streams[test])

    return [float(np.mean(predict(name) == labels[test])) for name in names]


def _split(rng: np.random.Generator) -> list[Ints]:
    return np.split(rng.permutation(100), [80])


def _vary(seed: int, part: str, variance: float) -> list[float]:
    rng = np.random.default_rng(seed)
    return _accuracies(FIGURE_KERNELS, *simulated.drifting_classes(rng, **{f"{part}_variance": variance}), *_split(rng))


def _three_settings(seed: int) -> Floats:
    """The scores of one experiment, as `[kernel, setting]`."""
    rng = np.random.default_rng(seed)
    train, test = _split(rng)
    accuracies = _accuracies(TABLE_6_4, *simulated.drifting_classes(rng), train, test)
    streams, drift = simulated.drifting_streams(rng)
    counts = np.maximum(1, 1 + np.floor(10 * drift))

    def predict(estimator: type[GPRegressor | GPPoisson], name: str, y: Floats) -> Floats:
        if name == "majority":
            return np.full(len(test), y[train].mean())
        model = estimator(stream_kernel(name, normalize=True)).fit(streams[train], y[train])
        return np.asarray(model.predict(streams[test]))

    errors = [np.mean((predict(GPRegressor, name, drift) - drift[test]) ** 2) for name in TABLE_6_4]
    fits = [poisson.logpmf(counts[test], predict(GPPoisson, name, counts)).sum() for name in TABLE_6_4]
    return np.column_stack([accuracies, errors, fits])
