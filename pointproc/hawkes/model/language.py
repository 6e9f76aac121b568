"""The thesis' language model: one multinomial over words for each sequence (eq. 3.43), with add-one smoothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.events import Events, matching
from pointproc.events.labels import Labels
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError


def _count(events: Events, words: Any) -> Any:
    """Sparse [sequence, word] from counts [event, word], whose rows are in the order in which the events were given."""
    from scipy import sparse

    checks.unmasked("words", words)
    counts = sparse.csr_array(words)
    checks.non_negative("words", counts.data)
    if counts.ndim != 2 or counts.shape[0] <= events.order.max(initial=-1):
        raise InputError(f"words must be [event, word] with a row for each event, but has shape {counts.shape}.")
    members = np.ones(len(events)), (events.sequence_codes, events.order)
    return sparse.csr_array(members, shape=(events.n_sequences, counts.shape[0])) @ counts


@saved_as("Language", counts="counts", labels="labels")
@dataclass(frozen=True, eq=False)
class Language:
    """The words seen in each sequence."""

    counts: Any  # sparse [sequence, word]
    labels: Labels

    @classmethod
    def fit(cls, events: Events, words: Any) -> "Language":
        return cls(_count(events, words), events.sequence_labels)

    def probabilities(self) -> Floats:
        smoothed = self.counts.toarray() + 1.0
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def log_likelihood(self, events: Events, words: Any) -> float:
        """A sequence that was not in the training data gets the words of all of them."""
        seen, n_words = _count(events, words).tocoo(), self.counts.shape[1]
        if seen.shape[1] != n_words:
            raise InputError(f"words must have the {n_words} columns of the training data, but has {seen.shape[1]}.")
        rows = matching.sequence_positions(events, self.labels)[seen.row]
        counts = np.where(rows < 0, self.counts.sum(axis=0)[seen.col], self.counts[rows, seen.col])
        totals = np.where(rows < 0, self.counts.sum(), self.counts.sum(axis=1)[rows])
        return float(seen.data @ np.log((counts + 1) / (totals + n_words)))
