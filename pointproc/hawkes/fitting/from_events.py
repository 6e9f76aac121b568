"""The fit of events in memory, from start to end."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from pointproc.events import Events, matching
from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.fitting.automatic import fit_by_options
from pointproc.hawkes.fitting.covariates import for_fit
from pointproc.hawkes.fitting.delays.counted import Counted, with_note
from pointproc.hawkes.fitting.delays.settling import as_asked, settled, with_rivals
from pointproc.hawkes.fitting.fit import fit_closed_form
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.result import Fit, Rival
from pointproc.hawkes.fitting.rounded.fit import Fitted, fit_rounded, spread_note
from pointproc.hawkes.likelihood import rounded
from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.rounded_part import part_of
from pointproc.hawkes.model.baselines.covariate_table import Frame
from pointproc.hawkes.model.process import Process
from pointproc.utils.errors import InputError


def fit_events(options: Options, events: Events, covariates: Frame = None) -> Assessment:
    """Choose what the options leave open, and fit."""
    if not len(events):
        raise InputError("events holds no events, so there is nothing to fit.")
    options = options.in_order_of(events.type_labels)
    if covariates is not None:
        prepared = for_fit(covariates, events, options.covariates_by == "type", options.method == AUTO)
        options = replace(options, covariates=prepared)
    counted = Counted.if_suited(options, events)
    settlement = settled(options, events, counted)
    fit, data, scatter = _fit_settled(settlement.options, events, counted)
    rivals = [Rival(fit_by_options(each, data), log_odds) for each, log_odds in settlement.rivals]
    fit = as_asked(with_rivals(fit, rivals), options)
    if scatter is not None and rivals:
        scatter = replace(scatter, anchor=replace(scatter.anchor, rivals=fit.rivals))
    return Assessment.of(fit, data.showing(events) if isinstance(data, Counted) else data, scatter)


def _fit_settled(options: Options, events: Events, counted: Counted | None) -> Fitted:
    if counted is not None:
        return Fitted(with_note(fit_by_options(options, counted), counted.tick), counted)
    if events.resolution and options.method == AUTO:
        return fit_rounded(options, RoundedInMemory(events, options.n_jobs), partial(_delay_of_counts, options, events))
    data = InMemory.of(events.spread(), options.n_jobs)
    fit = fit_closed_form(options, data) if options.method == "approx" else fit_by_options(options, data)
    return Fitted(fit.with_notes(spread_note(events.resolution, events.clock)) if events.resolution else fit, data)


def _delay_of_counts(options: Options, events: Events, chosen: Fit) -> Fitted | None:
    """The fit of a delay that was chosen on made-up times, if the events suit the likelihood of counts."""
    delayed = replace(options, kernel="gamma", horizon=None)
    if not options.chooses_kernel or (counted := Counted.if_suited(delayed, events)) is None:
        return None
    fit = _fit_settled(delayed, events, counted).fit
    result = replace(fit.result, comparison=chosen.result.comparison)
    fit = replace(fit, process=replace(fit.process, has_chosen_kernel=True), result=result)
    return Fitted(fit.with_notes("The gamma kernel was chosen from the data, which show a delay."), counted)


def starting_likelihood(options: Options, events: Events) -> Likelihood:
    """The likelihood at the shape from which a fit would start."""
    if options.varying_influence is not None:
        raise InputError("Hawkes does not support an objective with varying_influence before a fit.")
    data = InMemory.of(events, options.n_jobs)
    plan = make_plan(options.in_order_of(events.type_labels), data, time_scales(data))
    return data.at(plan.layout, plan.shape)


@dataclass(frozen=True, eq=False)
class RoundedInMemory:
    """`Rounded` over events."""

    events: Events
    n_jobs: int | None

    @cached_property
    def part(self) -> Ticked:
        return part_of(self.events)

    def as_given(self) -> InMemory:
        return InMemory.of(self.events, self.n_jobs)

    def distinct(self) -> InMemory | None:
        is_whole = self.part.timeline.counts.sum() == len(self.events)
        return InMemory.of(matching.without_repeats(self.events), self.n_jobs) if is_whole else None

    def spread(self) -> InMemory:
        return self._made_up(matching.as_scored(self.events))

    def imputed(self, process: Process) -> InMemory:
        return replace(self._made_up(rounded.drawn(process, self.events, self.n_jobs)), is_drawn=True)

    def _made_up(self, events: Events) -> InMemory:
        return replace(InMemory.of(events, self.n_jobs), tick=self.events.resolution)
