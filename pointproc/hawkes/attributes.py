"""What a `Hawkes` model tells about itself: its fitted attributes, summary, and saved form."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from pointproc.base.estimator import Estimator, NotFittedError
from pointproc.base.storage import Stored
from pointproc.events import Events
from pointproc.events.labels import Labels
from pointproc.hawkes import summary
from pointproc.hawkes.fitting import uncertainty
from pointproc.hawkes.fitting.profile import Local
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood import diagnostics
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.kernels import PowerLaw
from pointproc.hawkes.model.process import Parameters, Process
from pointproc.hawkes.saving import check, from_state, to_state
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError
from pointproc.utils.json_values import json_values

UNASKED_WEIGHTS = 50_000  # up to this many, a summary or a saved model includes standard errors unasked
UNASKED_RUNS = 2_000_000  # (sequence, type) pairs that its residual test looks at


def _value(name: str, doc: str) -> Any:
    def get(model: "Attributes") -> Any:
        value = getattr(model._estimates, name)
        if value is None:
            raise AttributeError(f"This model has no {name}_: see its summary().")
        return value

    return property(get, doc=doc)


class Attributes(Estimator, Stored):
    n_jobs: int | None
    _compressed = False
    _found: tuple[Process, Fit | None]

    baseline_: Floats = _value("baseline", "Background rates: [type], or [piece, type].")
    influence_: Any = _value("influence", "Expected children: [source, target], or [component, source, target].")
    decay_: Any = _value("decay", "One number; or one for each component, target, or [source, target].")
    cutoff_: float = _value("cutoff", "The power law's c in (lag + c)^-p.")
    exponent_: float = _value("exponent", "The power law's p.")
    mark_exponent_: float = _value("mark_exponent", "How strongly a mark scales its event's influence.")
    fading_time_: float = _value("fading_time", "The age at which a fading baseline has fallen by a factor of e.")
    gamma_: Floats = _value("gamma", "Each sequence's factor on the baseline, in the order of its `sequence_labels`.")

    def __sklearn_is_fitted__(self) -> bool:
        return "_found" in vars(self)

    @property
    def _process(self) -> Process:
        self._check_fitted("_found")
        return self._found[0]

    @property
    def _fit(self) -> Fit:
        self._check_fitted("_found")
        if self._found[1] is None:
            raise NotFittedError("This model was given its parameters, so it has no results of a fit.")
        return self._found[1]

    def _additive(self, what: str) -> Process:
        """The process, unless its weights are those of the thesis' product model."""
        process = self._process
        if self._found[1] is not None and self._found[1].approximate:
            raise InputError(
                f'There is no {what} after method="approx": its weights serve classification and are not expected '
                'children. Fit with method="exact".'
            )
        return process

    @property
    def _estimates(self) -> Parameters:
        process = self._process
        if "estimates" not in vars(process):
            vars(process)["estimates"] = shown = process.present(process.theta, process.shape.values)
            for array in vars(shown).values():
                if isinstance(array, np.ndarray):
                    array.setflags(write=False)  # a change here would not reach the model
        estimates: Parameters = vars(process)["estimates"]
        return estimates

    @property
    def type_labels_(self) -> Labels:
        """The types, in the order of every array's axes."""
        return self._process.type_labels

    @property
    def unit_(self) -> str | None:
        """The unit of time, if the events named one."""
        return self._process.clock.unit

    @property
    def horizon_(self) -> float:
        """The lag up to which a power law's `influence_` counts children."""
        return self._power_law.horizon

    @property
    def amplitude_(self) -> Any:
        """The power law's K[source, target] in K (lag + c)^-p."""
        factor = np.exp(-self._power_law.log_integral())
        return self.influence_ * factor

    @property
    def _power_law(self) -> PowerLaw:
        if not isinstance(self._process.shape.kernel, PowerLaw):
            raise AttributeError('This needs kernel="power_law".')
        return self._process.shape.kernel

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
        return self._fit.log_likelihood

    @property
    def converged_(self) -> bool:
        """Whether the fit ended at an optimum."""
        return not self._fit.problem

    @property
    def aic_(self) -> float:
        """Akaike's information criterion."""
        return self._fit.aic

    @property
    def bic_(self) -> float:
        """The Bayesian information criterion, with the number of events as the sample size."""
        return self._fit.bic

    @property
    def notes_(self) -> list[str]:
        """What the summary says about how the fit ended."""
        return [self._fit.problem] * bool(self._fit.problem) + self._fit.notes

    @property
    def comparison_(self) -> list[dict[str, Any]]:
        """For options left as "auto": each candidate with its held-out log-likelihood."""
        return self._fit.comparison

    def standard_errors(self) -> Parameters:
        """Standard errors from the observed information; NaN for what is fixed, on a bound or not determined."""
        process, fit = self._additive("standard error"), self._fit
        if fit.standard_errors is None:
            if fit.data is None or fit.rules is None:
                raise InputError("This model was saved without standard errors: call standard_errors() before save.")
            data = Local(Timeline.under(process, fit.data), self.n_jobs) if isinstance(fit.data, Events) else fit.data
            fit.standard_errors = uncertainty.standard_errors(process, data, fit.rules, fit.learned)
        errors: Parameters = fit.standard_errors
        return errors

    def influence_graph(self, false_discovery_rate: float | None = None) -> Any:
        """Expected children as a SciPy sparse array [source, target], summed over components.

        With a `false_discovery_rate`, only the pairs that stand out from 0 by the Benjamini-Hochberg rule.
        """
        process = self._additive("influence graph")
        layout, children = process.layout, process.weights.sum(axis=0)
        if false_discovery_rate is not None:
            from scipy.stats import false_discovery_control, norm

            checks.tails(false_discovery_rate)
            errors = self.standard_errors().influence
            errors = np.array([layout.on_links(slot) for slot in (errors if process.shape.kernel.is_sum else [errors])])
            scores = np.divide(process.weights, errors, out=np.zeros(errors.shape), where=errors > 0)
            pvalues = np.minimum(norm.sf(scores.max(axis=0)) * layout.n_slots, 1)
            children = children * (false_discovery_control(pvalues) <= false_discovery_rate)
        return layout.sparse(children)

    def _complete(self) -> Fit | None:
        """The fit, with the figures that are worked out only when it is shown or saved."""
        process, fit = self._process, self._found[1]
        if fit is None or fit.data is None:
            return fit
        if isinstance(fit.data, Events):
            events = fit.data
            fit.described, fit.window = events.describe(), [float(events.starts.min()), float(events.ends.max())]
            if fit.residual_test is None and not fit.approximate:
                every = events.n_sequences * events.n_types // UNASKED_RUNS + 1
                tested = events if every == 1 else events.take_sequences(slice(None, None, every))
                fit.residual_test = diagnostics.residuals(process, tested, self.n_jobs).to_dict()
        coupled = process.layout.size + np.size(process.shape.values["gamma"]) if "gamma" in fit.learned else 0
        if not fit.approximate and process.layout.size <= UNASKED_WEIGHTS and coupled <= 1000:
            self.standard_errors()
        return fit

    def summary(self) -> str:
        """The estimates with their standard errors, the window, how the fit ended, and the residual test's verdict."""
        fit = self._complete()
        return summary.text(self._process, fit, None if fit is None else fit.standard_errors)

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON values."""
        process, fit = self._process, self._complete()
        shown: dict[str, Any] = {"model": summary.title(process), "types": process.type_labels, "unit": self.unit_}
        shown |= self._estimates.to_dict()
        if isinstance(process.shape.kernel, PowerLaw):
            shown |= {"amplitude": self.amplitude_, "horizon": self.horizon_}
        if not (fit and fit.approximate) and (process.shape.marks is None or process.law is not None):
            shown["spectral_radius"] = process.spectral_radius
        if fit is not None:
            window = process.clock.to_datetimes(fit.window)
            shown |= {"n_events": fit.n_events, "window": window, "log_likelihood": fit.log_likelihood}
            shown |= {} if fit.approximate else {"aic": fit.aic, "bic": fit.bic}
            shown |= {"converged": self.converged_, "notes": self.notes_, "residual_test": fit.residual_test}
            shown |= {"standard_errors": fit.standard_errors and fit.standard_errors.to_dict()}
            shown |= {"comparison": fit.comparison} if fit.comparison else {}
        result: dict[str, Any] = json_values(shown)
        return result

    def _state(self) -> dict[str, Any]:
        fit = self._complete()
        results = None if fit is None else vars(replace(fit, data=None, rules=None))
        state: dict[str, Any] = to_state({"options": self.get_params(), "process": self._process, "fit": results})
        return state

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        parts = from_state(state)
        check(parts["process"])
        model = cls(**parts["options"])
        model._found = parts["process"], None if parts["fit"] is None else Fit(**parts["fit"])
        return model
