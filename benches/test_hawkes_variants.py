"""Each variant of the Hawkes process that tick or intensify also fits, and the variants at size.

The peers' gradients run inside L-BFGS-B, as for the plain model, and we must end no lower than they do.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pytest
from intensify._rust import likelihood
from tick.hawkes import ModelHawkesSumExpKernLeastSq, ModelHawkesSumExpKernLogLik

from benches import peers
from benches.measuring import timed
from benches.workloads import DECAY, Workload, network, time_for
from pointproc import Events, Hawkes
from pointproc.hawkes import GutenbergRichter, Periodic

DECAYS = [0.3, 1.5, 7.5]
PENALTY = 300.0
PERIOD, PIECES = 24.0, 6


def three_exponentials(n_types, n_jobs=1):
    baseline, influence = network(n_types)
    shares = np.random.default_rng(0).dirichlet([3, 3, 3], (n_types, n_types)).transpose(2, 0, 1)
    return Hawkes.from_params(baseline, shares * influence, DECAYS, n_jobs)


MODELS = {
    "plain": lambda: Hawkes.from_params(*network(10, 0.3), DECAY),
    "three": lambda: three_exponentials(4),
    "three, one type": lambda: three_exponentials(1),
    "two": lambda: Hawkes.from_params([0.5], [[[0.3]], [[0.3]]], [0.3, 7.5]),
    "pairs": lambda: Hawkes.from_params(*network(3), np.random.default_rng(0).uniform(0.5, 5, (3, 3)), decay_by="pair"),
    "power law": lambda: Hawkes.from_power_law([0.5], [[0.1]], cutoff=0.1, exponent=1.5, horizon=1e6),
    "marked": lambda: Hawkes.from_params(
        [0.5], [[0.35]], DECAY, marks="exp", mark_law=GutenbergRichter(b=1, minimum=0, maximum=5)
    ),
    "periodic": lambda: Hawkes.from_params(
        np.outer(1 + 0.8 * np.sin(np.arange(PIECES)), network(4)[0]),
        network(4)[1],
        DECAY,
        baseline_form=Periodic(PERIOD, PIECES),
    ),
}


@cache
def simulated(name, n_events):
    model = MODELS[name]()
    return Workload(model, n_events * 10_000 / len(model.simulate(10_000, seed=0)))


def descended(work, objective, x):
    return peers.descend(objective, np.asarray(x, dtype=float), len(work.events), 20)


def tick_sum(work):
    objective = peers.tick_objective(ModelHawkesSumExpKernLogLik(np.array(DECAYS)), work)
    return descended(work, objective, peers.start(work, len(DECAYS)))


def intensify_sum(work, decays):
    """With None for `decays`, two are learned, from either side of the rate of events."""
    (times,), k = work.lists[0], 2 if decays is None else len(decays)

    def objective(x):
        rates = x[1 + k :] if decays is None else np.array(decays)
        value, *slopes = likelihood.uni_sumexp_neg_ll_with_grad(times, work.end, x[0], x[1 : 1 + k], rates)
        return value, np.concatenate(slopes, axis=None)[: len(x)]

    return descended(work, objective, np.r_[peers.start(work, k), [0.5, 2.0] * (decays is None)])


def intensify_pairs(work):
    times, types, n = work.events.times.copy(), work.events.type_codes.astype(np.int64), work.n_types

    def objective(x):
        value, *slopes = likelihood.mv_exp_dense_neg_ll_with_grad(
            times, types, work.end, n, *np.split(x, [n, n + n * n])
        )
        return value, np.concatenate(slopes)

    return descended(work, objective, np.r_[peers.start(work), np.ones(n * n)])


def intensify_power_law(work):
    """Its exact power law, whose cost is the square of the number of events."""
    (times,) = work.lists[0]
    start = [peers.start(work)[0], 0.25, 0.5, 1.0]
    return descended(work, lambda x: likelihood.uni_powerlaw_neg_ll_with_grad(times, work.end, *x), start)


def intensify_histogram(work):
    """Its free-form kernel: a level for each of 12 bins of lags, which widen geometrically."""
    (times,), edges = work.lists[0], np.r_[0, np.geomspace(0.02, 15, 12)]
    widths = np.diff(edges)

    def objective(x):
        value, first, others = likelihood.uni_nonparametric_neg_ll_with_grad(
            times, work.end, x[0], edges, x[1:] / widths
        )
        return value, np.r_[first, others / widths]

    return descended(work, objective, peers.start(work, len(widths)))


def intensify_marked(work):
    """It cannot learn the marks' exponent, so both libraries are given the true one."""
    (times,), weights = work.lists[0], np.exp(work.events.marks)
    start = [peers.start(work)[0], 0.5 / weights.mean(), 1.0]
    return descended(work, lambda x: likelihood.marked_uni_exp_neg_ll_with_grad(times, weights, work.end, *x), start)


