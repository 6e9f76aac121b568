"""The models among which the default chooses, each fitted to all the data."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc.hawkes.fitting import shrinkage
from pointproc.hawkes.fitting.background.choice import Choice
from pointproc.hawkes.fitting.fit import search
from pointproc.hawkes.fitting.narrowing import fit_unexcited
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import Plan, make_plan, time_scales
from pointproc.hawkes.fitting.prices import (
    SCAN_PRICE,
    excitation_price,
    slowest_decay,
    slowest_in_sequence,
    telling_pairs,
    trend_price,
)
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.covariates import EFFECTS
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.kernels.power_law import PowerLaw
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats

JOINT_REACH = 3.0  # in a background's coefficient. Without its prior, that of an outage would run off
CHOSEN_PARAMETERS = {*Exponential().values, *PowerLaw().values}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted model. `kernel` is as it was before the fit, and `background` is None unless it was chosen."""

    kernel: Kernel
    background: Choice | None
    plan: Plan
    solution: Solution
    notes: list[str]
    kernel_price: float  # 0 for no excitation
    shrunk: shrinkage.Shrunk | None = None  # if `solution` holds posterior means

    @property
    def is_excited(self) -> bool:
        return self.kernel_price > 0

    @property
    def has_varying_background(self) -> bool:
        return self.background is not None and not self.background.is_constant

    @property
    def score(self) -> float:
        return self.solution.value - self.kernel_price - (0.0 if self.background is None else self.background.price)


