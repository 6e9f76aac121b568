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
    by_link: bool,
    with_lags: bool = False,
) -> Floats:
    """[component, 2, cell]: weight * exp(-rate * lag) summed over sorted events; `with_lags`, lag times that.

    A cell is a source type, or a link if `by_link`.
    """
    if not by_link:
        return state_at(time, times, types, weights, rates, layout.n_types, with_lags)
    state = np.zeros((1, 2, layout.n_links))
    by_type = np.argsort(types, kind="stable")
    sources, firsts = np.unique(types[by_type], return_index=True)
    ends = np.searchsorted(layout.sources[layout.by_source], [sources, sources + 1])
    for own, first, end in zip(np.split(by_type, firsts)[1:], *ends, strict=True):
        links, events = layout.by_source[first:end], (times[own], types[own])
        found = state_at(time, *events, None if weights is None else weights[own], rates[0, links], 1, with_lags)
        state[0][:, links] = found[:, :, 0].T
    return state
