"""The Hawkes process as users meet it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pointproc.base.estimator import ConvergenceWarning
from pointproc.base.forecast import Forecast
from pointproc.base.next_event import NextEvent
from pointproc.base.residuals import Residuals
from pointproc.base.steps import Steps
from pointproc.events import Events, as_events, matching
from pointproc.events.moments import Times
from pointproc.hawkes import figures, saving
from pointproc.hawkes.attributes import Attributes
from pointproc.hawkes.distributed.source import Partitioned, is_partitioned
from pointproc.hawkes.fitting.from_events import fit_events, starting_likelihood
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.forecasting import simulation
from pointproc.hawkes.forecasting.ensemble import Doubt
from pointproc.hawkes.forecasting.family import with_parents_in_history
from pointproc.hawkes.forecasting.steps import one_step
from pointproc.hawkes.forecasting.stream import Stream, simulate_afresh
from pointproc.hawkes.forecasting.unseen import until_last_watched
from pointproc.hawkes.forecasting.watch import simulate_onward
from pointproc.hawkes.likelihood import diagnostics, rounded
from pointproc.hawkes.likelihood.causes import Causes, causes
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import by_type, links
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.baselines.covariate_table import Frame
from pointproc.hawkes.model.baselines.pieces import Piecewise
from pointproc.hawkes.model.from_params import given_kernel, given_power_law, given_process
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.language import Language
from pointproc.hawkes.model.mark_laws import Law
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.posterior import Posterior, with_table
from pointproc.hawkes.model.process import Figures, Process
from pointproc.hawkes.model.varying import Varying
from pointproc.hawkes.nonlinear import fitted as linked
from pointproc.hawkes.nonlinear.from_params import given_linked_process
from pointproc.hawkes.nonlinear.options import UnsupportedError
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.routing import with_links
from pointproc.utils import caller, checks, containers, limits
from pointproc.utils.checks import Floats, Matrix, Seed
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@with_links
class Hawkes(Attributes):
    """A multivariate Hawkes process. What you give is kept, and what you leave out is learned.

    With one exponential and a constant baseline, the intensity of type j is `baseline[j]` plus, for each earlier
    event l of the sequence, `influence[type of l, j] * decay * exp(-decay * (t - t_l))`.

    Parameters
    ----------
    decay : float or array, optional
        Learned if None. A number fixes it; a list fixes the decays of a sum of exponentials.
    link : {"linear", "softplus", "exp"}
        The intensity is this function of the sum. Under the last two an influence may be negative, and the kernel,
        if left out, is a signed bank of exponentials. They take no marks, and a baseline in pieces or a learned one.
    kernel : {"exp", "power_law", "free", "auto"} or Kernel, optional
        `"power_law"` is (lag + cutoff)^-exponent, and `"free"` any mixture of exponentials over a grid of time scales.
        By default the data choose among these and short sums of exponentials.
    n_components : int
        The number of exponentials whose decays are learned.
    decay_by : {"shared", "target", "pair"}
    horizon : float or duration, optional
        The lag up to which a power law's influence counts children; by default the longest window.
    baseline : {"constant", "fading", "per_sequence", "auto"}, Baseline, or rates, optional
        Such as `Piecewise(...)` or `Periodic(...)`. Numbers fix the rates. By default rhythms, trends, steps and
        outages are learned.
    varying_influence : Piecewise or "smooth", optional
        A factor on each event's influence, by its time; see `reproduction`. The baseline is then constant unless given.
    covariates_by : {"shared", "type"}
        Whether the types share the effects of the covariates that `fit` is given. With `"type"`, the rest of the
        background is constant unless `baseline` names it.
    marks : {"exp", "power"}, optional
        `"exp"` scales an event's influence by exp(a * (mark - mark_reference)), as for magnitudes; `"power"` by
        (mark / mark_reference)^a, as for follower counts. The exponent a is learned.
    mark_reference : float, optional
        By default the smallest mark for `"exp"`, and 1 for `"power"`.
    mark_law : GutenbergRichter, Pareto, Empirical or Tailed, optional
        The law of future marks. By default that of the training events, with a fitted tail unless the method is exact.
    bounds : dict, optional
        By parameter name, a number that fixes it or `(low, high)`, with None for no bound.
    mask : dense or sparse matrix, optional
        [source, target], 0 where there can be no influence.
    l1, l2 : float or "auto"
        Penalties `l1 * sum(influence) + l2 / 2 * sum(influence^2)` in nats. The kernel is learned without them.
        `"auto"` shrinks a thin network by empirical Bayes, as the default does if neither is given.
    method : {"auto", "exact", "approx"}
        `"exact"` is plain maximum likelihood, with one exponential and a constant baseline unless others are named.
        `"approx"` is the thesis' closed-form updates, which serve classification only.
    max_iter : int
        The most steps of any one search.
    n_jobs : int, optional
        Threads; by default the cores available. The result does not depend on it.

    Examples
    --------
    >>> events = Hawkes.from_params(baseline=0.5, influence=0.6, decay=2.0).simulate(20_000, seed=0)
    >>> model = Hawkes().fit(events)
    >>> round(model.spectral_radius_, 1), round(model.decay_)
    (0.6, 2)

    References
    ----------
    A. G. Hawkes (1971). Spectra of some self-exciting and mutually exciting point processes. Biometrika 58(1), 83-90.
    """

    _linked: LinkedProcess | linked.LinkedFit | None = None  # in place of `_found`, under a link

    def __init__(
        self,
        decay: Matrix | None = None,
        *,
        link: str = "linear",
        kernel: str | Kernel | None = None,
        n_components: int = 1,
        decay_by: str = "shared",
        horizon: Times | None = None,
        baseline: str | Baseline | ArrayLike | None = None,
        varying_influence: Piecewise | str | None = None,
        covariates_by: str = "shared",
        marks: str | None = None,
        mark_reference: float | None = None,
        mark_law: Law | None = None,
        bounds: dict[str, Any] | None = None,
        mask: Matrix | None = None,
        l1: float | str | None = None,
        l2: float | str | None = None,
        method: str = "auto",
        max_iter: int = 500,
        n_jobs: int | None = None,
    ) -> None:
        self.decay = decay
        self.link = link
        self.kernel = kernel
        self.n_components = n_components
        self.decay_by = decay_by
        self.horizon = horizon
        self.baseline = baseline
        self.varying_influence = varying_influence
        self.covariates_by = covariates_by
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

    @property
    def _options(self) -> Options:
        return Options(**self.get_params(deep=False))

    @classmethod
    def from_params(
        cls,
        baseline: ArrayLike,
        influence: Matrix,
        decay: Matrix | None = None,
        n_jobs: int | None = None,
        *,
        link: str = "linear",
        link_scale: ArrayLike | None = None,
        kernel: Kernel | None = None,
        decay_by: str | None = None,
        baseline_form: Baseline | None = None,
        varying_influence: Piecewise | None = None,
        influence_factors: ArrayLike | None = None,
        marks: str | None = None,
        mark_exponent: float = 1.0,
        mark_reference: float | None = None,
        mark_law: Law | None = None,
        type_labels: ArrayLike | None = None,
    ) -> Self:
        """A model with these parameters, shaped as the fitted attributes are. `influence` may be sparse.

        Give the `decay` of an exponential, or any `kernel` with all its values. `baseline_form` is a `Baseline`, such
        as `Piecewise(changes)`, `Periodic(period, pieces)`, `Fading(fading_time)` or `PerSequence(gamma)`.
        `mark_reference` is 0 for `"exp"` and 1 for `"power"` unless given. With
        `varying_influence=Piecewise(changes)`, `influence_factors` multiply the influence of parents in each piece.

        Under a `link` the influence has either sign. With x the sum of the kernels, the intensity is
        `baseline * exp(x)`, or `link_scale * log(1 + exp((c + x) / link_scale))`, where c is such that it is the
        baseline at x = 0. The scale is 1 unless given.
        """
        effect = None if marks is None else Marks.checked(marks, mark_exponent, mark_reference)
        if type_labels is None:
            type_labels = by_type.types_named_by(baseline, influence)
        given = given_kernel(decay, decay_by, kernel)
        model = cls(
            decay,
            link=link,
            kernel=kernel or "exp",
            decay_by=given.owner if kernel is None else "shared",
            baseline=baseline_form or "constant",
            varying_influence=varying_influence,
            marks=marks,
            mark_reference=mark_reference,
            mark_law=mark_law,
            n_jobs=n_jobs,
        )
        if checks.one_of("link", link, links.NAMES) != links.LINEAR:
            if influence_factors is not None:
                raise UnsupportedError("influence_factors=", link)
            model._linked = given_linked_process(model._options, baseline, influence, given, link_scale, type_labels)
            return model
        if link_scale is not None:
            raise InputError('link_scale needs link="softplus".')
        process = given_process(baseline, influence, given, baseline_form, effect, type_labels)
        if varying_influence is not None or influence_factors is not None:
            varying = Varying.given(varying_influence, influence_factors)
            process = replace(process, shape=replace(process.shape, varying=varying))
        model._found = replace(process, law=model._options.mark_law)
        return model

    @classmethod
    def from_power_law(
        cls,
        baseline: ArrayLike,
        amplitude: Matrix,
        cutoff: float,
        exponent: float,
        horizon: float | None = None,
        **others: Any,
    ) -> Self:
        """A model with the kernel `amplitude[source, target] * (lag + cutoff)^-exponent`.

        `horizon`, a million cutoffs by default, is the lag up to which `influence_` counts children. `others` are
        the options of `from_params`.
        """
        kernel = given_power_law(cutoff, exponent, horizon)
        if not hasattr(amplitude, "tocsr"):
            numbers = checks.non_negative("amplitude", amplitude)
            amplitude = amplitude if containers.is_pandas(amplitude) else numbers  # a frame keeps its labels
        model = cls.from_params(baseline, amplitude * np.exp(kernel.log_integral), kernel=kernel, **others)
        return model.set_params(kernel="power_law")  # so that a fit learns the law anew

    def fit(
        self,
        events: Events | Times | Partitioned,
        y: None = None,
        *,
        words: Matrix | None = None,
        covariates: Frame = None,
    ) -> Self:
        """Fit `Events`, a bare array of times, or, with the extra `dask`, Parquet, a Dask frame or `Partitioned`.

        `words`, counts [event, word] in the order in which the events were given, adds the thesis' language model.

        `covariates` is a frame with the columns time, optionally sequence, and numbers that hold from that time on.
        The background is then proportional to `exp(covariate_effects_ . covariates)`.
        """
        if covariates is None and self.covariates_by == "type":
            raise InputError('covariates_by="type" needs covariates: give them to fit.')
        if is_partitioned(events):
            from pointproc.hawkes.distributed.fit import fit_partitioned

            if words is not None or covariates is not None:
                refused = "covariates" if words is None else "words"
                raise InputError(
                    f"Hawkes does not support {refused} for partitioned data: load the events into memory."
                )
            fit = fit_partitioned(self._options, events if isinstance(events, Partitioned) else Partitioned(events))
        else:
            events = as_events(events)
            fit = fit_events(self._options, events, covariates)
            if words is not None:
                fit = replace(fit, process=replace(fit.process, language=Language.fit(events, words)))
        self._found = fit
        if fit.result.problem:
            caller.warn(fit.result.problem, ConvergenceWarning)
        return self

    def with_covariates(self, covariates: Frame) -> Self:
        """A copy that knows further values of the covariates, such as future ones, with times on the model's clock.

        They take over from their first time on. The last values of a sequence always hold for ever.
        """
        return self._knowing(covariates, None, with_fit=True)

    def _knowing(self, covariates: Frame, events: Events | Times | None, with_fit: bool = False) -> Self:
        """This model with further values, whose times are on the events' clock; only `with_fit` is it still a fit."""
        if covariates is None:
            return self
        clock = self.clock_ if events is None else as_events(events).clock.completed_by(self.clock_)
        table = self._covariates.table_with(covariates, clock)
        model, fit = self._with_process(with_table(self._process, table)), self._fit_if_any
        if with_fit and fit is not None:
            drawn = Posterior(model._process, tuple(with_table(part, table) for part in fit.posterior.parts))
            model._found = replace(fit, process=model._process, recorded=fit.record(), drawn=drawn)
        return model

    def _likelihood(self, events: Events | Times) -> Likelihood:
        process = self._process
        scored = rounded.as_scored(process, as_events(events), self.n_jobs)
        return Likelihood(Timeline.under(process, scored), process.layout, process.shape, self.n_jobs)

    def log_likelihood(self, events: Events | Times, *, words: Matrix | None = None, covariates: Frame = None) -> float:
        """The log-likelihood of these events, and of their `words` if given. Rounded times are read as in a fit.

        Here and in other methods, `covariates` gives further values, as `with_covariates` does, on the events' clock.
        """
        value = rounded.log_likelihood(self._knowing(covariates, events)._process, as_events(events), self.n_jobs)
        if words is None:
            return value
        if self._process.language is None:
            raise InputError("This model has no language model: give fit the events' words.")
        return value + self._process.language.log_likelihood(as_events(events), words)

    def log_likelihood_and_gradient(self, events: Events | Times) -> tuple[float, Figures]:
        """The log-likelihood, and its derivative in every parameter."""
        process, likelihood = self._process, self._likelihood(events)
        n, cost = process.layout.n_types, likelihood.cost
        sums, slopes = likelihood.derivatives(process.theta, process.shape.values)
        value = float(sums[:n].sum() - cost @ process.theta)
        if rounded.is_imputed(process, as_events(events)):
            value = self.log_likelihood(events)
        return value, process.present(sums[n:] - cost, slopes)

    def objective(self, events: Events | Times) -> Callable[[ArrayLike], tuple[float, Floats]]:
        """For outside optimisers: the negative log-likelihood and its gradient at `[baseline, influence.ravel()]`.

        The kernel is this model's, or, before a fit, has the fixed `decay`. Of a sparse influence, x holds the entries.
        """
        if not self.__sklearn_is_fitted__() and self.decay is not None:
            return starting_likelihood(self._options, matching.as_scored(as_events(events))).objective()
        return self._likelihood(events).objective()

    def intensity(self, events: Events | Times, times: Times) -> Floats:
        """[time, type]: the intensity just before each of these times, given one sequence of events."""
        return diagnostics.at_times(self._process, as_events(events), times, False, self.n_jobs)

    def compensator(self, events: Events | Times, times: Times) -> Floats:
        """[time, type]: the integral of the intensity from the start of the window to each of these times."""
        return diagnostics.at_times(self._process, as_events(events), times, True, self.n_jobs)

    def _or_training(self, events: Events | Times | None) -> Events:
        if events is not None:
            return as_events(events)
        if self._fit.events is None:
            raise InputError("This model does not hold its training events: pass them.")
        return self._fit.events

    def residuals(self, events: Events | Times | None = None, *, covariates: Frame = None) -> Residuals:
        """The time-rescaled gaps of these events, or of the training events, with the verdict of all the tests."""
        process = self._knowing(covariates, events)._additive("residual test")
        tested, fit = self._or_training(events), self._fit_if_any
        origin = Origin() if fit is None else fit.origin(None if events is None else tested)
        return diagnostics.residuals(process, tested, origin, self.n_jobs)

    def causes(self, events: Events | Times) -> Causes:
        """Each event's probability of being background, and its likeliest parent."""
        return causes(self._additive("attribution"), as_events(events), self.n_jobs)

    def simulate(
        self,
        end: Times,
        n_sequences: int = 1,
        seed: Seed = None,
        *,
        history: Events | Times | None = None,
        method: str = "branching",
        parents: bool = False,
        covariates: Frame = None,
    ) -> Events:
        """Simulated events from time 0 to `end`, or onward from the end of one sequence's `history`.

        Both methods are exact: `"branching"` draws each event's children, and `"thinning"` is Ogata's. A baseline per
        sequence uses its gammas in order if `n_sequences` is their number, and otherwise their mean of 1.

        With `parents`, the events' `parents` hold each one's true parent, numbered as in `causes`.
        """
        process, rng = self._knowing(covariates, history)._additive("simulation"), np.random.default_rng(seed)
        simulation.check_request(n_sequences, method)
        if parents and method != "branching":
            raise InputError(f'Hawkes does not support parents=True with method="{method}", which draws no children.')
        if history is None:
            return simulate_afresh(process, end, n_sequences, rng, method, parents, self.n_jobs)
        past = as_events(history)
        if parents and past.with_history().gaps:
            raise InputError("Hawkes does not support parents=True after a history with unobserved spans.")
        follow = partial(Stream, process, keeps_parents=parents)
        events = simulate_onward(process, follow, past, end, n_sequences, rng, method)
        return with_parents_in_history(process, events, rng) if parents else events

    def _stream_inputs(
        self, history: Events | Times | None, uncertainty: bool
    ) -> tuple[Process, Events | None, Doubt | None, int | None]:
        process, fit, doubt = self._additive("forecast"), self._fit_if_any, None
        if uncertainty and fit is not None and fit.has_posterior:
            doubt = Doubt(lambda: fit.posterior.members, fit.result.n_events / max(fit.result.n_parameters, 1))
        return process, None if history is None else as_events(history), doubt, self.n_jobs

    def stream(self, history: Events | Times | None = None, *, uncertainty: bool = True) -> Stream:
        """Follow one sequence from the end of its `history`, or from time 0, at constant cost for each new event.

        `uncertainty` is as for `forecast`.
        """
        return Stream.lasting(*self._stream_inputs(history, uncertainty))

    def forecast(
        self,
        history: Events | Times | None,
        edges: Times,
        seed: Seed = None,
        *,
        n_samples: int = 1000,
        uncertainty: bool = True,
        covariates: Frame = None,
    ) -> Forecast:
        """Counts in the bins between `edges`, after one sequence's `history`: a computed mean, simulated intervals.

        A fitted model averages over its posterior, without the draws that explode unless most do. With
        `uncertainty=False` the estimates are taken as the truth. `covariates` gives their future values; without it,
        the last known ones hold.
        """
        history = None if history is None else until_last_watched(as_events(history))
        model = self._knowing(covariates, history, with_fit=uncertainty)
        return Stream(*model._stream_inputs(history, uncertainty)).forecast(edges, seed, n_samples)

    def one_step(self, events: Events | Times, *, covariates: Frame = None) -> Steps:
        """For each event, from those before it: its log-likelihood, its expected time and the chance of each type."""
        return one_step(self._knowing(covariates, events)._additive("prediction"), as_events(events), self.n_jobs)

    def next_event(self, history: Events | Times | None, *, covariates: Frame = None) -> NextEvent:
        """The time and the type of the first event after the window of one sequence's `history`."""
        return Stream(*self._knowing(covariates, history)._stream_inputs(history, uncertainty=False)).next_event()

    def expected_size(self, history: Events | Times, *, uncertainty: bool = True) -> float:
        """The expected final size of a cascade: its events so far and all their descendants; inf if they explode.

        A fading baseline's events count too. A baseline that never ends is left out. For `uncertainty`,
        see `forecast`.
        """
        return Stream(*self._stream_inputs(history, uncertainty)).expected_size()

    def sample_parameters(self, n: int, seed: Seed = None) -> list[Self]:
        """`n` models whose parameters are drawn from the posterior.

        The posterior holds up to 1,000 draws, so more than that repeat. A draw may have another kernel or background
        than this model, if the fit nearly chose that one.
        """
        posterior, rng = self._posterior.compact, np.random.default_rng(seed)
        n_weights = checks.count("n", n) * posterior.size
        limits.refuse_above(n_weights, limits.MAX_WEIGHTS, "weights in the drawn models", "Ask for fewer.")
        draws = np.resize(rng.permutation(len(posterior)), n)
        return [self._with_process(process) for process in posterior.processes(draws)]

    def _with_process(self, process: Process) -> Self:
        model = copy.copy(self)
        model._found = process
        return model

    def plot(self, events: Events | Times | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        """Draw one figure with the background, the kernel, the influence and the residuals, and give its first axes.

        The background is that of the busiest sequence of these `events`, or of the training events. A model that holds
        no events draws it over their window, and leaves the residuals out.
        """
        checks.tails(level)
        process, fit = self._additive("figure of the fit"), self._fit_if_any
        known = as_events(events) if events is not None else fit.events if fit is not None else None
        title, sequence = "Background", self._window() if known is None else known
        if sequence.n_sequences > 1:
            sequence = sequence.take_sequences(int(np.diff(sequence.offsets).argmax()))
            title += f" of sequence {sequence.sequence_labels[0]}, which has the most events"
        posterior = self._posterior_if_any
        influence: Callable[[Axes], object] = self.plot_influence
        if posterior is not None and process.layout.n_types == 1:
            influence = partial(figures.branching_ratio, posterior, level)
        panels: list[tuple[str, Callable[[Axes], object]]] = [
            (title, partial(figures.background, process, posterior, sequence, level)),
            ("Kernel", lambda axes: self.plot_kernel(level=level, ax=axes)),
            ("Influence", influence),
        ]
        if process.shape.varying is not None:
            panels.append(("Reproduction number", lambda axes: self.plot_reproduction(level=level, ax=axes)))
        if known is not None:
            panels.append(("Residuals", partial(self.plot_residuals, known)))
        return figures.overview(panels, ax)

    def _window(self) -> Events:
        """No events, in the training window; or for given parameters, in the time of many waits for a child."""
        process, fit = self._process, self._fit_if_any
        start, end = (0.0, figures.WINDOW_WAITS / process.overall_decay) if fit is None else fit.record().window
        if fit is None and process.shape.varying is not None:
            end = max(end, 1.5 * process.shape.varying.changes[-1])
        return Events([], window=(start, end), marks=[])

    def plot_kernel(self, lags: Times | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        """Draw `kernel_values` for the six strongest pairs, with a band of this probability if the model was fitted.

        By default the lags reach until 99% of the children have come; a long tail is drawn on logarithmic axes.
        """
        checks.tails(level)
        at = None if lags is None else self._lags(lags)
        return figures.kernel(self._additive("kernel"), self._posterior_if_any, at, level, ax)

    def plot_reproduction(self, times: Times | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        """Draw `reproduction`, by default over the training window, with a band if the model was fitted."""
        checks.tails(level)
        process, window = self._additive("reproduction number"), self._window()
        at = np.linspace(window.starts[0], window.ends[0], figures.GRID_POINTS) if times is None else self._times(times)
        return figures.reproduction(process, self._posterior_if_any, at, level, ax)

    def plot_intensity(
        self, events: Events | Times | None = None, sequence: int = 0, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the intensity over the window of one sequence: by type for up to eight, else in total."""
        return figures.intensity(self._process, self._or_training(events).take_sequences(sequence), self.n_jobs, ax)

    def plot_influence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the matrix of expected children, for at most the 1,000 types with the most."""
        return figures.influence(self._process, ax)

    def plot_residuals(self, events: Events | Times | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the quantiles of the residuals against those of the unit exponential."""
        return self.residuals(events).plot(ax)

    def _state(self) -> dict[str, Any]:
        options = self.get_params(deep=False)
        options |= by_type.options(options, self.type_labels_)  # a file keeps no labels of theirs
        return saving.to_state(options, self._process, self._fit_if_any)

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return saving.from_version_1(state) if version == 1 else state

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        if linked.STATE_KEY in state:
            options, with_link = linked.from_state(state)
            model = cls(**options)
            model._linked = with_link
            return model
        options, found = saving.from_state(state)
        model = cls(**options)
        model._found = found
        return model
