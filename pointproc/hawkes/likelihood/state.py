"""What events leave behind at a later time, which is all that later intensities need of them."""

import numpy as np

from pointproc._ext.sweep import state_at
from pointproc.hawkes.model.layout import Layout
from pointproc.utils.checks import Codes, Floats


def left_at(
    time: float,
    times: Floats,
    types: Codes,
    weights: Floats | None,
    layout: Layout,
    rates: Floats,
    *,
    by_pair: bool,
    with_lags: bool = False,
) -> Floats:
    """[term, 2, cell]: weight * exp(-rate * lag) summed over sorted events; `with_lags`, lag times that.

    A cell is a source type, or a pair if `by_pair`.
    """
    if not by_pair:
        return state_at(time, times, types, weights, rates, layout.n_types, with_lags)
    state = np.zeros((1, 2, layout.n_pairs))
    by_type = np.argsort(types, kind="stable")
    sources, firsts = np.unique(types[by_type], return_index=True)
    ends = np.searchsorted(layout.sources[layout.by_source], [sources, sources + 1])
    for rows, first, end in zip(np.split(by_type, firsts)[1:], *ends, strict=True):
        pairs, events = layout.by_source[first:end], (times[rows], types[rows])
        found = state_at(time, *events, None if weights is None else weights[rows], rates[0, pairs], 1, with_lags)
        state[0][:, pairs] = found[:, :, 0].T
    return state
