"""The candidates of a large sparse network, fitted on its backbone. Only those that win are shrunk over all pairs."""

from dataclasses import replace

from pointproc.hawkes.fitting import shrinkage
from pointproc.hawkes.fitting.background.choice import Choice
from pointproc.hawkes.fitting.narrowing import LEAST_TYPES, Narrowing
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.selection.candidates import Candidate, Fitter
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model import layout as layouts
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.utils.checks import Ints

LEAST_PRICE = 1.0  # nats; a price of 0 would stand for no excitation


class NarrowFitter(Fitter):
    """Its plans list only the `pairs`, which have events enough for maximum likelihood."""

    def __init__(self, options: Options, data: Data, pairs: Ints) -> None:
        super().__init__(options, data)
        self.pairs, self.may_shrink = pairs, False

    def plan(self, kernel: Kernel, background: Choice | None) -> Plan:
        return Narrowing(super().plan(kernel, background), self.pairs).plan

    def widened(self, candidate: Candidate) -> Candidate | None:
        """Over all pairs, with the same score; None if the backbone was no ground on which to choose it."""
        if not candidate.is_excited:
            return None
        narrow, allowed = candidate.plan, super().plan(self.first_kernel, None).rules.allowed
        layout = layouts.dense(narrow.layout.n_types, narrow.layout.n_slots, narrow.layout.n_pieces)
        plan = replace(narrow, layout=layout, rules=replace(narrow.rules, allowed=allowed))
        shrunk, backbone_holds = shrinkage.shrink_around(self.data, Narrowing(plan, self.pairs), candidate.solution)
        # What the other pairs excite may have passed for a background or a slower kernel.
        is_plain = candidate.kernel is self.first_kernel and not candidate.has_varying_background
        if shrunk.posterior is None or not (backbone_holds or is_plain):
            return None
        price = max(candidate.kernel_price + shrunk.solution.value - candidate.solution.value, LEAST_PRICE)
        return replace(candidate, plan=plan, solution=shrunk.solution, kernel_price=price, shrunk=shrunk)


def fitter_for(options: Options, data: Data) -> Fitter:
    """A narrow one if the network has a backbone."""
    fitter = Fitter(options, data)
    if not fitter.may_shrink or len(data.counts) < LEAST_TYPES:
        return fitter
    pairs = shrinkage.backbone.find(data, fitter.plan(fitter.first_kernel, None))
    return fitter if pairs is None else NarrowFitter(options, data, pairs)
