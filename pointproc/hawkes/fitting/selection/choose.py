"""The order in which candidates are tried, from the plain model on."""

from dataclasses import dataclass, replace

import numpy as np

from pointproc.hawkes.fitting import shrinkage
from pointproc.hawkes.fitting.background import choice, screening
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.delays.echoes import Echo
from pointproc.hawkes.fitting.delays.peaks import constant_rate_value
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.selection import delays, kernels
from pointproc.hawkes.fitting.selection.candidates import Candidate, Fitter
from pointproc.hawkes.fitting.selection.narrow import NarrowFitter, fitter_for
from pointproc.hawkes.fitting.selection.probes import FIT_ALONE, FITTED_ROWS, SEARCHED_ROWS, Probes, count_rows
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.kernels.exponential import rates_between
from pointproc.hawkes.model.kernels.gamma import Gamma
from pointproc.utils.checks import Floats

LEAST_EVENTS = 12  # with fewer, no term of a background could earn its price
TABLE_RATIO = 4.0  # between the time scales that a background competes with
MOST_TABLE_SCALES = 12
WITHIN_REACH = 50.0  # nats by which a background may lead, for a long tail to be tried in its place
DELAY_WITHIN_REACH = 200.0  # the same for a delay, which can look much like a rhythm
BEYOND_DOUBT = 30.0  # nats past its price, from which "no excitation" is not even fitted
NEARLY_CHOSEN = 7.0  # nats, which are odds of a thousand to one
NEARLY_CHOSEN_BURSTS = 15.0  # for a constant background, whose bursts can pass for one that varies


@dataclass(frozen=True, eq=False)
class Selection:
    """All candidates that were fitted, from the best."""

    candidates: list[Candidate]
    excitation_gain: float  # in nats, of the best candidate with excitation over the same background without

    @property
    def rivals(self) -> list[Candidate]:
        """Those that were nearly chosen; and, where no excitation was, the best with some on a like background."""
        chosen, *others = self.candidates
        excited = [each for each in self.candidates if each.is_excited]
        best_excited = max(excited, key=lambda each: each.has_varying_background == chosen.has_varying_background)

        def reach(candidate: Candidate) -> float:
            may_be_bursts = chosen.has_varying_background and not candidate.has_varying_background
            return NEARLY_CHOSEN_BURSTS if may_be_bursts else NEARLY_CHOSEN

        return [each for each in others if each is best_excited or each.score > chosen.score - reach(each)]


