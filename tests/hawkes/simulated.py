"""Known processes to simulate from."""

from functools import partial

import numpy as np
from scipy import sparse

from pointproc import Events, Hawkes


def network(n_types, n_sources, seed=0):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(n_types, size=n_types * n_sources), np.arange(n_types).repeat(n_sources)
    influence = sparse.csr_array((rng.uniform(0.4, 0.8, len(pairs[0])) / n_sources, pairs), shape=(n_types, n_types))
    return Hawkes.from_params(rng.uniform(0.2, 0.6, n_types), influence, 1.5)


# Plain maximum likelihood, with nothing chosen or shrunk.
exact = partial(Hawkes, method="exact")


def floored(events, tick):
    """The events with their times rounded down."""
    return Events(np.floor(events.times / tick) * tick, events.types, events.sequences, window=events.window)
