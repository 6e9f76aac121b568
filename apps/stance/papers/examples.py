"""What training leaves of a model of the papers."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from pointproc.apps.stance.methods import Features, Fold, Prediction
from pointproc.apps.stance.papers.baselines import BASELINES, Settings
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import UNLABELLED, Threads
from pointproc.utils.codec import saved_as


@saved_as("stance.Examples", name="name", threads="threads", counts="counts", words="words", settings="settings")
@dataclass(frozen=True)
class Examples:
    """A model of the papers keeps its tuned settings, and its training posts as counts of `words`.

    It is fitted when it labels, to these and to the user's labels together, as in the papers' leave-part-out setting.
    """

    name: str
    threads: Threads
    counts: csr_array
    words: list[str]
    settings: Settings

    def predict(self, posts: pl.DataFrame, threads: Threads, reader: Reader, goal: str) -> Prediction:
        """Label the posts. Those that `threads` has a label for keep it, and are learned from."""
        baseline, n_old = BASELINES[self.name], len(self.threads)
        new = baseline.encode(posts, threads, reader, np.arange(len(posts)), self.words)
        old_counts = self.counts.copy()
        old_counts.resize(n_old, len(new.columns))
        stacked = vstack([old_counts, new.matrix], format="csr")
        # liblinear takes only 32-bit indices.
        stacked.indices, stacked.indptr = stacked.indices.astype(np.int32), stacked.indptr.astype(np.int32)
        features, both = Features(stacked, new.columns), self.threads.followed_by(threads)

        known = np.flatnonzero(threads.label != UNLABELLED)
        fold = Fold(np.arange(n_old), n_old + known, n_old + np.arange(len(posts)))
        settings = self.settings
        if len(known) and baseline.choose:  # the evidence is cheap enough to be maximised again
            settings = baseline.tune(both, features, fold.training(both))
        return baseline.predict(both, features, fold, settings)
