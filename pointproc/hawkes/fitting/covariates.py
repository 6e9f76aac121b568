"""Covariates made ready for a fit: checked against the events, and with the effects of a Poisson regression."""

from dataclasses import replace

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.model.baselines.covariate_table import Frame
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.baselines.pieces import shifted
from pointproc.utils.checks import Floats

# Of a weak prior on an effect per standard deviation. It keeps the effect finite, and its interval honest, where some
# value of a covariate happens to have no immigrants.
PRECISION = 0.1
START_STEPS = 30
START_TOLERANCE = 1e-3  # nats that a further step promises
LONGEST_STEP = 2.0  # in the log of any row's level


def for_fit(frame: Frame, events: Events, by_type: bool, has_prior: bool) -> Covariates:
    """With a constant rest, which a plan replaces."""
    outline = events.outline
    blank = Covariates(frame).prepared(outline)
    table, usual = blank.table, blank.usual
    assert usual is not None
    tracks, is_watched = table.tracks_of(outline), table.exposure(outline) > 0

    at = table.rows_at(tracks[events.sequence_codes], shifted(events.times, np.zeros(1)))
    groups = [at[events.type_codes == kind] for kind in range(events.n_types)] if by_type else [at]
    counts = (np.bincount(group, minlength=len(is_watched))[is_watched] for group in groups)
    effects = np.column_stack(
        [_poisson_effects(usual.scores, usual.shares, each) / usual.deviations for each in counts]
    )
    return replace(
        blank, covariate_effects=effects.ravel(), type_labels=events.type_labels, precision=PRECISION * has_prior
    )


def _poisson_effects(scores: Floats, shares: Floats, counts: Floats) -> Floats:
    """By Newton's method, with the rate profiled out."""
    effects, total = np.zeros(scores.shape[1]), counts.sum()
    for _ in range(START_STEPS):
        logs = scores @ effects
        weights = shares * np.exp(logs - logs.max())
        weights /= weights.sum()
        centred = scores - weights @ scores
        gradient = counts @ centred - PRECISION * effects
        information = total * (centred.T * weights) @ centred + PRECISION * np.eye(len(effects))
        step = np.linalg.solve(information, gradient)
        if step @ gradient < 2 * START_TOLERANCE:
            break
        effects += step * min(1, LONGEST_STEP / np.abs(centred @ step).max())
    return effects
