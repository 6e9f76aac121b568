"""Adapting the default model to a user's labels, without its training data."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array

from pointproc.apps.stance.default.columns import Kind, kinds
from pointproc.apps.stance.default.regression import log_evidence, regress
from pointproc.apps.stance.methods import Features, softmax
from pointproc.apps.stance.threads import Floats, Threads

# How far a new event is expected to move each weight. Threads differ much, and events on one platform hardly at all.
_LOCAL = {Kind.ANSWER: 0.65, Kind.BRANCH: 0.55, Kind.COPY: 0.35, Kind.TOPIC: 0.8}
_THREAD = {Kind.THREAD: 0.45}
_MIX = {Kind.REPLY: 0.03, Kind.EVENT: 0.03, Kind.NAMED: 0.025}
_WORDING = {Kind.TERM: 0.15, Kind.DIRECT_TERM: 0.15, Kind.ADDED_TERM: 0.15}
# Surprising labels have rival explanations. Each multiplies the last three groups, and is this unlikely, in nats.
_SURPRISES = {
    (1, 1, 1): 0.0,
    (2.5, 1, 1): 1.0,  # a few odd threads
    (1, 3, 1): 1.5,  # another platform, or another idea of the stances
    (1, 9, 1): 3.0,
    (1, 1, 5): 3.0,  # another language
    (1, 1, 25): 5.0,
    (1, 9, 25): 5.0,
}
_MAX_JUDGED = 200  # labels that weigh the explanations, at a cubic cost


class Adaptation(NamedTuple):
    """A change to the `weights` of the features, and the `shift` of a reply's logits that only changes the mix."""

    weights: Floats
    shift: Floats


def adapt(threads: Threads, features: Features, logits: Floats) -> Adaptation:
    """The most probable change to a model that gives these labelled posts these logits."""
    kind, labels = kinds(features.columns), threads.label

    def spreads(thread: float, mix: float, wording: float) -> Floats:
        groups = (_LOCAL, 1), (_THREAD, thread), (_MIX, mix), (_WORDING, wording)
        of_kind = {name: multiple * spread for group, multiple in groups for name, spread in group.items()}
        return np.array([of_kind[name] for name in Kind])[kind]

    judged = slice(None, None, 1 + (len(labels) - 1) // _MAX_JUDGED)
    sample = features.matrix[judged]
    merits = [
        log_evidence(sample @ diags_array(spreads(*multiples)), labels[judged], logits[judged]) - surprise
        for multiples, surprise in _SURPRISES.items()
    ]
    credences = softmax(np.array([merits]))[0]
    mean_multiples = np.exp(credences @ np.log(list(_SURPRISES)))  # their geometric mean
    spread = spreads(*mean_multiples)
    weights = spread[:, None] * regress(features.matrix @ diags_array(spread), labels, logits)
    weights_of_mix = np.where(np.isin(kind, list(_MIX))[:, None], weights, 0)
    shifts = (features.matrix @ weights_of_mix)[~threads.is_source]
    return Adaptation(weights, shifts.sum(axis=0) / max(len(shifts), 1))
