"""Turning probabilities into labels. The likeliest stance is nearly always "comment", which finds few denials."""

from dataclasses import dataclass

import numpy as np

from pointproc.apps.stance.threads import N_STANCES, Floats, Mask, Rows, Threads
from pointproc.utils.codec import saved_as

_RAREST = 0.03  # a stance seen less often than this is not favoured any further
_FAVOUR = 0.6  # the power of its rarity by which a stance is favoured, short of a better rule
_CAUTION = 20.0  # the odds that another stance must have against the commonest, under the cautious rule
_ROUNDS = 20  # of the search for a fixed point, which settles in about ten


@saved_as("stance.Rule", gains="gains", costs="costs")
@dataclass(frozen=True)
class Rule:
    """Choose the stance with the greatest `gains * probability - costs`.

    `gains` has a row for replies and a row for sources.
    """

    gains: Floats
    costs: Floats

    def apply(self, threads: Threads, probabilities: Floats, possible: Mask) -> Rows:
        """A stance for each post, among the `possible` ones."""
        worth = self.gains[threads.is_source.astype(np.intp)] * probabilities - self.costs
        labels: Rows = np.where(possible, worth, -np.inf).argmax(axis=1)
        return labels


LIKELIEST = Rule(np.ones((2, N_STANCES)), np.zeros(N_STANCES))


def favouring_rare(frequencies: Floats) -> Rule:
    """A rough rule for macro-F1, for when there are no held-out probabilities to derive a better one from."""
    return Rule(LIKELIEST.gains * np.maximum(frequencies, _RAREST) ** -_FAVOUR, LIKELIEST.costs)


def for_macro_f1(threads: Threads, probabilities: Floats, possible: Mask) -> Rule:
    """The rule with the best expected macro-F1 on posts with these calibrated probabilities.

    Labelling one more post as stance k changes that stance's F1 by (2 p - F1) / (true + predicted posts of k), so
    the rule is a fixed point. Expected counts are used, since the few true denials would make it noisy.
    """
    expected = np.maximum(probabilities.mean(axis=0), _RAREST)
    rule = favouring_rare(expected)
    for done in range(_ROUNDS):
        chosen = np.eye(N_STANCES)[rule.apply(threads, probabilities, possible)]
        size = expected + chosen.mean(axis=0)
        f1 = 2 * (chosen * probabilities).mean(axis=0) / size
        step = 0.5 if done else 1.0
        rule = Rule((1 - step) * rule.gains + step * 2 / size, (1 - step) * rule.costs + step * f1 / size)
    return rule


def for_accuracy(threads: Threads, probabilities: Floats, possible: Mask) -> Rule:
    """The likeliest stance, unless a sign test on these held-out posts prefers giving replies their commonest one."""
    gains = LIKELIEST.gains.copy()
    gains[0, np.bincount(threads.label[~threads.is_source], minlength=N_STANCES).argmax()] = _CAUTION
    cautious = Rule(gains, LIKELIEST.costs)
    bold_right = LIKELIEST.apply(threads, probabilities, possible) == threads.label
    cautious_right = cautious.apply(threads, probabilities, possible) == threads.label
    lead = cautious_right.sum() - bold_right.sum()
    return cautious if lead > np.sqrt(np.sum(cautious_right != bold_right)) else LIKELIEST
