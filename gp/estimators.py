"""Gaussian-process regression, classification and Poisson regression, as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pointproc.base.distributions import CountLaw, PoissonLognormal, as_counts
from pointproc.base.storage import Stored
from pointproc.gp import saving
from pointproc.gp.inference.ep import ProbitEP
from pointproc.gp.inference.gaussian import Gaussian
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Floats, Inputs, refuse_times
from pointproc.gp.kernels.base import Kernel, as_kernel
from pointproc.gp.kernels.stationary import RBF
from pointproc.gp.posterior import Posterior, constant_mean
from pointproc.utils import checks
from pointproc.utils.errors import InputError

_KEPT = ("n_features_in_", "feature_names_in_", "classes_", "_y", "_exposure")  # in a model file, where they exist


class _GP(Stored, BaseEstimator):  # type: ignore[misc]
    """What the three estimators share: one or more posteriors over the same inputs."""

    kernel: Any
    _y: Any
    _posteriors: list[Posterior]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _given_kernel(self) -> Kernel:
        return RBF() if self.kernel is None else as_kernel(self.kernel)

    def _read(self, kernel: Kernel, X: Any, task: Any, *, reset: bool) -> Inputs:
        if kernel.collection is None:
            refuse_times("X", X)
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
        return Inputs.of(kernel.read(X), task)

    def _training(self, kernel: Kernel, X: Any, y: Any, task: Any) -> tuple[Inputs, Any]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        x, y = self._read(kernel, X, task, reset=True), column_or_1d(y, warn=True)
        if len(y) != len(x) or not len(y):
            raise InputError(f"X and y must be equally long and not empty, but have {len(x)} and {len(y)} entries.")
        return x, y

    def _adopt(self, posteriors: list[Posterior]) -> Self:
        self._posteriors = posteriors
        self.kernel_: Any = posteriors[0].kernel
        self.log_evidence_ = sum(p.log_evidence for p in posteriors)
        self.converged_ = all(p.converged for p in posteriors)
        self.at_bound_ = sorted({name for p in posteriors for name in p.at_bound})
        self.n_iter_ = max(1, *(p.n_iter for p in posteriors))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posteriors")

    def predict_latent(self, X: Any, task: Any = None) -> tuple[Floats, Floats]:
        """The posterior mean and variance of the latent function; with over two classes, a column for each."""
        check_is_fitted(self)
        new = self._read(self._posteriors[0].kernel, X, task, reset=False)
        moments = np.stack([posterior.predict(new) for posterior in self._posteriors], axis=2)
        mean, variance = moments[..., 0] if len(self._posteriors) == 1 else moments
        return mean, variance

    def to_gpy(self) -> Any:
        """A `GPy.core.GP` with the same predictions; with over two classes, a dict of them. Needs the extra `gpy`.

        If the kernel compares tasks, the GPy model's last input column is the task's position in its `tasks`.
        """
        from pointproc.gp.to_gpy import to_gpy

        check_is_fitted(self)
        models = [to_gpy(posterior, *self._gpy_observations(i)) for i, posterior in enumerate(self._posteriors)]
        return models[0] if len(models) == 1 else dict(zip(self.kernel_, models, strict=True))

    def _gpy_observations(self, index: int) -> tuple[Floats, Floats | None]:
        """What was observed and its exposure, for one posterior."""
        return self._y, getattr(self, "_exposure", None)

    def _state(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            "options": saving.encode(self.get_params(deep=False)),
            "inputs": saving.encode_inputs(self._posteriors[0].x),
            "posteriors": [posterior.state() for posterior in self._posteriors],
            **{name: getattr(self, name) for name in _KEPT if hasattr(self, name)},
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**saving.decode(state["options"]))
        posteriors = [Posterior.from_state(saved, state["inputs"]) for saved in state["posteriors"]]
        for name in state.keys() & _KEPT:
            setattr(model, name, state[name])
        return model._adopt(posteriors)


class GPRegressor(RegressorMixin, _GP):  # type: ignore[misc]
    """Gaussian-process regression: y = mean + f(x) + Gaussian noise, with exact inference.

    Parameters
    ----------
    kernel : one of `pointproc.gp.kernels`, or GPy's; `RBF()` by default.
    noise : the variance of the noise.
    mean : a constant, or "auto" for the mean of y.
    optimize : learn the kernel's hyperparameters and the noise by the evidence. The values given are then one start.
    max_iter : the most steps of that search.

    Attributes
    ----------
    kernel_, noise_, mean_ : the fitted values.
    log_evidence_ : the log marginal likelihood.
    converged_, at_bound_ : whether the fit converged, and the hyperparameters that ended on a bound.
    """

    def __init__(
        self, kernel: Any = None, noise: float = 1.0, mean: Any = "auto", optimize: bool = True, max_iter: int = 500
    ) -> None:
        self.kernel, self.noise, self.mean, self.optimize, self.max_iter = kernel, noise, mean, optimize, max_iter

    def fit(self, X: Any, y: Any, task: Any = None) -> Self:
        """Fit to dense or sparse rows, or to the kernel's objects. `task` has a label for each."""
        kernel, mean = self._given_kernel(), constant_mean(self.mean)
        x, y = self._training(kernel, X, y, task)
        y = checks.finite("y", y)
        inference = Gaussian(y, float(y.mean()) if mean is None else mean, float(checks.positive("noise", self.noise)))
        posterior = Posterior.fit(kernel, x, inference, self.optimize, self.max_iter)
        self._y = y
        return self._adopt([posterior])

    def _adopt(self, posteriors: list[Posterior]) -> Self:
        self.mean_, self.noise_ = posteriors[0].mean, float(np.exp(posteriors[0].own[0]))
        return super()._adopt(posteriors)

    def predict(self, X: Any, task: Any = None, *, return_std: bool = False) -> Any:
        """The expected y; with `return_std` also the standard deviation of y, noise included."""
        mean, variance = self.predict_latent(X, task)
        return (mean, np.sqrt(variance + self.noise_)) if return_std else mean

    def log_predictive_density(self, X: Any, y: Any, task: Any = None) -> Floats:
        """The log density of each y."""
        mean, sd = self.predict(X, task, return_std=True)
        z = (_one_each("y", checks.finite("y", y), len(mean)) - mean) / sd
        return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2 - np.log(sd))

    def score(self, X: Any, y: Any, sample_weight: Any = None, task: Any = None) -> float:
        """R^2 of the predictions."""
        return float(r2_score(y, self.predict(X, task), sample_weight=sample_weight))


