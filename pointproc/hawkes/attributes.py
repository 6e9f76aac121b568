"""What a `Hawkes` model tells about itself: its fitted attributes and its summary."""

from typing import Any

import numpy as np

from pointproc.base.estimator import NotFittedError
from pointproc.base.model import EventModel
from pointproc.base.summary import Summary
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes import summary, table
from pointproc.hawkes.fitting import edges
from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.model import curves, intervals
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.baselines.covariates import EFFECTS, Covariates
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.layout import MOST_DENSE_TYPES
from pointproc.hawkes.model.mark_laws import Law
from pointproc.hawkes.model.parameters import Value
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Figures, Process
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Matrix
from pointproc.utils.errors import InputError
from pointproc.utils.frozen import read_only


def _estimate(name: str, doc: str) -> Any:
    return property(lambda model: model._estimate(name), doc=doc)


class Attributes(EventModel):
    """The part of `Hawkes` that only reads what was fitted or given."""

    _compressed = False
    _found: Assessment | Process  # after a fit, or with given parameters

    baseline_: Floats = _estimate("baseline", "Background rates: [type], or [piece, type].")
    influence_: Matrix = _estimate("influence", "Expected children: [source, target], or [component, source, target].")
    decay_: Matrix = _estimate("decay", "One number; or one for each component, target, or [source, target].")
    link_scale_: Floats = _estimate("link_scale", "By type, the rate above which the softplus is a straight line.")
    cutoff_: float = _estimate("cutoff", "The power law's c in (lag + c)^-p.")
    exponent_: float = _estimate("exponent", "The power law's p.")
    delay_: float = _estimate("delay", "A gamma kernel's mean lag.")
    spread_: float = _estimate("spread", "The standard deviation of that lag.")
    mark_exponent_: float = _estimate("mark_exponent", "How strongly a mark scales its event's influence.")
    fading_time_: float = _estimate("fading_time", "The age at which a fading baseline has fallen by a factor of e.")
    gamma_: Floats = _estimate("gamma", "Each sequence's factor on the baseline, in the order of `sequence_labels`.")

    def __sklearn_is_fitted__(self) -> bool:
        return "_found" in vars(self) or "_linked" in vars(self)

    @property
    def _process(self) -> Process:
        self._check_fitted("_found")
        return self._found if isinstance(self._found, Process) else self._found.process

    @property
    def _fit_if_any(self) -> Assessment | None:
        self._check_fitted("_found")
        return None if isinstance(self._found, Process) else self._found

    @property
    def _fit(self) -> Assessment:
        if self._fit_if_any is None:
            raise NotFittedError("This model was given its parameters, so it has no results of a fit.")
        return self._fit_if_any

    def _additive(self, what: str) -> Process:
        """The process, unless its weights are those of the thesis' product model."""
        if (fit := self._fit_if_any) is not None and fit.result.approximate:
            raise InputError(
                f'There is no {what} after method="approx": its weights serve classification and are not expected '
                'children. Fit with method="exact".'
            )
        return self._process

    def _estimate(self, name: str) -> Matrix:
        estimates = self._process.estimates.by_name
        if name not in estimates:
            raise AttributeError(f"This model has no {name}_: see its summary().")
        value = estimates[name]  # a change to it would not reach the model
        return [read_only(slot) for slot in value] if isinstance(value, list) else read_only(value)

    @property
    def kernel_(self) -> Kernel:
        """The kernel, with its parameters."""
        return read_only(self._process.shape.kernel)

    @property
    def background_(self) -> Baseline:
        """The form of the baseline, with its parameters."""
        return read_only(self._process.shape.baseline)

    @property
    def mark_law_(self) -> Law:
        """The law of future marks. A fitted one has a `tail`, and its upper limit as `maximum`."""
        if self._process.law is None:
            raise AttributeError("This model has no mark_law_: it needs marks=, and a fit or mark_law=.")
        return read_only(self._process.law)

    @property
    def covariate_effects_(self) -> dict[str, Value]:
        """By covariate: what one more unit of it adds to the log of the background; a number, or one for each type."""
        effects = self._estimate(EFFECTS)
        return self._covariates.by_name(effects)

    @property
    def _covariates(self) -> Covariates:
        baseline = self._process.shape.baseline
        if not isinstance(baseline, Covariates):
            raise InputError("This model has no covariates, so it takes no values of them: give them to fit.")
        return baseline

    @property
    def type_labels_(self) -> Labels:
        """The types, in the order of every array's axes."""
        return read_only(self._process.type_labels)

    @property
    def clock_(self) -> Clock:
        """How the model's times relate to the calendar."""
        return self._process.clock

    @property
    def horizon_(self) -> float:
        """The lag up to which a power law's `influence_` counts children."""
        self._power_factor()
        return self.kernel_.counted_lags

    @property
    def amplitude_(self) -> Matrix:
        """The power law's K[source, target] in K (lag + c)^-p."""
        return read_only(self.influence_ * self._power_factor())

    def _power_factor(self) -> float:
        if self.kernel_.power_form is None:
            raise AttributeError('This needs kernel="power_law".')
        return self.kernel_.power_form[0]

    @property
    def language_model_(self) -> Floats:
        """Word probabilities [sequence, word], if `fit` was given words."""
        if self._process.language is None:
            raise AttributeError("This model has no language_model_: give fit the events' words.")
        return self._process.language.probabilities()

    @property
    def spectral_radius_(self) -> float:
        """The factor from one generation of events to the next, in the long run. From 1 up the process explodes."""
        return self._additive("spectral radius").spectral_radius

    @property
    def log_likelihood_(self) -> float:
        """Of the training events, without any penalty."""
        return self._fit.result.log_likelihood

    @property
    def converged_(self) -> bool:
        """Whether the fit ended at an optimum."""
        return not self._fit.result.problem

    @property
    def aic_(self) -> float:
        """Akaike's information criterion."""
        return self._fit.result.aic

    @property
    def bic_(self) -> float:
        """The Bayesian information criterion, with the number of events as the sample size."""
        return self._fit.result.bic

    @property
    def notes_(self) -> list[str]:
        """What the summary says about how the fit ended."""
        return self._fit.result.remarks

    @property
    def comparison_(self) -> list[dict[str, Any]]:
        """The models among which the fit chose, from the best, each with its log-likelihood and that less its price."""
        return [dict(row) for row in self._fit.result.comparison]

    def standard_errors(self) -> Figures:
        """Standard errors from the observed information; NaN for what is fixed, on a bound or not determined."""
        self._additive("standard error")
        errors = self._fit.standard_errors
        for value in errors.by_name.values():
            read_only(value)
        return errors

    def background(self, times: Times) -> Floats:
        """[time, type]: the rate of events that no other event caused, at these times on the model's clock.

        It is that of a new sequence which starts at time 0.
        """
        return curves.background_at(self._process, self._times(times))

    def reproduction(self, times: Times) -> Floats:
        """The reproduction number of events at these times: the spectral radius, times any `varying_influence`.

        With one type it is an event's expected children, whenever they come. `interval("reproduction", times=times)`
        gives its band.
        """
        return curves.reproduction_at(self._additive("reproduction number"), self._times(times))

    def _times(self, times: Times) -> Floats:
        return np.ravel(self.clock_.to_numbers(times))

    def kernel_values(self, lags: Times) -> Matrix:
        """[lag, source, target]: what an event adds to the intensity after each lag. It integrates to the influence.

        Lags are numbers in the model's unit, or durations. With marks, the event has the mark `mark_reference`.
        """
        process = self._additive("kernel")
        return process.layout.matrix(curves.kernel_at(process, self._lags(lags)))

    def _lags(self, lags: Times) -> Floats:
        layout = self._process.layout
        n_cells = layout.n_types**2 if layout.n_types <= MOST_DENSE_TYPES else layout.n_pairs
        return curves.checked_lags(lags, self.clock_, n_cells)

    @property
    def _posterior(self) -> Posterior:
        self._additive("posterior")
        return self._fit.posterior

    @property
    def _posterior_if_any(self) -> Posterior | None:
        fit = self._fit_if_any
        return fit.posterior if fit is not None and fit.has_posterior else None

    def interval(
        self, name: str, level: float = 0.95, *, lags: Times | None = None, times: Times | None = None
    ) -> tuple[Matrix, Matrix]:
        """(lower, upper): the posterior interval of each entry of a fitted value, shaped as that value is.

        Parameters
        ----------
        name : str
            A fitted value without its underscore, such as `"influence"`, `"decay"` or `"spectral_radius"`; or a curve,
            `"kernel_values"`, `"background"` or `"reproduction"`.
        level : float
            The interval's probability.
        lags, times : optional
            Where to take the kernel's curve, or the other two.

        Examples
        --------
        >>> from pointproc import Hawkes
        >>> model = Hawkes().fit(Hawkes.from_params(0.5, 0.6, 2.0).simulate(2000, seed=0))
        >>> lower, upper = model.interval("spectral_radius")
        >>> 0.5 < lower < 0.6 < upper < 0.7
        True
        """
        checks.tails(level)
        posterior, process = self._posterior, self._process
        over_time = {"background": curves.background_at, "reproduction": curves.reproduction_at}
        checks.one_of("name", name, [*intervals.names(process), "kernel_values", *over_time])
        for option, given, takers in (("lags", lags, ["kernel_values"]), ("times", times, list(over_time))):
            if (given is None) == (name in takers):
                raise InputError(
                    f"The interval of {' or '.join(map(repr, takers))} needs {option}=, and no other takes it."
                )
        if lags is not None:
            lower, upper = intervals.kernel_ends(posterior, self._lags(lags), level)
            return process.layout.matrix(lower), process.layout.matrix(upper)
        if times is not None:
            at = self._times(times)
            return intervals.curve(posterior, lambda each: over_time[name](each, at)).interval(level)
        lower, upper = intervals.drawn(posterior, name).interval(level)
        return (self._covariates.by_name(lower), self._covariates.by_name(upper)) if name == EFFECTS else (lower, upper)

    def covariance(self) -> table.Covariance:
        """(names, matrix): the uncertain parameters, named as in the summary, and their posterior covariance."""
        return table.covariance(self._posterior)

    def influence_graph(self, false_discovery_rate: float | None = None) -> Matrix:
        """Expected children as a SciPy sparse array [source, target], summed over components.

        With a `false_discovery_rate`, only the pairs that stand out from 0 by the Benjamini-Hochberg rule. Without
        one, every positive entry of `influence_`, which after shrinkage is a posterior mean and no claim of an edge.
        """
        process = self._additive("influence graph")
        children = process.weights.sum(axis=0)
        if false_discovery_rate is not None:
            children = np.where(edges.discoveries(self._fit, false_discovery_rate), children, 0)
        return process.layout.sparse(children)

    def summary(self) -> Summary:
        """The estimates with their intervals, the branching ratio, the time scale, the ending and the verdict.

        It is a `str`. A notebook shows it as a table, and its `to_frame()` gives a data frame.
        """
        return summary.text(self._process, self._fit_if_any)

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON values."""
        return summary.as_json(self._process, self._fit_if_any)
