"""What was chosen and why, in a sentence and as a table."""

from typing import Any

from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.selection.candidates import Candidate
from pointproc.hawkes.fitting.selection.choose import Selection
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.baselines.learned import Learned

MOST_WORDS = 6  # parts of a background that a sentence lists


def sentence(selection: Selection, options: Options) -> str:
    """Such as "Chosen from the data: a background with a daily rhythm, ...; and no excitation, ..."."""
    parts = [_background_clause(selection)] if options.chooses_background else []
    if parts and options.covariates is not None:
        parts = [f"beside the covariates, {parts[0]}"]
    return f"Chosen from the data: {'; and '.join([*parts, _kernel_clause(selection, options)])}."


def comparison(selection: Selection) -> tuple[dict[str, Any], ...]:
    """A row for each candidate, from the best. Its score is its log-likelihood less its price."""
    return tuple(
        {
            "background": _background_words(candidate),
            "kernel": catalogue.name_of(candidate.solution.shape.kernel) if candidate.is_excited else None,
            "n_components": candidate.plan.layout.n_slots if candidate.is_excited else 0,
            "log_likelihood": candidate.solution.value,
            "score": float(candidate.score),
            "chosen": candidate is selection.candidates[0],
        }
        for candidate in selection.candidates
    )


def _background_words(candidate: Candidate) -> str:
    baseline = candidate.plan.shape.baseline
    baseline = baseline.rest if isinstance(baseline, Covariates) else baseline
    if candidate.background is None or not isinstance(baseline, Learned):
        return baseline.title or "constant"
    words = baseline.words
    if len(words) > MOST_WORDS:
        words = [*words[: MOST_WORDS - 1], f"{len(words) - MOST_WORDS + 1} more parts"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else words[0]


def _background_clause(selection: Selection) -> str:
    chosen = selection.candidates[0]
    if not chosen.has_varying_background:
        return "a constant background, since no rhythm, trend or step gains more than chance would"
    return f"a background with {_background_words(chosen)}, which scores {_nats(_lead(selection))} above a constant one"


def _lead(selection: Selection) -> float:
    """Of the chosen background over the constant one, under the best kernel that was fitted with both."""
    constant = next(each for each in selection.candidates if not each.has_varying_background)
    alike = (
        each
        for each in selection.candidates
        if each.has_varying_background
        and type(each.kernel) is type(constant.kernel)
        and each.plan.layout.n_slots == constant.plan.layout.n_slots
    )
    lead = next(alike, selection.candidates[0]).score - constant.score
    return lead if lead > 0 else selection.candidates[0].score - constant.score


def _kernel_clause(selection: Selection, options: Options) -> str:
    chosen, gain = selection.candidates[0], selection.excitation_gain
    if not chosen.is_excited:
        excited = next(each for each in selection.candidates if each.is_excited)
        return f"no excitation, since the best model with it scores {_nats(chosen.score - excited.score)} less"
    kernel = chosen.solution.shape.kernel.title
    named = f"{'an' if kernel[0] in 'aeiou' else 'a'} {kernel}" if options.chooses_kernel else "excitation"
    clause = named if gain == float("inf") else f"{named}, which gains {_nats(gain)} over no excitation"
    simplest = [each for each in selection.candidates if each.is_excited and each.kernel is not chosen.kernel]
    if not simplest or not options.chooses_kernel:
        return clause
    return f"{clause}, and scores {_nats(chosen.score - simplest[0].score)} above the next best kernel"


def _nats(figure: float) -> str:
    return f"{figure:,.0f} nats" if figure >= 10 else f"{figure:.1f} nats"