class GPPoisson(RegressorMixin, _GP):  # type: ignore[misc]
    """Poisson regression: y ~ Poisson(exposure * exp(mean + f(x))).

    Parameters
    ----------
    kernel : one of `pointproc.gp.kernels`, or GPy's; `RBF()` by default.
    mean : a constant log rate, or "auto" for the one under which the rate expected far from the data is their average.
    method : "laplace" or "variational". With "auto" it is Laplace's, unless the mean is "auto" too and that fit
        expects clearly more events in the data than there are, as it does after bursts among long runs of zeros.
    optimize : learn the kernel's hyperparameters by the evidence. The values given are then one start.
    max_iter : the most steps of that search.

    Attributes
    ----------
    kernel_, mean_, method_ : the fitted values, and the approximation used.
    log_evidence_ : the approximate log marginal likelihood.
    converged_, at_bound_ : whether the fit converged, and the hyperparameters that ended on a bound.
    """

    def __init__(
        self, kernel: Any = None, mean: Any = "auto", optimize: bool = True, max_iter: int = 500, method: str = "auto"
    ) -> None:
        self.kernel, self.mean, self.optimize, self.max_iter, self.method = kernel, mean, optimize, max_iter, method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any, exposure: Any = None, task: Any = None) -> Self:
        """Fit to counts. `exposure` is what each was counted over, such as a bin's width; 1 by default."""
        kernel = self._given_kernel()
        x, y = self._training(kernel, X, y, task)
        y, exposure = as_counts("y", y), _exposure(exposure, len(y))
        inference = poisson_inference(self.method, y, exposure, constant_mean(self.mean))
        posterior = Posterior.fit(kernel, x, inference, self.optimize, self.max_iter)
        self._y, self._exposure = y, exposure
        return self._adopt([posterior])

    def _adopt(self, posteriors: list[Posterior]) -> Self:
        self.mean_, self.method_ = posteriors[0].mean, posteriors[0].method
        return super()._adopt(posteriors)

    def predict_counts(self, X: Any, exposure: Any = None, task: Any = None) -> CountLaw:
        """The distribution of each count: `mean`, `variance`, `log_pmf`, `cdf`, `quantile` and `interval`."""
        mean, variance = self.predict_latent(X, task)
        return PoissonLognormal.of(mean + np.log(_exposure(exposure, len(mean))), variance)

    def predict(self, X: Any, exposure: Any = None, task: Any = None) -> Floats:
        """The expected counts."""
        return self.predict_counts(X, exposure, task).mean

    def log_predictive_density(self, X: Any, y: Any, exposure: Any = None, task: Any = None) -> Floats:
        """The log probability of each count."""
        return self.predict_counts(X, exposure, task).log_pmf(y)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, task: Any = None) -> float:
        """R^2 of the expected counts."""
        return float(r2_score(y, self.predict(X, exposure, task), sample_weight=sample_weight))