class Chooser:
    """One run of the choice. Each stage starts from the best candidate with excitation so far."""

    def __init__(self, options: Options, data: Data, fitter: Fitter | None = None) -> None:
        self.options, self.data, self.fitter = options, data, fitter or fitter_for(options, data)
        self.excited = [self.fitter.fit(self.fitter.first_kernel, None)]
        self.n_fitted_rows = FITTED_ROWS * len(data.counts)
        self.table: Table | None = None  # of the latest search for a background

    @property
    def best(self) -> Candidate:
        return max(self.excited, key=lambda candidate: candidate.score)

    def run(self) -> Selection:
        selection = self._compare()
        if not isinstance(self.fitter, NarrowFitter):
            return selection
        candidates = list(selection.candidates)
        for candidate in (candidates[0], *selection.rivals):
            if (widened := self.fitter.widened(candidate)) is None:
                return Chooser(self.options, self.data, Fitter(self.options, self.data)).run()
            candidates[candidates.index(candidate)] = widened
        return replace(selection, candidates=candidates)

    def _compare(self) -> Selection:
        self._shrink_if_thin()
        options, first = self.options, self.best
        if not (options.chooses_background or options.chooses_kernel):
            return Selection([first], np.inf)
        probes = None
        if self.fitter.n_events >= LEAST_EVENTS:
            probes = self._probes(first, kernels.tested_rates(self.fitter, first) if options.chooses_kernel else [])
            if options.chooses_background and self._doubts_constant(probes):
                self._try_backgrounds()
            if options.chooses_kernel:
                self._try_kernels(first, probes)
            if self.best.has_varying_background and (self.best.kernel is not first.kernel or len(self.data.counts) > 1):
                self._try_backgrounds()  # it was chosen beside another kernel, or other weights
                self._try_first_kernel(first)
        self.excited = [kernels.without_idle_slow_components(self.fitter, each) for each in self.excited]
        if self.best is not first:
            self._shrink_if_thin()
        self._settle_background()
        return self._against_no_excitation()

    def _shrink_if_thin(self) -> None:
        fitter, best = self.fitter, self.best
        if fitter.may_shrink and not fitter.shrinks and shrinkage.is_thin(self.data, best.plan, best.solution):
            fitter.shrinks = True
            self.excited = [fitter.shrunk(candidate) for candidate in self.excited]

    def _probes(self, candidate: Candidate, rates: Floats | list[float], least_rows: int = SEARCHED_ROWS) -> Probes:
        return Probes.of(self.data, candidate.plan, self.fitter.process(candidate), np.asarray(rates), least_rows)

    def _doubts_constant(self, probes: Probes) -> bool:
        process, rules = probes.process, self.best.plan.rules
        if not np.all(np.less(*rules.bounds["baseline"])):  # the rates are given
            return False
        kernel = process.shape.kernel
        if kernel.spline is None and len(kernel.terms(self.fitter.scales.span).rates) > 1:  # slow ones can hide a trend
            return True
        cluster_time = self.fitter.cluster_time(self.best.solution, process.layout)
        return screening.calls_for_search(
            probes.table(FIT_ALONE), process.baseline[0], cluster_time, self.fitter.scales.shortest_gap
        )

    def _try_backgrounds(self) -> None:
        best, scales = self.best, self.fitter.scales
        rates = rates_between(self.fitter.slowest_rate(None), 1 / scales.short_gap, TABLE_RATIO)[:MOST_TABLE_SCALES]
        # The slow components of a sum may be the very trend that is looked for, so the table has only its pattern.
        self.table = self._probes(best, rates, self.n_fitted_rows).table(
            slice(1 if best.plan.layout.n_slots > 1 and best.plan.shape.kernel.spline is None else 0, None)
        )
        known = {_identity(each.background) for each in self.excited if each.kernel is best.kernel}
        for background in choice.BackgroundSearch(self.table, count_rows(self.data), scales.shortest_gap).run():
            chosen = None if background.is_constant else background
            if _identity(chosen) not in known:
                self.excited.append(self.fitter.fit(best.kernel, chosen))

    def _try_first_kernel(self, first: Candidate) -> None:
        """On the best background, lest a richer kernel win only by having been fitted on a better one."""
        background = self.best.background
        if not any(each.kernel is first.kernel and each.background is background for each in self.excited):
            self.excited.append(self.fitter.fit(first.kernel, background))

    def _try_kernels(self, first: Candidate, probes: Probes) -> None:
        """On the best background, and on the constant one too if a long tail might explain the same."""
        best, fitter = self.best, self.fitter
        if (best.background is None or best.background.lead < WITHIN_REACH) and kernels.calls_for_more(first, probes):
            self.excited += kernels.richer(fitter, first, with_sums=best is first)
        of_best = probes if best is first else self._probes(best, kernels.tested_rates(fitter, best))
        if best is not first and kernels.calls_for_more(best, of_best):
            self.excited += kernels.richer(fitter, best, with_sums=True)
        if delays.is_possible(fitter, first):
            self._try_delays(first, probes, best, of_best)

    def _try_delays(self, first: Candidate, of_first: Probes, plain: Candidate, of_plain: Probes) -> None:
        """On the background of the best `plain` exponential, and on the constant one if a delay may do as well."""
        peaks = delays.peaks(plain, of_plain)
        self.excited += delays.delayed(self.fitter, plain, self.best, peaks)
        if plain.background is None:
            return
        found = self.best.solution.shape.kernel
        if isinstance(found, Gamma):
            self.excited += delays.delayed(self.fitter, first, first, [Echo(np.inf, found.delay, found.spread, True)])
        elif plain.background.lead < DELAY_WITHIN_REACH:
            self.excited += delays.delayed(self.fitter, first, self.best, delays.peaks(first, of_first))

    def _settle_background(self) -> None:
        """Its coefficients were fitted beside many time scales, and are now fitted beside the one kernel.

        They leave room for slow kernels until then, so the best with the first kernel gets the same chance.
        """
        settled: set[Candidate] = set()
        while unsettled := [each for each in self._leaders() if each.background is not None and each not in settled]:
            leader = unsettled[0]
            assert leader.background is not None
            probes = self._probes(leader, [], self.n_fitted_rows)
            background = leader.background.refitted(probes.table(FIT_ALONE), probes.process.baseline[0])
            self.excited[self.excited.index(leader)] = refitted = self.fitter.refit(leader, background)
            settled.add(refitted)

    def _leaders(self) -> list[Candidate]:
        """The best of all, and the best that has the first kernel."""
        plain = [each for each in self.excited if each.kernel is self.fitter.first_kernel]
        return [self.best, max(plain, key=lambda candidate: candidate.score, default=self.best)]

    def _against_no_excitation(self) -> Selection:
        best, fitter = self.best, self.fitter
        if best.plan.shape.baseline.is_constant and not best.plan.given & {"baseline"}:
            gain = best.solution.value - constant_rate_value(self.data)
            if gain > best.kernel_price + BEYOND_DOUBT and self.table is None:
                return Selection(sorted(self.excited, key=lambda candidate: -candidate.score), gain)

        quiet: list[Candidate] = []
        gain = np.inf
        backgrounds = {_identity(each.background): each.background for each in [*self.excited, best]}
        for background in backgrounds.values():
            refitted = background
            if background is not None and self.table is not None:
                refitted = background.refitted(self.table.without_excitation(), self.data.counts)
            if candidate := fitter.without_excitation(best, refitted):
                quiet.append(candidate)
                gain = best.solution.value - candidate.solution.value if background is best.background else gain
        candidates = map(fitter.with_joint_effects, [*quiet, *self.excited])
        return Selection(sorted(candidates, key=lambda candidate: -candidate.score), gain)


def _identity(background: choice.Choice | None) -> object:
    """Equal for backgrounds that have the same terms."""
    if background is None:
        return None
    return tuple(
        (frozenset(each.outcome.fit.design.terms), each.outcome.factor_price > 0) for each in background.groups
    )
