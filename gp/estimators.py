"""Gaussian-process regression, classification and Poisson regression, as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pointproc.base.distributions import CountLaw, PoissonLognormal, as_counts
from pointproc.base.storage import Stored
from pointproc.events import labels
from pointproc.events.by_label import refuse_misaligned
from pointproc.gp import saving
from pointproc.gp.inference.ep import ProbitEP
from pointproc.gp.inference.gaussian import Gaussian
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Floats, Inputs
from pointproc.gp.kernels.base import Kernel, KernelLike, as_kernel
from pointproc.gp.kernels.stationary import RBF
from pointproc.gp.posterior import Posterior, constant_mean, saved_kernel
from pointproc.gp.targets import amounts, as_targets, class_codes, classes_of, one_each, r_squared, sample_weights
from pointproc.utils import checks, codec
from pointproc.utils.blas import OnOneThread
from pointproc.utils.codec import State
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only

# From an attribute to its name in a model file.
_KEPT = {
    "n_features_in_": "n_features",
    "feature_names_in_": "feature_names",
    "_classes": "classes",
    "_y": "y",
    "_exposure": "exposure",
}


class _GP(Stored, OnOneThread, BaseEstimator):  # type: ignore[misc]
    """What the three estimators share: one or more posteriors over the same inputs.

    Input is checked here and not by scikit-learn, whose checks change the warning filters, which threads share.
    """

    kernel: KernelLike
    _y: Floats  # for a classifier, the position of each label in `classes_`
    _exposure: Floats | None = None
    _posteriors: list[Posterior]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posteriors")

    def _fitted(self) -> list[Posterior]:
        check_is_fitted(self)
        return self._posteriors

    @property
    def kernel_(self) -> KernelLike:
        """A copy of the fitted kernel."""
        return deepcopy(self._fitted()[0].kernel)

    @property
    def log_evidence_(self) -> float:
        """The log marginal likelihood, or its approximation."""
        return sum(posterior.log_evidence for posterior in self._fitted())

    @property
    def converged_(self) -> bool:
        """Whether the posterior and the search for hyperparameters converged."""
        return all(posterior.converged for posterior in self._fitted())

    @property
    def at_bound_(self) -> list[str]:
        """The hyperparameters that ended on a bound."""
        return sorted({name for posterior in self._fitted() for name in posterior.at_bound})

    @property
    def n_iter_(self) -> int:
        """The steps of the search."""
        return max(1, *(posterior.n_iter for posterior in self._fitted()))

    def _given_kernel(self) -> Kernel:
        return RBF() if self.kernel is None else as_kernel(self.kernel)

    def _read(self, kernel: Kernel, X: Column, task: Column, *, reset: bool) -> Inputs:
        refuse_misaligned(X=X, task=task)
        x = Inputs.of(kernel.read(X), task)
        if kernel.collection is None:
            if not x.rows.shape[1]:
                raise InputError(f"X has 0 feature(s) (shape={x.rows.shape}) while a minimum of 1 is required.")
            try:  # the number of features, and their names
                validate_data(self, X if hasattr(X, "columns") else x.rows, reset=reset, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from None
        return x

    def _training(self, kernel: Kernel, X: Column, y: Column, task: Column) -> tuple[Inputs, NDArray[Any]]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        x, targets = self._read(kernel, X, task, reset=True), as_targets(X, y)
        if targets.shape != (len(x),) or not len(x):
            raise InputError(
                f"X and y must be equally long and not empty, but X has {len(x)} entries and y shape {targets.shape}."
            )
        return x, targets

    def predict_latent(self, X: Column, task: Column = None) -> tuple[Floats, Floats]:
        """The posterior mean and variance of the latent function; with over two classes, a column for each."""
        posteriors = self._fitted()
        new = self._read(posteriors[0].kernel, X, task, reset=False)
        moments = np.stack([posterior.predict(new) for posterior in posteriors], axis=2)
        mean, variance = moments[..., 0] if len(posteriors) == 1 else moments
        return mean, variance

    def to_gpy(self) -> Any:
        """A `GPy.core.GP` with the same predictions; with over two classes, a dict of them. Needs the extra `gpy`.

        If the kernel compares tasks, the GPy model's last input column is the task's position in its `tasks`.
        """
        from pointproc.gp.to_gpy import to_gpy

        return to_gpy(self._fitted()[0], self._y, self._exposure)

    def _state(self) -> dict[str, State]:
        x = self._fitted()[0].x
        return {
            "options": codec.encode(self.get_params(deep=False)),
            "inputs": codec.encode({"data": x.data, "labels": x.labels, "codes": x.codes}),
            "posteriors": [posterior.state() for posterior in self._posteriors],
            **{name: getattr(self, attribute, None) for attribute, name in _KEPT.items()},
        }

    @classmethod
    def _migrate(cls, state: dict[str, State], version: int) -> dict[str, State]:
        if version > 1:
            return state
        return {
            "options": saving.from_version_1(state["options"]),
            "inputs": saving.fields_from_version_1(state["inputs"]),
            "posteriors": [saving.posterior_from_version_1(posterior) for posterior in state["posteriors"]],
            "n_features": state.get("n_features_in_"),
            "feature_names": state.get("feature_names_in_"),
            "classes": state.get("classes_"),
            "y": state["_y"],
            "exposure": state.get("_exposure"),
        }

    @classmethod
    def _from_state(cls, state: dict[str, State]) -> Self:
        model, inputs = cls(**codec.decode(state["options"])), codec.decode(state["inputs"])
        task = None if inputs["codes"] is None else labels.objects(inputs["labels"])[inputs["codes"]]
        x = Inputs.of(saved_kernel(state["posteriors"][0]).read(inputs["data"]), task)
        model._posteriors = [Posterior.from_state(saved, x) for saved in state["posteriors"]]
        for attribute, name in _KEPT.items():
            if state[name] is not None:
                setattr(model, attribute, state[name])
        return model


class GPRegressor(RegressorMixin, _GP):  # type: ignore[misc]
    """Gaussian-process regression: y = mean + f(x) + Gaussian noise, with exact inference.

    Parameters
    ----------
    kernel : Kernel, optional
        One of `pointproc.gp.kernels`, or GPy's; `RBF()` by default.
    noise : float or array
        The variance of the noise. One for each training point counts as known, and new points get their mean.
    mean : float or "auto"
        A constant, or "auto" for the mean of y.
    optimize : bool
        Learn the hyperparameters by the evidence. The values given are then one start.
    max_iter : int
        The most steps of that search.

    Examples
    --------
    >>> X = np.linspace(0, 6, 20)[:, None]
    >>> GPRegressor().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, algorithm 2.1.
    """

    def __init__(
        self,
        kernel: KernelLike = None,
        noise: float | Column = 1.0,
        mean: float | str = "auto",
        optimize: bool = True,
        max_iter: int = 500,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.mean = mean
        self.optimize = optimize
        self.max_iter = max_iter

    def fit(self, X: Column, y: Column, task: Column = None) -> Self:
        """Fit to dense or sparse rows, or to the kernel's objects. `task` has a label for each."""
        kernel, mean = self._given_kernel(), constant_mean(self.mean)
        refuse_misaligned(X=X, y=y, noise=self.noise)
        x, targets = self._training(kernel, X, y, task)
        targets, noise = checks.finite("y", targets), checks.positive("noise", self.noise)
        if noise.ndim:
            noise = one_each("noise", noise, len(x))
        inference = Gaussian(targets, float(targets.mean()) if mean is None else mean, noise)
        self._posteriors = [Posterior.fit(kernel, x, inference, self.optimize, self.max_iter)]
        self._y = targets
        return self

    @property
    def mean_(self) -> float:
        """The constant mean."""
        return self._fitted()[0].mean

    @property
    def noise_(self) -> float:
        """The variance of the noise at a new point."""
        return float(np.mean(1 / self._fitted()[0].tau))

    @overload
    def predict(self, X: Column, task: Column = None, *, return_std: Literal[False] = False) -> Floats: ...

    @overload
    def predict(self, X: Column, task: Column = None, *, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: Column, task: Column = None, *, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The expected y; with `return_std` also the standard deviation of y, noise included."""
        mean, variance = self.predict_latent(X, task)
        return (mean, np.sqrt(variance + self.noise_)) if return_std else mean

    def log_predictive_density(self, X: Column, y: Column, task: Column = None) -> Floats:
        """The log density of each y."""
        mean, sd = self.predict(X, task, return_std=True)
        z = (one_each("y", checks.finite("y", as_targets(X, y)), len(mean)) - mean) / sd
        return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2 - np.log(sd))

    def score(self, X: Column, y: Column, sample_weight: Column = None, task: Column = None) -> float:
        """R^2 of the predictions."""
        return r_squared(X, y, self.predict_latent(X, task)[0], sample_weight)


class GPPoisson(RegressorMixin, _GP):  # type: ignore[misc]
    """Poisson regression: y ~ Poisson(exposure * exp(mean + f(x))).

    Parameters
    ----------
    kernel : Kernel, optional
        One of `pointproc.gp.kernels`, or GPy's; `RBF()` by default.
    mean : float or "auto"
        A constant log rate, or "auto" for the one under which the rate expected far from the data is their average.
    optimize : bool
        Learn the hyperparameters by the evidence. The values given are then one start.
    max_iter : int
        The most steps of that search.
    method : "auto", "laplace" or "variational"
        With "auto" it is Laplace's, unless the mean is "auto" too and that fit expects clearly more events in the
        data than there are, as it does after bursts among long runs of zeros.

    Examples
    --------
    >>> model = GPPoisson().fit([[0], [1], [2], [3]], [200, 400, 600, 800], exposure=[1, 2, 3, 4])
    >>> model.predict([[1.5]], exposure=0.1).round()
    array([20.])

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, sections 3.4 and 5.5.1.
    Opper and Archambeau (2009), The Variational Gaussian Approximation Revisited, Neural Computation 21.
    """

    def __init__(
        self,
        kernel: KernelLike = None,
        mean: float | str = "auto",
        optimize: bool = True,
        max_iter: int = 500,
        method: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.optimize = optimize
        self.max_iter = max_iter
        self.method = method

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def fit(self, X: Column, y: Column, exposure: Column = None, task: Column = None) -> Self:
        """Fit to counts. `exposure` is what each was counted over, such as a bin's width; 1 by default."""
        kernel = self._given_kernel()
        refuse_misaligned(X=X, y=y, exposure=exposure)
        x, targets = self._training(kernel, X, y, task)
        counts, exposure = as_counts("y", targets), amounts("exposure", exposure, len(x))
        inference = poisson_inference(self.method, counts, exposure, constant_mean(self.mean))
        self._posteriors = [Posterior.fit(kernel, x, inference, self.optimize, self.max_iter)]
        self._y, self._exposure = counts, exposure
        return self

    @property
    def mean_(self) -> float:
        """The constant log rate."""
        return self._fitted()[0].mean

    @property
    def method_(self) -> str:
        """The approximation that was used."""
        return self._fitted()[0].method

    def predict_counts(self, X: Column, exposure: Column = None, task: Column = None) -> CountLaw:
        """The distribution of each count: `mean`, `variance`, `log_pmf`, `cdf`, `quantile` and `interval`."""
        refuse_misaligned(X=X, exposure=exposure)
        mean, variance = self.predict_latent(X, task)
        return PoissonLognormal.of(mean + np.log(amounts("exposure", exposure, len(mean))), variance)

    def predict(self, X: Column, exposure: Column = None, task: Column = None) -> Floats:
        """The expected counts."""
        return self.predict_counts(X, exposure, task).mean

    def log_predictive_density(self, X: Column, y: Column, exposure: Column = None, task: Column = None) -> Floats:
        """The log probability of each count."""
        refuse_misaligned(X=X, y=y)
        return self.predict_counts(X, exposure, task).log_pmf(y)

    def score(
        self, X: Column, y: Column, sample_weight: Column = None, exposure: Column = None, task: Column = None
    ) -> float:
        """R^2 of the expected counts."""
        return r_squared(X, y, self.predict(X, exposure, task), sample_weight)


class GPClassifier(ClassifierMixin, _GP):  # type: ignore[misc]
    """Classification with the probit likelihood, by expectation propagation; one against all for over two classes.

    Parameters
    ----------
    kernel : Kernel, optional
        One of `pointproc.gp.kernels`, or GPy's; `RBF()` by default. Or a dict of them by class, as in `kernel_`.
    classes : labels, optional
        All classes, if some may be absent from the training data. Every input is a negative example of those.
        Labels that are all 0 or all 1 (or all False or all True) count as two classes without it.
    optimize : bool
        Learn the hyperparameters by the evidence. The values given are then one start.
    max_iter : int
        The most steps of that search.

    Examples
    --------
    >>> model = GPClassifier().fit([[0], [1], [2], [6], [7], [8]], ["low"] * 3 + ["high"] * 3)
    >>> model.predict([[1.5], [6.5]]).tolist()
    ['low', 'high']

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 3.6.
    """

    _classes: labels.Labels

    def __init__(
        self, kernel: KernelLike = None, optimize: bool = True, classes: Column = None, max_iter: int = 500
    ) -> None:
        self.kernel = kernel
        self.optimize = optimize
        self.classes = classes
        self.max_iter = max_iter

    def fit(self, X: Column, y: Column, task: Column = None) -> Self:
        """Fit to dense or sparse rows, or to the kernel's objects. `task` has a label for each."""
        by_class = dict(self.kernel) if isinstance(self.kernel, Mapping) else {}
        kernel = as_kernel(next(iter(by_class.values()))) if by_class else self._given_kernel()
        x, targets = self._training(kernel, X, y, task)
        classes = classes_of(targets, self.classes)
        codes, posteriors = class_codes(classes, targets), []
        for code in _positive_classes(len(classes)):
            if by_class and classes[code] not in by_class:
                raise InputError(f"kernel is a dict by class, but has none for class {classes.tolist()[code]!r}.")
            inference = ProbitEP(np.where(codes == code, 1.0, -1.0))
            start = by_class.get(classes[code], kernel)
            posteriors.append(Posterior.fit(start, x, inference, self.optimize, self.max_iter))
        self._classes, self._y, self._posteriors = classes, codes.astype(float), posteriors
        return self

    @property
    def classes_(self) -> labels.Labels:
        """The classes, in the order of the columns of `predict_proba`."""
        self._fitted()
        return read_only(self._classes)

    @property
    def kernel_(self) -> KernelLike:
        """A copy of the fitted kernel; with over two classes, a dict of them by class."""
        kernels = [deepcopy(posterior.kernel) for posterior in self._fitted()]
        return kernels[0] if len(kernels) == 1 else dict(zip(self._classes.tolist(), kernels, strict=True))

    def _log_scores(self, X: Column, task: Column) -> Floats:
        """The log probability of each class against all others, [input, class]."""
        mean, variance = self.predict_latent(X, task)
        z = mean / np.sqrt(1 + variance)
        if z.ndim == 1:
            z = np.c_[-z, z] if len(self._classes) == 2 else z[:, None]
        return np.asarray(log_ndtr(z))

    def predict_proba(self, X: Column, task: Column = None) -> Floats:
        """A column for each of `classes_`. The one-against-all probabilities are scaled to sum to 1."""
        return np.asarray(softmax(self._log_scores(X, task), axis=1))

    def predict(self, X: Column, task: Column = None) -> labels.Labels:
        """The likeliest class."""
        best = self._log_scores(X, task).argmax(axis=1)
        return np.asarray(self._classes[best])

    def log_predictive_density(self, X: Column, y: Column, task: Column = None) -> Floats:
        """The log probability of each label."""
        scores = self._log_scores(X, task)
        codes = one_each("y", class_codes(self._classes, as_targets(X, y)), len(scores))
        return np.asarray(scores[np.arange(len(scores)), codes] - np.logaddexp.reduce(scores, axis=1))

    def score(self, X: Column, y: Column, sample_weight: Column = None, task: Column = None) -> float:
        """The accuracy."""
        predicted = self.predict(X, task)
        is_right = one_each("y", as_targets(X, y), len(predicted)) == predicted
        return float(np.average(is_right, weights=sample_weights(X, sample_weight, len(predicted))))

    def to_gpy(self) -> Any:
        from pointproc.gp.to_gpy import to_gpy

        problems = zip(self._fitted(), _positive_classes(len(self._classes)), strict=True)
        models = [to_gpy(posterior, (self._y == code).astype(float), None) for posterior, code in problems]
        return models[0] if len(models) == 1 else dict(zip(self._classes.tolist(), models, strict=True))


def _positive_classes(n_classes: int) -> range:
    """The classes that are each set against all others. Of two, one is enough."""
    return range(n_classes) if n_classes > 2 else range(n_classes - 1, n_classes)