class GPClassifier(ClassifierMixin, _GP):  # type: ignore[misc]
    """Classification with the probit likelihood, by expectation propagation; one against all for over two classes.

    Parameters
    ----------
    kernel : one of `pointproc.gp.kernels`, or GPy's; `RBF()` by default. Or a dict of them by class, as in `kernel_`.
    optimize : learn the kernel's hyperparameters by the evidence. The values given are then one start.
    classes : all classes, if some may be absent from the training data. Every input is a negative example of those.
        Labels that are all 0 or all 1 (or all False or all True) count as two classes without it.
    max_iter : the most steps of the search.

    Attributes
    ----------
    kernel_ : the fitted kernel; with over two classes, a dict of them by class.
    log_evidence_ : the approximate log marginal likelihood, summed over the one-against-all problems.
    converged_, at_bound_ : whether the fit converged, and the hyperparameters that ended on a bound.
    """

    def __init__(self, kernel: Any = None, optimize: bool = True, classes: Any = None, max_iter: int = 500) -> None:
        self.kernel, self.optimize, self.classes, self.max_iter = kernel, optimize, classes, max_iter

    def fit(self, X: Any, y: Any, task: Any = None) -> Self:
        """Fit to dense or sparse rows, or to the kernel's objects. `task` has a label for each."""
        by_class = dict(self.kernel) if isinstance(self.kernel, Mapping) else {}
        kernel = as_kernel(next(iter(by_class.values()))) if by_class else self._given_kernel()
        x, y = self._training(kernel, X, y, task)
        check_classification_targets(y)
        classes = np.unique(y if self.classes is None else self.classes)
        if self.classes is None and classes.tolist() in ([0], [1]):
            classes = np.array([0, 1]).astype(y.dtype)
        codes, posteriors = _class_codes(classes, y), []
        for code in range(len(classes)) if len(classes) > 2 else [len(classes) - 1]:
            if by_class and classes[code] not in by_class:
                raise InputError(f"kernel is a dict by class, but has none for class {classes.tolist()[code]!r}.")
            inference = ProbitEP(np.where(codes == code, 1.0, -1.0))
            own = by_class.get(classes[code], kernel)
            posteriors.append(Posterior.fit(own, x, inference, self.optimize, self.max_iter))
        self.classes_, self._y = classes, codes
        return self._adopt(posteriors)

    def _adopt(self, posteriors: list[Posterior]) -> Self:
        super()._adopt(posteriors)
        if len(posteriors) > 1:
            self.kernel_ = {label: p.kernel for label, p in zip(self.classes_.tolist(), posteriors, strict=True)}
        return self

    def _log_scores(self, X: Any, task: Any) -> Floats:
        mean, variance = self.predict_latent(X, task)
        z = mean / np.sqrt(1 + variance)
        return np.asarray(log_ndtr(z if z.ndim == 2 else np.c_[-z, z][:, -len(self.classes_) :]))

    def predict_proba(self, X: Any, task: Any = None) -> Floats:
        """A column for each of `classes_`. The one-against-all probabilities are scaled to sum to 1."""
        return np.asarray(softmax(self._log_scores(X, task), axis=1))

    def predict(self, X: Any, task: Any = None) -> Any:
        """The likeliest class."""
        best = self._log_scores(X, task).argmax(axis=1)
        return self.classes_[best]

    def log_predictive_density(self, X: Any, y: Any, task: Any = None) -> Floats:
        """The log probability of each label."""
        scores = self._log_scores(X, task)
        codes = _one_each("y", _class_codes(self.classes_, np.asarray(y)), len(scores))
        return np.asarray(scores[np.arange(len(scores)), codes] - np.logaddexp.reduce(scores, axis=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None, task: Any = None) -> float:
        """The accuracy."""
        return float(accuracy_score(y, self.predict(X, task), sample_weight=sample_weight))

    def _gpy_observations(self, index: int) -> tuple[Floats, Floats | None]:
        return 1.0 * (self._y == (index if len(self.classes_) > 2 else len(self.classes_) - 1)), None


def _class_codes(classes: Any, y: Any) -> Any:
    checks.require_all(np.isin(y, classes), "y", y, f"be among the classes {classes.tolist()}")
    return np.searchsorted(classes, y)


def _one_each(name: str, values: Any, n: int) -> Any:
    if values.shape not in ((), (n,)):
        raise InputError(f"{name} must be one value, or one for each of the {n} inputs, but has shape {values.shape}.")
    return np.full(n, values)


def _exposure(exposure: Any, n: int) -> Floats:
    refuse_times("exposure", exposure)
    return np.asarray(_one_each("exposure", checks.positive("exposure", 1 if exposure is None else exposure), n))
