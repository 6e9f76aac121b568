"""hawkes-rs, intensify and tick on a workload, each by its quickest calls, which are often those under its wrappers.

They take x = [baseline, influence.T.ravel()], followed by the decay where it is free. All but tick take one sequence
at a time. An objective is the negative log-likelihood with its gradient in x.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hawkes import _hawkes as rs
from intensify._rust import likelihood, simulation
from scipy.optimize import Bounds, minimize
from tick.hawkes import ModelHawkesExpKernLogLik, SimuHawkesExpKernels

from benches.workloads import Workload
from pointproc import Hawkes
from pointproc.utils.checks import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
FLOOR = 1e-10


def flat(baseline: Floats, influence: Floats, *decay: float) -> Floats:
    """Our parameters, or their gradient, in the peers' order."""
    return np.r_[baseline, influence.T.ravel(), *decay]


def model_at(x: Floats, work: Workload) -> Hawkes:
    """Our model with the parameters x."""
    n = work.n_types
    influence, decay = np.split(x[n:], [n**2])
    return Hawkes.from_params(x[:n], influence.reshape(n, -1).T, decay[0] if len(decay) else work.decay, 1)


class Peer:
    """The true parameters of a workload. A peer has those of these methods for the jobs that it can do.

    value() : the negative log-likelihood, from the lists alone
    fixed() : does any set-up and returns the objective with the decay fixed
    free(x) : the objective with the decay free
    simulate() : [sequence][type] times
    """

    def __init__(self, work: Workload) -> None:
        self.lists, self.end, self.n, self.decay = work.lists, work.end, work.n_types, work.decay
        self.baseline, self.excitation = work.model.baseline_.copy(), work.model.influence_.T.copy()
        self.x = flat(work.model.baseline_, work.model.influence_)

    def free(self, x: Floats) -> tuple[float, Floats]:
        raise NotImplementedError

    def fixed(self) -> Objective:
        whole = np.full(len(self.x) + 1, self.decay)

        def objective(x: Floats) -> tuple[float, Floats]:
            whole[:-1] = x
            value, gradient = self.free(whole)
            return value, gradient[:-1]

        return objective


class HawkesRs(Peer):
    def __init__(self, work: Workload) -> None:
        super().__init__(work)
        self.true = rs.MultivariateParameters(self.baseline, self.excitation, self.decay)

    def value(self) -> float:
        one, true, end = rs.multivariate_negative_log_likelihood, self.true, self.end
        return sum([one(true, lists, end) for lists in self.lists])

    def free(self, x: Floats) -> tuple[float, Floats]:
        one, n, end = rs.multivariate_negative_log_likelihood_and_gradient, self.n, self.end
        at = rs.MultivariateParameters(x[:n], x[n:-1].reshape(n, n), x[-1])
        parts = [one(at, lists, end) for lists in self.lists]
        value, *slopes = parts[0] if len(parts) == 1 else [np.sum(part, axis=0) for part in zip(*parts, strict=True)]
        return value, np.concatenate(slopes, axis=None)

    def simulate(self) -> list[list[Floats]]:
        return [rs.multivariate_simulate(self.true, self.end, seed) for seed in range(len(self.lists))]


class HawkesRsUnivariate(Peer):
    def value(self) -> float:
        return rs.univariate_negative_log_likelihood(
            rs.UnivariateParameters(*self.x, self.decay), *self.lists[0], self.end
        )

    def free(self, x: Floats) -> tuple[float, Floats]:
        at = rs.UnivariateParameters(*x)
        value, *gradient = rs.univariate_negative_log_likelihood_and_gradient(at, *self.lists[0], self.end)
        return value, np.array(gradient)

    def simulate(self) -> list[list[Floats]]:
        return [[rs.univariate_simulate(rs.UnivariateParameters(*self.x, self.decay), self.end, 0)]]


