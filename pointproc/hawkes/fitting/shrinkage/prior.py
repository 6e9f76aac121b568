"""The prior of all influence weights: a mixture for each group of them, on a scale that follows source and target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointproc.hawkes.fitting.shrinkage import effects
from pointproc.hawkes.fitting.shrinkage.conditionals import Conditionals
from pointproc.hawkes.fitting.shrinkage.expansion import Expansion
from pointproc.hawkes.fitting.shrinkage.mixture import Mixture, Moments
from pointproc.hawkes.fitting.shrinkage.unknowns import Unknowns
from pointproc.utils.checks import Floats

LEAST_TOTAL = 0.1  # children: a grid starts where all of a source's weights together would bring so many
FEW_PAIRS = 4  # for each type; a smaller group, such as the diagonal, starts its grid as if it had so many
LEAST_GAIN = 3.0  # nats, without which a component of a sum fades out; a slow one would else count drift as children
GROUP_CHARGE = 1.0  # nats of evidence, for learning the masses of one mixture


@dataclass(frozen=True, eq=False)
class Prior:
    """`mixtures` has one for each of the unknowns' groups."""

    unknowns: Unknowns
    mixtures: list[Mixture]
    effects: Floats  # [source or target, type]

    @staticmethod
    def flat(unknowns: Unknowns, children: Floats) -> "Prior":
        """One that knows nothing yet, and has room for weights that explain so many `children`."""
        n_types, (low, high) = unknowns.layout.n_types, unknowns.rules.bounds["influence"]
        sizes = children / unknowns.source_counts
        mixtures = []
        for members in unknowns.groups:
            least = LEAST_TOTAL / max(len(members) / n_types, FEW_PAIRS)
            mixtures.append(Mixture.between(least, float(sizes[members].max(initial=1)), (float(low), float(high))))
        return Prior(unknowns, mixtures, np.zeros((2, n_types)))

    def scales(self, cost: Floats) -> Floats:
        """The weight that gives a mean event one child, times the effects of source and target off the diagonal."""
        unknowns, factors = self.unknowns, np.exp(self.effects)
        slots, costs = unknowns.slots, cost[unknowns.weights]
        one_child = np.bincount(slots, unknowns.source_counts)[slots] / np.bincount(slots, costs)[slots]
        between = factors[0, unknowns.sources] * factors[1, unknowns.targets]
        return np.asarray(one_child * np.where(unknowns.is_between, between, 1))

    def log_marginals(self, conditionals: Conditionals, scales: Floats) -> Floats:
        """By weight, relative to the peak of its likelihood."""
        found = np.empty(len(scales))
        for members, mixture in zip(self.unknowns.groups, self.mixtures, strict=True):
            found[members] = mixture.log_marginals(mixture.table(conditionals.take(members), scales[members]))
        return found

    def updated(self, expansion: Expansion, scales: Floats) -> "Update":
        """Learn the masses, take each weight's posterior under them, and improve the effects."""
        unknowns, conditionals, mixtures = self.unknowns, expansion.conditionals, []
        moments, log_marginals = Moments.empty(len(scales)), np.empty(len(scales))
        for members, earlier in zip(unknowns.groups, self.mixtures, strict=True):
            part, part_scales = conditionals.take(members), scales[members]
            table = earlier.table(part, part_scales)
            mixture = earlier.fitted(table)
            if unknowns.layout.n_slots > 1:
                mixture = mixture.if_evident(table, LEAST_GAIN)
            mixtures.append(mixture)
            log_marginals[members] = mixture.log_marginals(table)
            for whole, some in zip(moments, mixture.moments(table, part, part_scales), strict=True):
                whole[members] = some

        scores, curvatures = moments.scores * unknowns.is_between, moments.curvatures * unknowns.is_between
        vagueness = np.maximum(1 - moments.variances * expansion.curvature, 0) * unknowns.is_between
        by_source = effects.information(unknowns.sources, scores, curvatures, len(unknowns.counts))
        by_target = effects.information(unknowns.targets, scores, curvatures, len(unknowns.counts))
        # A target's weights draw on the same events, as far as they follow its effect.
        overlap = unknowns.over_sources(expansion.overlap * expansion.weights * vagueness**2)
        by_target += np.maximum(overlap, 0)
        sources = effects.improved(self.effects[0], unknowns.sources, scores, by_source, unknowns.counts)
        targets = effects.improved(self.effects[1], unknowns.targets, scores, by_target, unknowns.counts)
        uncertainty = sources.variances[unknowns.sources] + targets.variances[unknowns.targets]
        return Update(
            Prior(unknowns, mixtures, np.array([sources.means, targets.means])),
            moments,
            log_marginals,
            leverage=scores**2 * vagueness * uncertainty,
            effect_information=np.array([by_source, by_target]),
            charge=sources.charge + targets.charge + GROUP_CHARGE * len(mixtures),
        )


class Update(NamedTuple):
    """A better prior, and what was found on the way."""

    prior: Prior
    moments: Moments
    log_marginals: Floats
    leverage: Floats  # by weight: the degrees of freedom that the effects take from it
    effect_information: Floats
    charge: float  # nats by which the log marginals overstate the evidence, as the prior was learned from them
