"""Adapting the default model to a user's labels, without its training data."""

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from pointproc.apps.stance.features import is_term
from pointproc.apps.stance.regression import regress, softmax
from pointproc.apps.stance.threads import N_STANCES, Features, Floats, Rows, Threads, balanced_blocks

# How far a new event is expected to move a logit: through a term, another feature, the event and the thread.
_TERM, _OTHER, _EVENT, _THREAD = 0.25, 0.02, 0.1, 0.7
# An event may be much stranger than that, such as one in another language. A multiple of the first three is taken
# if it predicts held-out labels better by more than its cost, in nats.
_COST_OF_STRENGTH = {1.0: 0.0, 4.0: 2.0, 16.0: 3.0}
_FOLDS = 5


def adapt(threads: Threads, known: Rows, features: Features, logits: Floats) -> tuple[Floats, Floats]:
    """The most probable change to a model, given the rows `known` with their features and logits.

    Returns the change to the weights of the features, and for each post the shift that its event and thread bring.
    """
    reply, rows = (~threads.is_source).astype(float), np.arange(len(threads.label))
    events, own = csr_array((reply, (rows, threads.event))), csr_array((reply, (rows, threads.thread)))
    matrix, labels = hstack([features.matrix, events[known], own[known]], format="csr"), threads.label[known]
    used = np.flatnonzero(np.bincount(matrix.indices))
    matrix, ends = matrix[:, used], np.cumsum([len(features.columns), events.shape[1]])
    shared = np.concatenate([np.where(is_term(features.columns), _TERM, _OTHER), np.full(events.shape[1], _EVENT)])

    def change(chosen: Rows, strength: float) -> Floats:
        spread = np.concatenate([strength * shared, np.full(own.shape[1], _THREAD)])[used]
        scaled = matrix[chosen] @ diags_array(spread)
        result: Floats = spread[:, None] * regress(scaled, labels[chosen], logits[chosen])
        return result

    # Labels of one thread resemble each other, so whole threads are held out where there are enough.
    thread = threads.thread[known]
    blocks = balanced_blocks(thread, _FOLDS) if len(np.unique(thread)) >= 3 else np.arange(len(known)) % _FOLDS

    def cost(strength: float) -> float:
        total = _COST_OF_STRENGTH[strength]
        for block in np.unique(blocks):
            held, rest = np.flatnonzero(blocks == block), np.flatnonzero(blocks != block)
            probabilities = softmax(logits[held] + matrix[held] @ change(rest, strength))
            total -= np.log(probabilities[np.arange(len(held)), labels[held]] + 1e-300).sum()
        return total

    weights = np.zeros((ends[1] + own.shape[1], N_STANCES))
    weights[used] = change(np.arange(len(known)), min(_COST_OF_STRENGTH, key=cost))
    for_features, for_events, for_threads = np.split(weights, ends)
    return for_features, events @ for_events + own @ for_threads
