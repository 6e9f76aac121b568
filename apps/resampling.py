"""Folds and bootstraps. Posts of one thread are alike, so the thread is the unit that is held out or drawn."""

import numpy as np

from pointproc.utils.checks import Floats, Ints

_THREADS_A_BATCH = 1000  # with more threads the draws come in batches, so that their table stays small


def resampled(by_thread: Floats | Ints, n_resamples: int = 1000) -> Floats:
    """Sums over bootstrap samples of the threads, which are the first axis.

    Every call draws the same samples, so the results of two calls on the same threads are paired.
    """
    rng = np.random.default_rng(0)
    n_threads = len(by_thread)
    n_batches = min(n_resamples, 1 + n_threads // _THREADS_A_BATCH)
    chances = np.full(n_threads, 1 / n_threads)
    values = by_thread.astype(float)
    batches = (rng.multinomial(n_threads, chances, n_resamples // n_batches) for _ in range(n_batches))
    return np.concatenate([np.tensordot(draws, values, 1) for draws in batches])


def interval(samples: Floats) -> tuple[float, float]:
    """The middle 95% of a statistic's bootstrap samples."""
    lower, upper = np.quantile(samples, [0.025, 0.975]).tolist()
    return lower, upper


def balanced_blocks(groups: Ints, n_blocks: int) -> Ints:
    """A block number for each entry. Blocks keep groups whole and are of about equal size.

    The largest group goes first, and each to the block that is smallest so far. So groups of one size are dealt in
    turn, in the order of their numbers.
    """
    _, group_of_entry, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    n_blocks = min(n_blocks, len(sizes))
    if len(np.unique(sizes)) == 1:
        return group_of_entry % n_blocks
    block_of_group = np.empty(len(sizes), np.int64)
    load = np.zeros(n_blocks)
    for group in np.argsort(-sizes, kind="stable"):
        block_of_group[group] = load.argmin()
        load[block_of_group[group]] += sizes[group]
    return block_of_group[group_of_entry]


def fold_rows(folds: Ints) -> list[Ints]:
    """The positions of the entries of each fold, in the order of the folds' numbers."""
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
