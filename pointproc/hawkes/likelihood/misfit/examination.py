"""All the tests of a process, from the events to the verdict."""

from dataclasses import replace

import numpy as np

from pointproc.base.gap_tests import LEAST_EVENTS, Gaps
from pointproc.base.verdict import SIGNIFICANCE, Finding, Verdict, total_share
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.misfit import background, harm, kernels
from pointproc.hawkes.likelihood.misfit.advice import advice
from pointproc.hawkes.likelihood.misfit.evidence import Evidence, Hypothesis
from pointproc.hawkes.likelihood.misfit.points import Points
from pointproc.hawkes.likelihood.misfit.trial import Outcome, Trial
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model.process import Process

GAPS_SHARE = 0.15  # of the level of significance; the score tests have about 0.9
INDEPENDENT_SHARE = 0.8  # the tests overlap, so they reject true models no more than this many independent ones
WEIGHTS_IN_GAPS = 2  # of a type: its rate and its influence on itself are those that bend its gaps
MOST_FINDINGS = 3
MOST_CURES = 5
WORTH_A_CURE = 0.3  # a p-value among all the tests; a fault need not be proved, to bear on the branching ratio
BACKGROUND_FAVOUR = 1.6  # on its gain: a kernel can mimic any background, so it must lead clearly to be named
GROSS_EXCESS = 100  # of the expected events over the real ones, of which a sample would then hold too few
HARMLESS_MOVE = 0.04  # of the branching ratio, with two standard errors added
HARMLESS_GAIN = 0.02  # nats per event


def examine(process: Process, timeline: Timeline, gaps: Gaps, origin: Origin, n_jobs: int | None) -> Verdict:
    """The verdict on the timeline's scored events. `gaps` may be those of some of them."""
    if origin.is_same_events:
        n_weights, n_others = origin.estimates(process)
        n_fitted = n_others.sum() + np.minimum(n_weights, WEIGHTS_IN_GAPS).sum()
        gaps = replace(gaps, n_fitted=n_fitted * len(gaps.values) / origin.n_events)
    gaps = replace(gaps, doubt=origin.doubt(len(gaps.values)), error=origin.error)
    if timeline.counts.sum() < LEAST_EVENTS or not timeline.exposure.item() > 0:
        return Verdict.of(gaps.law_tests(GAPS_SHARE))

    evidence = gather(process, timeline, n_jobs)
    if finding := _beyond_tests(evidence):
        return Verdict(0.0, (finding,), advice=advice([finding], process, origin))

    fitted = kernels.fitted_directions(evidence)
    hypotheses = [
        *fitted.hypotheses,
        *kernels.other_time_scales(evidence, fitted),
        *kernels.unused_marks(evidence, fitted),
        *background.varying_background(evidence),
    ]
    trial = Trial(evidence, fitted.directions, origin)
    outcomes, of_gaps = trial.outcomes(hypotheses, []), gaps.law_tests(GAPS_SHARE)
    everything = [*(outcome.finding for outcome in outcomes), *of_gaps]
    total = INDEPENDENT_SHARE * total_share(everything)
    pvalue = min(finding.among(total).pvalue for finding in everything)
    if pvalue >= SIGNIFICANCE:
        return Verdict(pvalue)

    cures = _cures(trial, hypotheses, outcomes, total)
    cures = _slow_kernel_if_better(trial, hypotheses, cures) or cures
    suspects = [each for each in outcomes if each.finding.among(total).pvalue < SIGNIFICANCE]
    found = harm.refit(evidence, _directions_to_fit(fitted.directions, cures + _hidden_by(cures, suspects)))
    move = harm.branching_move(evidence, fitted, found)
    of_scores, of_gaps = ([each.among(total) for each in some] for some in ([cure.finding for cure in cures], of_gaps))
    findings = _named(of_scores, of_gaps, fitted.is_excited, has_risen=move.cured - move.now > HARMLESS_MOVE)
    may_be_more = len(cures) == MOST_CURES and of_scores[-1].pvalue < SIGNIFICANCE
    is_slight = not may_be_more and sum(finding.gain for finding in findings) < HARMLESS_GAIN
    is_harmless = bool(is_slight and abs(move.cured - move.now) + 2 * move.error < HARMLESS_MOVE)
    remedy = "" if is_harmless else advice(findings, process, origin)
    return Verdict(pvalue, tuple(findings), (move.now, move.cured), is_harmless, remedy)


def _beyond_tests(evidence: Evidence) -> Finding | None:
    """A fault so gross that no small step from the model means anything."""
    if evidence.n_impossible:
        words = f"{evidence.n_impossible:,} at times at which the model allows none"
        return Finding("impossible", words, 0.0, np.inf, 1.0)
    if evidence.process.theta @ evidence.likelihood.cost > GROSS_EXCESS * evidence.counts.sum():
        return Finding("parameters", "a far lower rate than the model's", 0.0, np.inf, 1.0)
    return None


