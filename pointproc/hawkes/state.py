"""What events leave behind at a later time, which is all that later intensities need of them."""

from dataclasses import dataclass

import numpy as np

from pointproc._ext.sweep import state_at
from pointproc.checks import Codes, Floats
from pointproc.hawkes.layout import Layout


@dataclass(frozen=True, eq=False)
class Cells:
    """The sums that `rates` need: one for each component and source type, or for each link if `by_link`."""

    layout: Layout
    rates: Floats
    by_link: bool

    def at(self, time: float, times: Floats, types: Codes, weights: Floats | None, with_lags: bool = False) -> Floats:
        """[component, 2, cell]: weight * exp(-rate * lag) summed over sorted events; `with_lags`, lag times that."""
        layout = self.layout
        if not self.by_link:
            return state_at(time, times, types, weights, self.rates, layout.n_types, with_lags)
        state = np.zeros((1, 2, layout.n_links))
        by_type = np.argsort(types, kind="stable")
        sources, firsts = np.unique(types[by_type], return_index=True)
        ends = np.searchsorted(layout.sources[layout.by_source], [sources, sources + 1])
        for own, first, end in zip(np.split(by_type, firsts)[1:], *ends, strict=True):
            links, events = layout.by_source[first:end], (times[own], types[own])
            found = state_at(
                time, *events, None if weights is None else weights[own], self.rates[0, links], 1, with_lags
            )
            state[0][:, links] = found[:, :, 0].T
        return state
