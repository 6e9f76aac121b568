"""Events to fit under a link, at any rates: one solve, the bank cut back, and the kernels of the latest event."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.nonlinear import bank, latest
from pointproc.hawkes.nonlinear.chart import Chart
from pointproc.hawkes.nonlinear.likelihood import Likelihood
from pointproc.hawkes.nonlinear.prior import Prior
from pointproc.hawkes.nonlinear.solver import Mode, Solver
from pointproc.hawkes.nonlinear.spells import Spells
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils.checks import Floats
from pointproc.utils.limits import refuse_above

MAX_CURVATURE = 25_000_000  # entries of all targets' Hessians
LEAST_COUNT = 0.5  # events that a type without any is taken to have, for its mean rate


def refuse_if_large(wiring: Wiring, n_terms: int) -> None:
    advice = "They grow as types * (terms * sources + pieces)^2: give a mask, or a short list of decays."
    refuse_above(wiring.n_curvatures(n_terms), MAX_CURVATURE, "entries of the Hessian", advice)


@dataclass(frozen=True, eq=False)
class Problem:
    """`wiring` has no places for the latest event; a prior may add them."""

    spells: Spells
    wiring: Wiring
    options: Options

    @cached_property
    def counts(self) -> Floats:
        return self.spells.counts(self.wiring.n_types)

    @cached_property
    def chart(self) -> Chart:
        mean_rates = np.maximum(self.counts, LEAST_COUNT) / self.spells.exposure
        return Chart(self.wiring.link, mean_rates, self.wiring.baseline.n_pieces)

    @property
    def event_rate(self) -> float:
        return float(self.chart.mean_rates.sum())

    def solver(self, rates: Floats, start: Floats | None = None, prior: Prior | None = None) -> Solver:
        """Under the prior's wiring, if one is given."""
        prior = prior or Prior.first(self.wiring, self.event_rate / rates, is_learned=self.options.may_shrink)
        wiring = prior.wiring
        refuse_if_large(wiring, len(rates))
        start = np.zeros((wiring.n_types, wiring.row_size(len(rates)) + 1)) if start is None else start
        likelihood = Likelihood(self.spells, wiring, rates, self.options.n_jobs)
        return Solver(likelihood, self.chart, self.counts, prior, start)

    def solve(self, rates: Floats, start: Floats | None = None, prior: Prior | None = None) -> Mode:
        return self.solver(rates, start, prior).solve(self.options.max_iter, is_rough=False)

    def solve_bank(self, rates: Floats) -> Mode:
        """With shrinkage, the bank is cut back to the time scales at which something happens."""
        return self.cut_back(self.solver(rates)) if self.options.may_shrink else self.solve(rates)

    def cut_back(self, solver: Solver) -> Mode:
        """Learn the prior, and end with the terms that are needed."""
        whole = solver.solve(self.options.max_iter, is_rough=True)
        return self.solve(*bank.needed(whole, self.event_rate))

    def with_latest_if_better(self, plain: Mode) -> Mode:
        """With kernels of its own for the latest event, if they earn their price."""
        price, reigns = latest.price(self.counts.sum()), latest.reigns(self.spells, self.wiring.n_types)
        prior, start = plain.prior.with_latest(reigns, 1.0), latest.widened(plain)
        if self.counts.sum() < latest.LEAST_EVENTS or prior.wiring.n_curvatures(len(plain.rates)) > MAX_CURVATURE:
            return plain
        solver = self.solver(plain.rates, start, prior)
        gain, variance = latest.promise(solver)
        if gain < price / 2:  # an expansion about 0 tends to understate
            return plain
        solver.prior = plain.prior.with_latest(reigns, variance)
        richer = self.cut_back(solver)
        return richer if richer.converged and richer.evidence - plain.evidence > price else plain