def gather(process: Process, timeline: Timeline, n_jobs: int | None) -> Evidence:
    """The points of a timeline, as yet without directions."""
    likelihood = Likelihood(timeline, process.layout, process.shape, n_jobs)
    points = Points.of(process, likelihood)
    if points.timeline is not timeline:
        likelihood = Likelihood(points.timeline, process.layout, process.shape, n_jobs)
    return Evidence(process, likelihood, points)


def _cures(trial: Trial, hypotheses: list[Hypothesis], outcomes: list[Outcome], total: float) -> list[Outcome]:
    """One fault trips many tests. So the clearest is taken, and the others are tested again as if it were cured."""
    cures: list[Outcome] = []
    for _ in range(MOST_CURES):
        level = WORTH_A_CURE
        if not cures and any(each.finding.among(total).pvalue < SIGNIFICANCE for each in outcomes):
            level = SIGNIFICANCE
        candidates = [each for each in outcomes if each.finding.among(total).pvalue < level]
        if not candidates:
            break
        cures.append(max(candidates, key=_merit))
        cured = [direction for cure in cures for direction in cure.hypothesis.directions]
        hypotheses = [each for each in hypotheses if not set(each.directions) & set(cured)]
        outcomes = trial.outcomes(hypotheses, cured)
    return cures


def _merit(outcome: Outcome) -> float:
    return outcome.finding.gain * (BACKGROUND_FAVOUR if outcome.hypothesis.bends_background else 1)


def _slow_kernel_if_better(trial: Trial, hypotheses: list[Hypothesis], cures: list[Outcome]) -> list[Outcome]:
    """A wild direction's score says nothing, so a refit decides whether it beats the first cure."""
    evidence = trial.evidence
    wild = [each for each in hypotheses if each.fault == "slower time scale"]
    wild = [each for each in wild if evidence.directions[each.directions[0]].is_wild]
    if not wild or not cures or not cures[0].hypothesis.bends_background:
        return []

    def gain(directions: list[int]) -> float:
        return harm.refit(evidence, [(each, None) for each in trial.fitted + directions]).gain

    gains = [gain(each.directions) for each in wild]
    if max(gains) <= gain(cures[0].hypothesis.directions):
        return []
    # It stands in for the test that failed, and so takes over that one's figures.
    best = wild[int(np.argmax(gains))]
    return [Outcome(best, None, replace(cures[0].finding, fault=best.fault, words=best.words, type_label=None))]


def _named(of_scores: list[Finding], of_gaps: list[Finding], is_excited: bool, has_risen: bool) -> list[Finding]:
    """The significant faults, with one at most of the kernel's shape: a cure of that leaves traces at other scales.

    But where the branching ratio `has_risen`, a delay cannot be all, and is named beside the other fault.
    """
    of_scores, of_gaps = ([each for each in some if each.pvalue < SIGNIFICANCE] for some in (of_scores, of_gaps))
    clearest_gaps = sorted(of_gaps, key=lambda each: -each.gain)[:1]
    # The gaps answer to any fault. They say more than the scores only where there is no kernel to compare others with.
    if not of_scores or (clearest_gaps and not is_excited and clearest_gaps[0].gain > of_scores[0].gain):
        return clearest_gaps
    by_kind: dict[str, Finding] = {}
    for finding in of_scores:
        kind = "kernel" if finding.fault in kernels.SHAPE_FAULTS else finding.fault
        if has_risen and finding.fault == "delay":
            kind = "delay"
        by_kind.setdefault(kind, finding)
    return list(by_kind.values())[:MOST_FINDINGS]


def _hidden_by(cures: list[Outcome], suspects: list[Outcome]) -> list[Outcome]:
    """A kernel that took up the background is far too slow, and a small step along its decay cannot undo that.

    The true kernel, and the rest of the background, then show among the other tests that failed.
    """
    if not cures or not cures[0].hypothesis.bends_background:
        return []
    return [each for each in suspects if each.hypothesis.bends_background or each.finding.fault == "faster time scale"]


def _directions_to_fit(fitted: list[int], cures: list[Outcome]) -> list[tuple[int, int | None]]:
    """Those of the cures, and those that a fit moves, each for a group or for all."""
    groups = dict.fromkeys([None, *(cure.group for cure in cures)])
    refitted = [(direction, group) for group in groups for direction in fitted]
    added = [(direction, cure.group) for cure in cures for direction in cure.hypothesis.directions]
    return list(dict.fromkeys(refitted + added))
