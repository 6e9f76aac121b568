"""The methods and attributes of `Hawkes` under a link. `Hawkes` documents them, and `routing` leads its calls here."""

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pointproc.base.estimator import ConvergenceWarning, NotFittedError
from pointproc.base.forecast import Forecast
from pointproc.base.next_event import NextEvent
from pointproc.base.residuals import Residuals
from pointproc.base.steps import Steps
from pointproc.base.summary import Summary
from pointproc.events import Events, as_events
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes import figures as linear_figures
from pointproc.hawkes.distributed.source import is_partitioned
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.forecasting import simulation
from pointproc.hawkes.forecasting.unseen import until_last_watched
from pointproc.hawkes.forecasting.watch import simulate_onward
from pointproc.hawkes.model import by_type, curves
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.process import Figures
from pointproc.hawkes.nonlinear import diagnostics, figures, fitted, steps, summary
from pointproc.hawkes.nonlinear.fit import fit_events
from pointproc.hawkes.nonlinear.fitted import LinkedFit
from pointproc.hawkes.nonlinear.options import UnsupportedError, refuse_others
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.residuals import residuals
from pointproc.hawkes.nonlinear.stream import LinkedStream
from pointproc.hawkes.table import MAX_COVARIED, Covariance
from pointproc.utils import caller, checks, limits
from pointproc.utils.checks import Floats, Matrix, Seed
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEMBERS = 32  # draws that stand for the posterior in a forecast


class Host(Protocol):
    """What the answers need of the estimator."""

    link: str
    n_jobs: int | None
    _linked: LinkedProcess | LinkedFit | None

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


def _estimate(name: str) -> Any:
    def get(answers: "Answers") -> Matrix:
        if name not in answers.process.names:
            raise UnsupportedError(f"{name}_", answers.process.link.name)
        return read_only(answers.process.estimate(name))

    return property(get)


def _of_result(get: Callable[[Any], Any]) -> Any:
    return property(lambda answers: get(answers.fitted.result))