def penalty(influence, l1=0.0, l2=0.0):
    return l1 * influence.sum() + l2 / 2 * np.square(influence).sum()


def penalised(work, library, l1=0.0, l2=0.0):
    plain, n = peers.PEERS[library](work).fixed(), work.n_types

    def objective(x):
        value, gradient = plain(x)
        return value + penalty(x[n:], l1, l2), np.r_[gradient[:n], gradient[n:] + l1 + l2 * x[n:]]

    return descended(work, objective, peers.start(work))


def tick_periodic(work):
    """It has a periodic baseline only under least squares. Our likelihood scores the result, which takes under 1%."""
    model, n = ModelHawkesSumExpKernLeastSq(np.array([DECAY]), PIECES, PERIOD), work.n_types
    model.fit(work.lists, np.array([work.end]))
    rates, influence = np.split(peers.start(work), [n])
    found = peers.descend(lambda x: (model.loss(x), model.grad(x)), np.r_[rates.repeat(PIECES), influence], 1, 20)
    baseline, influence = (part.reshape(n, -1).T for part in np.split(found.x, [n * PIECES]))
    theirs = Hawkes.from_params(baseline, influence, DECAY, 1, baseline_form=Periodic(PERIOD, PIECES))
    found.log_likelihood = theirs.log_likelihood(work.events)
    return found


@dataclass(frozen=True)
class Variant:
    model: str
    n_events: int
    options: dict[str, Any]
    peers: dict[str, Any]


def with_penalty(**options):
    fits = {name: lambda work, name=name: penalised(work, name, **options) for name in ("intensify", "tick")}
    return Variant("plain", 500_000, {"decay": DECAY, **options}, fits)


OTHER_FAMILY = "free-form kernel"  # on a few events, luck decides which family fits better
POWER_LAW = {"kernel": "power_law"}
MARKED = {"marks": "exp", "mark_reference": 0.0, "bounds": {"mark_exponent": 1.0}}
PERIODIC = {"decay": DECAY, "baseline": Periodic(PERIOD, PIECES)}
VARIANTS = {
    "three fixed exponentials, 4 types": Variant("three", 500_000, {"decay": DECAYS}, {"tick": tick_sum}),
    "three fixed exponentials, 1 type": Variant(
        "three, one type",
        500_000,
        {"decay": DECAYS},
        {"tick": tick_sum, "intensify": lambda w: intensify_sum(w, DECAYS)},
    ),
    "two learned exponentials": Variant(
        "two", 500_000, {"n_components": 2}, {"intensify": lambda w: intensify_sum(w, None)}
    ),
    "a decay per pair, 3 types": Variant("pairs", 200_000, {"decay_by": "pair"}, {"intensify": intensify_pairs}),
    "power law, exact": Variant("power law", 2_500, POWER_LAW, {"intensify": intensify_power_law}),
    "free-form kernel": Variant("two", 10_000, {"kernel": "free"}, {"intensify": intensify_histogram}),
    "marks": Variant("marked", 500_000, MARKED, {"intensify": intensify_marked}),
    "L1 penalty, 10 types": with_penalty(l1=PENALTY),
    "L2 penalty, 10 types": with_penalty(l2=PENALTY),
    "periodic baseline, 4 types": Variant("periodic", 50_000, PERIODIC, {"tick": tick_periodic}),
}