class Intensify(Peer):
    def value(self) -> float:
        return sum([likelihood.MvExpRecursiveLogLik(lists, self.end, self.decay).loss(self.x) for lists in self.lists])

    def fixed(self) -> Objective:
        calls = [likelihood.MvExpRecursiveLogLik(lists, self.end, self.decay).loss_and_grad for lists in self.lists]
        gradients = np.zeros((len(calls), len(self.x)))
        pairs = list(zip(calls, gradients, strict=True))
        if len(pairs) == 1:
            only, gradient = pairs[0]
            return lambda x: (only(x, gradient), gradient)
        return lambda x: (sum([call(x, out) for call, out in pairs]), gradients.sum(axis=0))

    def simulate(self) -> list[list[Floats]]:
        """By branching: its thinning is biased."""
        one, excitation = simulation.simulate_mv_exp_branching, self.excitation.ravel()
        return [one(self.end, self.baseline, excitation, self.decay, seed) for seed in range(len(self.lists))]


class IntensifyUnivariate(Peer):
    def value(self) -> float:
        return float(likelihood.uni_exp_neg_ll(*self.lists[0], self.end, *self.x, self.decay))

    def free(self, x: Floats) -> tuple[float, Floats]:
        return likelihood.uni_exp_neg_ll_with_grad(*self.lists[0], self.end, *x)

    def simulate(self) -> list[list[Floats]]:
        return [[simulation.simulate_uni_exp_branching(self.end, *self.x, self.decay, 0)]]


def tick_objective(model: Any, work: Workload) -> Objective:
    """tick's loss is averaged over the events, and relative to a Poisson process of rate 1."""
    model.fit(work.lists, np.full(work.n_sequences, work.end))
    n, shift = len(work.events), work.n_types * work.n_sequences * work.end

    def objective(x: Floats) -> tuple[float, Floats]:
        value, gradient = model.loss_and_grad(x)
        return n * value + shift, n * gradient

    return objective


class Tick(Peer):
    def __init__(self, work: Workload) -> None:
        super().__init__(work)
        self.work = work

    def value(self) -> float:
        model = ModelHawkesExpKernLogLik(self.decay).fit(self.lists, np.full(len(self.lists), self.end))
        return float(len(self.work.events) * model.loss(self.x) + self.n * len(self.lists) * self.end)

    def fixed(self) -> Objective:
        return tick_objective(ModelHawkesExpKernLogLik(self.decay), self.work)

    def simulate(self) -> list[list[Floats]]:
        options = {"baseline": self.baseline, "end_time": self.end, "verbose": False}
        runs = [
            SimuHawkesExpKernels(self.excitation, self.decay, seed=i + 1, **options) for i in range(len(self.lists))
        ]
        for run in runs:
            run.simulate()
        return [run.timestamps for run in runs]


PEERS: dict[str, Any] = {
    "hawkes-rs": HawkesRs,
    "hawkes-rs univariate": HawkesRsUnivariate,
    "intensify": Intensify,
    "intensify univariate": IntensifyUnivariate,
    "tick": Tick,
}


def start(work: Workload, n_slots: int = 1) -> Floats:
    """Half of each type's events as background, and the other half as children of all types alike."""
    n = work.n_types
    rates = np.bincount(work.events.type_codes, minlength=n) / (work.end * work.n_sequences)
    return np.r_[rates / 2, np.full(n * n * n_slots, 0.5 / (n * n_slots))]


def descend(objective: Objective, x: Floats, n_events: int, seconds: float, tolerance: float = 1e-9) -> Any:
    """L-BFGS-B on the objective per event, which is quicker than any peer's own fit. It stops after `seconds`."""
    deadline = time.perf_counter() + seconds

    def per_event(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(x)
        return value / n_events, gradient / n_events

    def watch(_: Floats) -> None:
        if time.perf_counter() > deadline:
            raise StopIteration

    options = {"ftol": tolerance, "gtol": tolerance}
    found = minimize(per_event, x, jac=True, method="L-BFGS-B", bounds=Bounds(FLOOR), callback=watch, options=options)
    found.log_likelihood, found.stopped = -found.fun * n_events, time.perf_counter() > deadline
    return found


def intensify_mixture(work: Workload, seconds: float) -> Any:
    """The fit of its stand-in for a power law: ten exponentials, here a factor of 3 apart, with tied weights."""
    (times,) = work.lists[0]

    def objective(x: Floats) -> tuple[float, Floats]:
        return likelihood.uni_approx_powerlaw_neg_ll_with_grad(times, work.end, *x, 3.0, 10)

    return descend(objective, np.r_[start(work), 1.5, 1e-3], len(times), seconds)
