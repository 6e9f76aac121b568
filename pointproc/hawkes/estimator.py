"""The Hawkes process as users meet it."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pointproc.base.estimator import ConvergenceWarning
from pointproc.base.forecast import Forecast
from pointproc.base.residuals import Residuals
from pointproc.events import Events, as_events
from pointproc.hawkes.attributes import Attributes
from pointproc.hawkes.distributed import Partitioned
from pointproc.hawkes.fitting import options, selection
from pointproc.hawkes.fitting.fit import fit_events
from pointproc.hawkes.forecasting.stream import Stream, simulate_afresh, simulate_onward
from pointproc.hawkes.likelihood import diagnostics
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.baselines import Constant
from pointproc.hawkes.model.from_params import given_marks, given_process
from pointproc.hawkes.model.kernels import MOST_EXPONENT, PowerLaw
from pointproc.hawkes.model.language import Language
from pointproc.hawkes.model.marks import Law
from pointproc.hawkes.model.process import Parameters
from pointproc.utils import checks, limits
from pointproc.utils.checks import Floats, Seed
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Hawkes(Attributes):
    """A multivariate Hawkes process, fitted by maximum likelihood.

    The intensity of type j is `baseline[j]` plus, for each earlier event l of the sequence,
    `influence[type of l, j] * decay * exp(-decay * (t - t_l))`.

    Parameters
    ----------
    decay : learned if None. A number fixes it; a list fixes the decays of a sum of exponentials.
    kernel : `"exp"`; `"power_law"`, (lag + cutoff)^-exponent; `"free"`, any mixture of exponentials over a grid of
        time scales; or `"auto"`, the best of these and of two exponentials on held-out events.
    n_components : the number of exponentials whose decays are learned.
    decay_by : `"shared"`, `"target"` or `"pair"`.
    horizon : the lag up to which a power law's influence counts children; by default the longest window.
    baseline : `"constant"`, `"fading"`, `"per_sequence"`, `Piecewise(...)` or `Periodic(...)`; numbers fix the rates.
    marks : `"exp"` scales an event's influence by exp(a * (mark - mark_reference)), as for magnitudes; `"power"` by
        (mark / mark_reference)^a, as for follower counts. The exponent a is learned.
    mark_reference : by default the smallest mark for `"exp"`, and 1 for `"power"`.
    mark_law : the law of future marks; by default that of the training events.
    bounds : by parameter name, a number that fixes it or `(low, high)`, with None for no bound.
    mask : a dense or sparse [source, target] that is 0 where there can be no influence.
    l1, l2 : penalties `l1 * sum(influence) + l2 / 2 * sum(influence^2)` in nats, or `"auto"`. They act on the
        weights alone: the kernel is learned without them.
    method : `"exact"`, or `"approx"` for the thesis' closed-form updates, which serve classification only.
    max_iter : the most steps of any one search.
    n_jobs : threads; by default the cores available. The result does not depend on it.
    """

    def __init__(
        self,
        decay: Any = None,
        *,
        kernel: str = "exp",
        n_components: int = 1,
        decay_by: str = "shared",
        horizon: Any = None,
        baseline: Any = "constant",
        marks: str | None = None,
        mark_reference: float | None = None,
        mark_law: Law | None = None,
        bounds: dict[str, Any] | None = None,
        mask: Any = None,
        l1: float | str = 0.0,
        l2: float | str = 0.0,
        method: str = "exact",
        max_iter: int = 500,
        n_jobs: int | None = None,
    ) -> None:
        self.decay = decay
        self.kernel = kernel
        self.n_components = n_components
        self.decay_by = decay_by
        self.horizon = horizon
        self.baseline = baseline
        self.marks = marks
        self.mark_reference = mark_reference
        self.mark_law = mark_law
        self.bounds = bounds
        self.mask = mask
        self.l1 = l1
        self.l2 = l2
        self.method = method
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @classmethod
    def from_params(
        cls,
        baseline: Any,
        influence: Any,
        decay: Any,
        n_jobs: int | None = None,
        *,
        decay_by: str | None = None,
        baseline_form: Constant | None = None,
        marks: str | None = None,
        mark_exponent: float = 1.0,
        mark_reference: float | None = None,
        mark_law: Law | None = None,
        type_labels: Any = None,
    ) -> Self:
        """A model with these parameters, shaped as the fitted attributes are. `influence` may be sparse.

        `baseline_form` is `Piecewise(changes)`, `Periodic(period, pieces)`, `Fading(fading_time)` or
        `PerSequence(gamma)`. `mark_reference` is 0 for `"exp"` and 1 for `"power"` unless given.
        """
        scaling = None if marks is None else given_marks(marks, mark_exponent, mark_reference)
        process = given_process(baseline, influence, decay, decay_by, baseline_form, type_labels)
        power_law = isinstance(decay, PowerLaw)
        model = cls(
            None if power_law else decay,
            kernel="power_law" if power_law else "exp",
            decay_by=process.shape.kernel.by,
            baseline=baseline_form or "constant",
            marks=marks,
            mark_reference=mark_reference,
            mark_law=mark_law,
            n_jobs=n_jobs,
        )
        options.check(model)
        model._found = replace(process, shape=replace(process.shape, marks=scaling), law=mark_law), None
        return model

    @classmethod
    def from_power_law(
        cls, baseline: Any, amplitude: Any, cutoff: float, exponent: float, horizon: float | None = None, **others: Any
    ) -> Self:
        """A model with the kernel `amplitude[source, target] * (lag + cutoff)^-exponent`.

        `horizon`, a million cutoffs by default, is the lag up to which `influence_` counts children. `others` are
        the options of `from_params`.
        """
        cutoff, exponent = float(checks.positive("cutoff", cutoff)), float(checks.positive("exponent", exponent))
        if exponent > MOST_EXPONENT:
            raise InputError(f"exponent must be at most {MOST_EXPONENT:g}, but is {exponent}; use an exponential.")
        kernel = PowerLaw(
            cutoff, exponent, float(checks.positive("horizon", 1e6 * cutoff if horizon is None else horizon))
        )
        amplitude = amplitude if hasattr(amplitude, "tocsr") else checks.non_negative("amplitude", amplitude)
        return cls.from_params(baseline, amplitude * np.exp(kernel.log_integral()), kernel, **others)

    def fit(self, events: Any, y: None = None, *, words: Any = None) -> Self:
        """Fit `Events`, a bare array of times, or, with the extra `dask`, Parquet, a Dask frame or `Partitioned`.

        `words`, counts [event, word] in the order in which the events were given, adds the thesis' language model.
        """
        options.check(self)
        if isinstance(events, str | os.PathLike | Partitioned) or hasattr(events, "__dask_graph__"):
            from pointproc.hawkes.distributed.fit import fit_partitioned

            if words is not None:
                raise InputError("Hawkes does not support words for partitioned data: load the events into memory.")
            process, fit = fit_partitioned(self, events)
        else:
            events = as_events(events)
            chosen, comparison = selection.choose(self, events) if selection.is_open(self) else ({}, [])
            process, fit = fit_events(type(self)(**self.get_params() | chosen) if chosen else self, events)
            fit.comparison = comparison
        if words is not None:
            process = replace(process, language=Language.fit(as_events(events), words))
        self._found = process, fit
        if fit.problem:
            warnings.warn(fit.problem, ConvergenceWarning, stacklevel=2)
        return self

    def _likelihood(self, events: Any) -> Likelihood:
        process = self._process
        return Likelihood(Timeline.under(process, as_events(events)), process.layout, process.shape, self.n_jobs)

    def log_likelihood(self, events: Any, *, words: Any = None) -> float:
        """The log-likelihood of these events, and of their `words` if given. Tied events do not excite each other."""
        value = self._likelihood(events).value(self._process.theta)
        if words is None:
            return value
        if self._process.language is None:
            raise InputError("This model has no language model: give fit the events' words.")
        return value + self._process.language.log_likelihood(as_events(events), words)

    def score(self, events: Any, y: None = None) -> float:
        """The log-likelihood, for scikit-learn's searches."""
        return self.log_likelihood(events)

    def log_likelihood_and_gradient(self, events: Any) -> tuple[float, Parameters]:
        """The log-likelihood, and its derivative in every parameter."""
        process, likelihood = self._process, self._likelihood(events)
        n, cost = process.layout.n_types, likelihood.cost
        sums, slopes = likelihood.derivatives(process.theta, process.shape.values)
        return float(sums[:n].sum() - cost @ process.theta), process.present(sums[n:] - cost, slopes)

    def objective(self, events: Any) -> Callable[[Any], tuple[float, Floats]]:
        """For outside optimisers: the negative log-likelihood and its gradient at `[baseline, influence.ravel()]`.

        The kernel is this model's, or, before a fit, has the fixed `decay`. Of a sparse influence, x holds the entries.
        """
        if not self.__sklearn_is_fitted__() and self.decay is not None:
            return options.unfitted_likelihood(self, as_events(events)).objective()
        return self._likelihood(events).objective()

    def intensity(self, events: Any, times: Any) -> Floats:
        """[time, type]: the intensity just before each of these times, given one sequence of events."""
        return diagnostics.at_times(self._process, as_events(events), times, False, self.n_jobs)

    def compensator(self, events: Any, times: Any) -> Floats:
        """[time, type]: the integral of the intensity from the start of the window to each of these times."""
        return diagnostics.at_times(self._process, as_events(events), times, True, self.n_jobs)

    def _or_training(self, events: Any) -> Events:
        if events is None and not isinstance(self._fit.data, Events):
            raise InputError("This model does not hold its training events: pass them.")
        return as_events(self._fit.data if events is None else events)

    def residuals(self, events: Any = None) -> Residuals:
        """The time-rescaled gaps of these events, or of the training events, with their Kolmogorov-Smirnov test."""
        return diagnostics.residuals(self._additive("residual test"), self._or_training(events), self.n_jobs)

    def causes(self, events: Any) -> diagnostics.Causes:
        """Each event's probability of being background, and its likeliest parent."""
        return diagnostics.causes(self._additive("attribution"), as_events(events), self.n_jobs)

    def simulate(
        self, end: Any, n_sequences: int = 1, seed: Seed = None, *, history: Any = None, method: str = "branching"
    ) -> Events:
        """Simulated events from time 0 to `end`, or onward from the end of one sequence's `history`.

        Both methods are exact: `"branching"` draws each event's children, and `"thinning"` is Ogata's. A baseline per
        sequence uses its gammas in order if `n_sequences` is their number, and otherwise their mean of 1.
        """
        process, rng = self._additive("simulation"), np.random.default_rng(seed)
        limits.refuse_above(checks.count("n_sequences", n_sequences), limits.MAX_SIMULATED_EVENTS, "sequences")
        checks.one_of("method", method, ("branching", "thinning"))
        if history is None:
            return simulate_afresh(process, end, n_sequences, rng, method)
        return simulate_onward(process, as_events(history), end, n_sequences, rng, method)

    def stream(self, history: Any = None) -> Stream:
        """Follow one sequence from the end of its `history`, or from time 0, at constant cost for each new event."""
        return Stream(self._additive("forecast"), None if history is None else as_events(history))

    def forecast(self, history: Any, edges: Any, seed: Seed = None, *, n_samples: int = 1000) -> Forecast:
        """Counts in the bins between `edges`, after one sequence's `history`: the exact mean, simulated intervals."""
        return self.stream(history).forecast(edges, seed, n_samples)

    def expected_size(self, history: Any) -> float:
        """The expected final size of a cascade: its events so far and all their descendants; inf if they explode.

        A fading baseline's events count too. A baseline that never ends is left out.
        """
        return self.stream(history).expected_size()

    def plot_intensity(self, events: Any = None, sequence: int = 0, ax: "Axes | None" = None) -> "Axes":
        """Draw the intensity over the window of one sequence: by type for up to eight, else in total."""
        from pointproc.base import plots

        shown = self._or_training(events).take_sequences(sequence).in_unit(self.unit_)
        grid = np.linspace(shown.starts[0], shown.ends[0], 2000)
        if len(shown) <= 10_000 and len(self.type_labels_) <= 8:  # with the jump at each event
            grid = np.sort(np.r_[grid, shown.times, np.nextafter(shown.times, np.inf)])
        values, names = self.intensity(shown, grid), self.type_labels_
        if len(names) > 8:
            values, names = values.sum(axis=1), names[:1]
        return plots.intensity(grid, values, names, shown.times, shown.clock, ax)

    def plot_influence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the matrix of expected children, for at most the 1,000 types with the most."""
        from pointproc.base import plots

        graph = self._process.layout.sparse(self._process.weights.sum(axis=0))
        shown = np.sort(np.argsort(-graph.sum(axis=1))[:1000])
        return plots.influence(graph[shown][:, shown].toarray(), self.type_labels_[shown], ax)

    def plot_residuals(self, events: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the quantiles of the residuals against those of the unit exponential."""
        return self.residuals(events).plot(ax)