class Fitter:
    """Fits candidates to one data set, under all that the user gave."""

    def __init__(self, options: Options, data: Data) -> None:
        self.options, self.data, self.scales = options, data, time_scales(data)
        self.n_events = float(data.counts.sum())
        self.watched = data.outline.watched.length
        self.unit_price = float(np.log(self.n_events) / 2)
        self.may_shrink = options.may_shrink
        self.shrinks = False  # once one candidate is shrunk all are, so that their scores compare

    def on_part(self, part: Data) -> "Fitter":
        """For a subsample, with the prices and time scales of the whole."""
        fitter = copy(self)
        fitter.data, fitter.shrinks = part, False
        return fitter

    @cached_property
    def first_kernel(self) -> Kernel:
        """The user's, or one exponential."""
        options = self.options
        return catalogue.kernel_of(
            options.kernel, options.decay, options.n_components, options.decay_by, options.horizon
        )

    def slowest_rate(self, background: Choice | None) -> float:
        """Where the background is learned, what is slower than this counts as a trend."""
        if not self.options.chooses_background:
            return 1 / self.scales.span
        if background is not None and background.has_factors:
            return max(1 / self.scales.span, slowest_in_sequence(self.data.outline))
        return max(1 / self.scales.span, slowest_decay(self.watched, self.n_events))

    def process(self, candidate: Candidate) -> Process:
        solution, outline = candidate.solution, self.data.outline
        return Process(candidate.plan.layout, solution.shape, solution.theta, outline.type_labels, outline.clock)

    def plan(self, kernel: Kernel, background: Choice | None) -> Plan:
        bounds = self.options.bounds
        if bounds and self.options.chooses_kernel:  # a bound holds for the kernels that have its parameter
            bounds = {
                name: bound for name, bound in bounds.items() if name not in CHOSEN_PARAMETERS - set(kernel.values)
            }
        baseline = self.options.baseline if background is None else background.baseline
        slowest = self.slowest_rate(background)
        options = replace(
            self.options,
            kernel=kernel.no_slower_than(slowest),
            baseline=baseline,
            bounds=bounds,
            decay=None,
            n_components=1,
            decay_by="shared",
            horizon=None,
        )
        return self._without_trends(make_plan(options, self.data, self.scales), slowest)

    def _without_trends(self, plan: Plan, slowest: float) -> Plan:
        """With the kernel's rates bounded, so that it may end at the slowest without being taken for a trend."""
        if slowest <= 1 / self.scales.span:
            return plan
        rates = [each.name for each in plan.shape.kernel.parameters if each.marks_a_trend]
        names = [name for name in rates if name in plan.learned and name not in plan.given]
        bounds = {name: (slowest, plan.rules.bounds[name][1]) for name in names}
        return replace(plan, rules=plan.rules.with_bounds(bounds), given=plan.given | set(names))

    def fit(self, kernel: Kernel, background: Choice | None) -> Candidate:
        plan = self.plan(kernel, background)
        return self.candidate(kernel, background, plan, *search(self.data, plan))

    def candidate(
        self, kernel: Kernel, background: Choice | None, plan: Plan, solution: Solution, notes: list[str]
    ) -> Candidate:
        """An exact fit with its price, shrunk if the others are."""
        candidate = Candidate(kernel, background, plan, solution, notes, self.price(plan, solution))
        return self.shrunk(candidate) if self.shrinks else candidate

    def shrunk(self, exact: Candidate) -> Candidate:
        """With the weights integrated out, which takes the place of their price."""
        plan = exact.plan
        shrunk = shrinkage.shrink(self.data, plan, exact.solution)
        price = shrunk.price + self._price_of_trend(plan, shrunk.solution)
        if self.options.chooses_kernel:
            n_values = self._n_values(plan)
            n_scanned = min(n_values, plan.layout.n_slots)
            price += self.unit_price * (max(n_values, plan.layout.n_slots) + plan.layout.n_slots - 2)
            price += SCAN_PRICE * max(n_scanned - 1, 0)
        return replace(exact, solution=shrunk.solution, kernel_price=price, shrunk=shrunk)

    def refit(self, near: Candidate, background: Choice) -> Candidate:
        """Under a background that has moved only a little."""
        plan = self.plan(near.kernel, background)
        if plan.rules.is_penalised or plan.layout.size != near.plan.layout.size:
            return self.fit(near.kernel, background)
        climber = Search(self.data, plan)
        start = climber.profile.solve_after(
            self.data, near.solution._replace(shape=replace(near.solution.shape, baseline=plan.shape.baseline))
        )
        if near.shrunk is not None:
            return self.shrunk(replace(near, background=background, plan=plan, solution=start))
        return replace(near, background=background, plan=plan, solution=climber.climb(start, plan.learned).solution)

    def with_joint_effects(self, candidate: Candidate) -> Candidate:
        """With the covariates' effects and a learned background moved together. By turns they would only creep."""
        plan, solution = candidate.plan, candidate.solution
        if self.options.covariates is None or not candidate.has_varying_background or plan.rules.is_penalised:
            return candidate
        held = {name: value for name, value in solution.shape.baseline.values.items() if name not in plan.learned}
        bounds = {name: (value - JOINT_REACH, value + JOINT_REACH) for name, value in held.items() if name != EFFECTS}
        freed = replace(plan, rules=plan.rules.with_bounds(bounds))
        climber = Search(self.data, freed)
        top = climber.climb(climber.profile.solve(solution.shape), freed.learned).solution
        values = top.shape.baseline.values
        rules = plan.rules.with_bounds({name: (values[name], values[name]) for name in bounds})
        joint = replace(candidate, plan=replace(plan, shape=top.shape, rules=rules), solution=top._replace(drifting=()))
        return joint if candidate.shrunk is None else self.shrunk(joint)

    def price(self, plan: Plan, solution: Solution) -> float:
        """Of excitation at all, and BIC's for each further value of the kernel and each further weight of a pair."""
        kernel, layout, allowed = plan.shape.kernel, plan.layout, plan.rules.allowed
        n_pairs = telling_pairs(layout, allowed, self.data.counts)
        n_values = self._n_values(plan)
        price = excitation_price(n_pairs, n_values > 0 or kernel.n_slots > 1, plan.shape.marks is not None)
        price += self._price_of_trend(plan, solution)
        if kernel.is_one_curve:  # its weights gain as independent ones do, and its knots were chosen too
            return price + excitation_price((kernel.n_slots - 1) * n_pairs)
        if not self.options.chooses_kernel:
            return price + max(n_values - 1, 0) / 2 + (kernel.n_slots - 1) * n_pairs / 8  # what they gain by chance
        is_positive = solution.theta[layout.weight_index] > 0
        n_further = int(is_positive.sum() - is_positive.any(axis=0).sum())
        n_parameters = max(n_values - 1, 0) + max(n_further, min(n_values, kernel.n_slots) - 1)
        price += 0.0 if kernel.spline is None else SCAN_PRICE  # for the best of all widths
        return float(price + self.unit_price * n_parameters + SCAN_PRICE * max(min(n_values, kernel.n_slots) - 1, 0))

    def _n_values(self, plan: Plan) -> int:
        return sum(np.size(value) for name, value in plan.shape.kernel.values.items() if name in plan.learned)

    def _price_of_trend(self, plan: Plan, solution: Solution) -> float:
        if not self.options.chooses_background:
            return 0.0
        return trend_price(self.cluster_time(solution, plan.layout), self.watched)

    def cluster_time(self, solution: Solution, layout: Layout) -> float:
        """About the mean time from a typical immigrant to a descendant: the generations, times the wait for each."""
        shape, counts = solution.shape, self.data.counts
        children = solution.theta[layout.weight_index] @ counts[layout.sources] / counts.sum()  # by slot
        if shape.marks is not None:
            children = children * np.exp(shape.marks.mark_exponent * shape.marks.sizes(self._median_mark).item())
        if children.sum() >= 1:
            return np.inf
        if (spline := shape.kernel.spline) is not None:
            waits = spline.remainder.masses  # the mean lags
        else:
            waits = (
                1 / shape.kernel.terms(np.inf).rates if shape.kernel.is_sum else shape.kernel.median_lag() / np.log(2)
            )
        return float(np.sum(children * waits) / (1 - children.sum()))

    @cached_property
    def _median_mark(self) -> Floats:
        return np.atleast_1d(np.median(np.asarray(self.data.some_marks())))

    def without_excitation(self, excited: Candidate, background: Choice | None) -> Candidate | None:
        """None if the user's bounds, or a baseline of 0, leave no room for it. Its kernel is the other's."""
        plan = excited.plan if background is excited.background else self.plan(excited.kernel, background)
        if np.any(plan.rules.bounds["influence"][0] > 0):
            return None
        shape = replace(excited.solution.shape, baseline=plan.shape.baseline)
        held = {name: (value, value) for name, value in shape.values.items() if name not in shape.baseline.values}
        rules = replace(plan.rules.with_bounds(held | {"influence": (0.0, 0.0)}), l1=0.0, l2=0.0)
        layout = plan.layout.with_slots(shape.kernel.n_slots)  # a free kernel's grid follows its background
        plan = replace(plan, layout=layout, shape=shape, rules=rules)
        solution = fit_unexcited(self.data, plan)
        return Candidate(excited.kernel, background, plan, solution, [], 0.0) if solution.value > -np.inf else None