class Answers:
    """For one call on one estimator."""

    def __init__(self, host: Host) -> None:
        self.host = host

    def fit(self, events: Events | Times, y: None = None) -> Host:
        host = self.host
        options = Options(**host.get_params(deep=False))
        refuse_others(options)
        if is_partitioned(events):
            raise UnsupportedError("partitioned data, such as Parquet or Dask", host.link, "Load them into memory.")
        events = as_events(events)
        posterior, result = fit_events(options, events)
        vars(host).pop("_found", None)  # of an earlier linear fit
        host._linked = LinkedFit(posterior, result, events, n_jobs=host.n_jobs)
        if result.problem:
            caller.warn(result.problem, ConvergenceWarning)
        return host

    # What was fitted or given.

    @property
    def found(self) -> LinkedProcess | LinkedFit:
        if self.host._linked is None:
            raise NotFittedError("This Hawkes is not fitted yet: call fit first.")
        return self.host._linked

    @property
    def process(self) -> LinkedProcess:
        return self.found.process if isinstance(self.found, LinkedFit) else self.found

    @property
    def link_name(self) -> str:
        return self.host.link if self.host._linked is None else self.process.link.name

    @property
    def fit_if_any(self) -> LinkedFit | None:
        return self.found if isinstance(self.found, LinkedFit) else None

    @property
    def fitted(self) -> LinkedFit:
        if self.fit_if_any is None:
            raise NotFittedError("This model was given its parameters, so it has no results of a fit.")
        return self.fit_if_any

    @property
    def posterior_if_any(self) -> Posterior | None:
        return None if self.fit_if_any is None else self.fit_if_any.posterior

    baseline_, influence_, decay_, link_scale_ = map(_estimate, ("baseline", "influence", "decay", "link_scale"))
    log_likelihood_ = _of_result(lambda result: result.log_likelihood)
    converged_ = _of_result(lambda result: not result.problem)
    aic_ = _of_result(lambda result: result.aic)
    bic_ = _of_result(lambda result: result.bic)
    notes_ = _of_result(lambda result: result.remarks)
    comparison_ = _of_result(lambda result: [])

    @property
    def kernel_(self) -> Exponential:
        rates = read_only(self.process.rates)
        return Exponential(rates[0] if self.process.kernel_kind == "one" else rates)

    @property
    def background_(self) -> Baseline:
        return read_only(self.process.wiring.baseline)

    @property
    def type_labels_(self) -> Labels:
        return read_only(self.process.type_labels)

    @property
    def clock_(self) -> Clock:
        return self.process.clock

    def background(self, times: Times) -> Floats:
        return self.process.background_at(np.ravel(self.clock_.to_numbers(times)))

    def kernel_values(self, lags: Times) -> Floats:
        return self.process.kernel_at(self.checked_lags(lags))

    def checked_lags(self, lags: Times) -> Floats:
        return curves.checked_lags(lags, self.clock_, self.process.wiring.allowed.size)

    def influence_graph(self, false_discovery_rate: float | None = None) -> Matrix:
        from scipy import sparse

        if false_discovery_rate is not None:
            advice = "A kernel may rise and fall, so look at its band in interval or plot_kernel."
            raise UnsupportedError("false_discovery_rate=", self.process.link.name, advice)
        return sparse.csr_array(self.process.components.sum(axis=0))

    def summary(self) -> Summary:
        return summary.text(self.process, self.fit_if_any)

    def to_dict(self) -> dict[str, Any]:
        return summary.as_json(self.process, self.fit_if_any)

    def _state(self) -> dict[str, Any]:
        options = self.host.get_params(deep=False)
        return fitted.to_state(options | by_type.options(options, self.process.type_labels), self.found)

    # Uncertainty.

    def standard_errors(self) -> Figures:
        return Figures({name: read_only(self.fitted.posterior.standard_error(name)) for name in self.process.names})

    def interval(
        self, name: str, level: float = 0.95, *, lags: Times | None = None, times: Times | None = None
    ) -> tuple[Floats, Floats]:
        posterior = self.fitted.posterior
        checks.one_of("name", name, [*self.process.names, "kernel_values", "background"])
        for option, given, curve in (("lags", lags, "kernel_values"), ("times", times, "background")):
            if (given is None) == (name == curve):
                raise InputError(f"The interval of {curve!r} needs {option}=, and no other takes it.")
        if lags is not None:
            return posterior.band(LinkedProcess.kernel_at, self.checked_lags(lags), level)
        if times is not None:
            return posterior.band(LinkedProcess.background_at, np.ravel(self.clock_.to_numbers(times)), level)
        return posterior.interval(name, level)

    def covariance(self) -> Covariance:
        posterior, process = self.fitted.posterior, self.process
        draws = np.hstack([posterior.values(name).reshape(len(posterior.draws), -1) for name in process.names])
        names = [label for name in process.names for label in summary.labels(process, name)]
        varying = np.flatnonzero(np.ptp(draws, axis=0))
        limits.refuse_above(len(varying), MAX_COVARIED, "parameters in a covariance", "Use sample_parameters.")
        return Covariance([names[at] for at in varying], np.atleast_2d(np.cov(draws[:, varying], rowvar=False)))

    def sample_parameters(self, n: int, seed: Seed = None) -> list[Host]:
        n_weights = checks.count("n", n) * self.process.theta.size
        limits.refuse_above(n_weights, limits.MAX_WEIGHTS, "weights in the drawn models", "Ask for fewer.")
        models = [copy.copy(self.host) for _ in range(n)]
        for model, process in zip(models, self.fitted.posterior.draw(n, np.random.default_rng(seed)), strict=True):
            model._linked = process
        return models

    # Given events.

    def log_likelihood(self, events: Events | Times) -> float:
        return diagnostics.log_likelihood(self.process, as_events(events), self.host.n_jobs)

    def intensity(self, events: Events | Times, times: Times) -> Floats:
        return diagnostics.at_times(self.process, as_events(events), times, False, self.host.n_jobs)

    def compensator(self, events: Events | Times, times: Times) -> Floats:
        return diagnostics.at_times(self.process, as_events(events), times, True, self.host.n_jobs)

    def or_training(self, events: Events | Times | None) -> Events:
        if events is not None:
            return as_events(events)
        if self.fitted.events is None:
            raise InputError("This model does not hold its training events: pass them.")
        return self.fitted.events

    def residuals(self, events: Events | Times | None = None) -> Residuals:
        result = None if self.fit_if_any is None else self.fit_if_any.result
        return residuals(self.process, self.or_training(events), result, self.host.n_jobs)

    # The future.

    def simulate(
        self,
        end: Times,
        n_sequences: int = 1,
        seed: Seed = None,
        *,
        history: Events | Times | None = None,
        method: str = "thinning",
    ) -> Events:
        process, rng = self.process, np.random.default_rng(seed)
        simulation.check_request(n_sequences, method)  # a link has only thinning, which gives the same law
        if history is None:
            return LinkedStream(process, None, []).futures(end, n_sequences, rng, method, None)
        follow = partial(LinkedStream, process, members=[])
        return simulate_onward(process, follow, as_events(history), end, n_sequences, rng, method)

    def stream(self, history: Events | Times | None = None, *, uncertainty: bool = True) -> LinkedStream:
        posterior = self.posterior_if_any if uncertainty else None
        members = [] if posterior is None else posterior.draw(MEMBERS, np.random.default_rng(0))
        return LinkedStream(self.process, None if history is None else as_events(history), members)

    def forecast(
        self,
        history: Events | Times | None,
        edges: Times,
        seed: Seed = None,
        *,
        n_samples: int = 1000,
        uncertainty: bool = True,
    ) -> Forecast:
        history = None if history is None else until_last_watched(as_events(history))
        return self.stream(history, uncertainty=uncertainty).forecast(edges, seed, n_samples)

    def one_step(self, events: Events | Times) -> Steps:
        return steps.one_step(self.process, as_events(events), self.host.n_jobs)

    def next_event(self, history: Events | Times | None) -> NextEvent:
        return self.stream(history, uncertainty=False).next_event()

    # Pictures.

    def plot(self, events: Events | Times | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        checks.tails(level)
        process, fit = self.process, self.fit_if_any
        known = as_events(events) if events is not None else fit.events if fit is not None else None
        window = [0.0, linear_figures.WINDOW_WAITS / process.rates[0]] if fit is None else fit.record.window
        panels: list[tuple[str, Callable[[Axes], object]]] = [
            ("Kernel", lambda axes: self.plot_kernel(level=level, ax=axes)),
            ("Background", partial(figures.background, process, self.posterior_if_any, window, level)),
            ("Influence", self.plot_influence),
        ]
        if known is not None:
            panels.append(("Residuals", partial(self.plot_residuals, known)))
        return linear_figures.overview(panels, ax)

    def plot_kernel(self, lags: Times | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        checks.tails(level)
        at = None if lags is None else self.checked_lags(lags)
        return figures.kernel(self.process, self.posterior_if_any, at, level, ax)

    def plot_intensity(
        self, events: Events | Times | None = None, sequence: int = 0, ax: "Axes | None" = None
    ) -> "Axes":
        return figures.intensity(self.process, self.or_training(events).take_sequences(sequence), self.host.n_jobs, ax)

    def plot_influence(self, ax: "Axes | None" = None) -> "Axes":
        return figures.influence(self.process, ax)

    def plot_residuals(self, events: Events | Times | None = None, ax: "Axes | None" = None) -> "Axes":
        return self.residuals(events).plot(ax)