def prepared(name, small):
    variant = VARIANTS[name]
    n_events = max(variant.n_events // 25, 500) if small else variant.n_events
    return variant, simulated(variant.model, n_events), f"fit, {name}, {n_events:,} events"


def reached(model):
    return model.log_likelihood_ - penalty(model.influence_, model.l1 or 0.0, model.l2 or 0.0)


@cache
def ours_on(name, work):
    return reached(Hawkes(**VARIANTS[name].options, method="exact").fit(work.events))


@pytest.mark.parametrize("name", VARIANTS)
def test_ours(benchmark, small, name):
    variant, work, group = prepared(name, small)
    ours_on(name, work)  # so that no import is timed
    run, fresh = Hawkes(**variant.options, n_jobs=1, method="exact").fit, lambda: Events(**work.columns)
    model = timed(benchmark, group, run, 1, fresh, target=3)
    benchmark.extra_info["log_likelihood"] = reached(model)
    assert model.converged_


@pytest.mark.parametrize(("name", "library"), [(name, peer) for name in VARIANTS for peer in VARIANTS[name].peers])
def test_peer(benchmark, small, name, library):
    """Its time counts however far below us it ends."""
    variant, work, group = prepared(name, small)
    assert len(work.lists[0]) == work.events.n_types  # both are built before the clock starts
    found = timed(benchmark, group, lambda: variant.peers[library](work), 1, library=library)
    if found.stopped:
        benchmark.extra_info["lower_bound"] = True
    benchmark.extra_info["nats_short"] = short = ours_on(name, work) - found.log_likelihood
    if not (small and name == OTHER_FAMILY):
        assert short > -0.01


@pytest.mark.parametrize("n_events", [10_000, 100_000, 1_000_000])
def test_power_law_grows_linearly(benchmark, small, n_events):
    n_events //= 25 if small else 1
    work = simulated("power law", n_events)
    run, fresh = Hawkes(**POWER_LAW, n_jobs=1, method="exact").fit, lambda: Events(**work.columns)
    model = timed(benchmark, f"growth of the power-law fit, {n_events:,} events", run, 1, fresh)
    each = 1e6 * benchmark.stats["min"] / len(work.events)
    benchmark.extra_info.update(microseconds_an_event=each, exponent=model.exponent_, cutoff=model.cutoff_)
    assert model.converged_
    assert model.log_likelihood_ > work.model.log_likelihood(work.events)


@pytest.mark.parametrize("decays", ["fixed", "free"])
def test_many_types_on_two_cores(benchmark, small, decays):
    """The gradient is checked along one direction."""
    model, n_events = three_exponentials(125, n_jobs=2), 40_000 if small else 1_000_000
    events = model.simulate(time_for(model, n_events), seed=1)
    objective, x = model.objective(events), np.r_[model.baseline_, model.influence_.ravel()]
    group = f"value and gradient, 125 types, three {decays} decays, {n_events:,} events, two threads"
    if decays == "fixed":
        slope = timed(benchmark, group, lambda: objective(x), 5)[1] @ x
    else:
        gradient = timed(benchmark, group, lambda: model.log_likelihood_and_gradient(events), 5)[1]
        slope = -np.r_[gradient.baseline, gradient.influence.ravel()] @ x
    assert slope == pytest.approx((objective(1.0001 * x)[0] - objective(0.9999 * x)[0]) / 2e-4, abs=1e-6 * n_events)
