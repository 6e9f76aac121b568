"""The exponential Hawkes process on W1 to W6, beside hawkes-rs, intensify and tick, with the answers checked.

A case is named by its workload and library, so `-k "test_hawkes.py and W2 and ours"` times ours alone on W2.
"""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benches import peers
from benches.measuring import python, timed
from benches.peers import PEERS, flat, model_at
from benches.workloads import DECAY, RADIUS, WORKLOADS, to_lists, workload
from pointproc import Events, Hawkes
from pointproc._ext import sweep

COLD, WARM, FULL = "likelihood, cold", "value and gradient, warm", "value and gradient with the decay's"
FIXED, LEARNED, SIMULATION = "fit, decay fixed", "fit, decay learned", "simulation"
TARGETS = {COLD: 3, WARM: 2, FULL: 3, FIXED: 5, LEARNED: 5, SIMULATION: 2}
OURS = ["ours"] + ["avx2"] * ("avx2" in sweep.instruction_sets()[:-1])
PATIENCE = 30  # seconds, after which a peer's fit is stopped

# Peers that take seconds here and are several times behind another.
FAR_BEHIND = {
    COLD: {"W3": ["tick"], "W4": ["intensify", "tick"]},
    WARM: {"W4": ["hawkes-rs", "tick"]},
    FIXED: {"W2": ["hawkes-rs"], "W3": ["hawkes-rs"], "W4": ["hawkes-rs", "tick"], "W5": ["hawkes-rs"]},
    SIMULATION: {"W3": ["tick"], "W4": ["tick"], "W5": ["tick"]},
}


def cases(job, ours=True):
    """Parametrise a test of ours by workload and build, or one of the peers by workload and peer."""
    if ours:
        pairs = [(name, build) for name in WORKLOADS for build in OURS if (job, build) != (SIMULATION, "avx2")]
        return pytest.mark.parametrize(("name", "build"), pairs, indirect=["build"])
    pairs = [
        (name, library)
        for name in WORKLOADS
        for library in PEERS
        if (name == "W1" or "univariate" not in library)
        and (job not in (FULL, LEARNED) or library not in ("intensify", "tick"))
        and library not in FAR_BEHIND.get(job, {}).get(name, [])
    ]
    return pytest.mark.parametrize(("name", "library"), pairs)


@pytest.fixture
def build(request):
    """The loops that POINTPROC_SIMD=avx2 chooses, or the default ones."""
    usual = sweep.use()
    sweep.use("avx2" if request.param == "avx2" else usual)
    yield request.param
    sweep.use(usual)


def time_ours(benchmark, job, name, build, run, rounds=None, fresh=None):
    """W6 and the AVX2 build need only be ahead."""
    group, target = f"{job}, {name}", 1 if name == "W6" or build == "avx2" else TARGETS[job]
    return timed(benchmark, group + ", AVX2" * (build == "avx2"), run, rounds, fresh, target=target, against=group)


@cache
def at_truth(work):
    """The log-likelihood and its whole gradient by hawkes-rs, which every library must match."""
    peer = PEERS["hawkes-rs"](work)
    value, gradient = peer.free(np.r_[peer.x, DECAY])
    return -value, -gradient


def check(work, value, gradient=()):
    assert value == pytest.approx(at_truth(work)[0], rel=1e-9, abs=1e-9 * len(work.events))
    assert_allclose(gradient, at_truth(work)[1][: len(gradient)], atol=1e-8 * len(work.events))


@cases(COLD)
def test_cold(benchmark, small, name, build):
    work = workload(name, small)
    model, events = work.model, work.events
    check(work, time_ours(benchmark, COLD, name, build, lambda: model.log_likelihood(events)))


@pytest.mark.parametrize("name", WORKLOADS, ids="{}-ours".format)
def test_cold_on_fresh_events(benchmark, small, name):
    """Events remember their counts by type and their layout for the core; the first call pays for those."""
    work, group = workload(name, small), f"{COLD}, {name}"
    info = {"target": 1 if name == "W6" else TARGETS[COLD], "against": group}
    run, fresh = work.model.log_likelihood, lambda: Events(**work.columns)
    check(work, timed(benchmark, f"{group}, first call", run, fresh=fresh, **info))


@cases(COLD, ours=False)
def test_cold_peer(benchmark, small, name, library):
    work = workload(name, small)
    check(work, -timed(benchmark, f"{COLD}, {name}", PEERS[library](work).value, library=library))


@cases(WARM)
def test_warm(benchmark, small, name, build):
    work = workload(name, small)
    model, n = work.model, work.n_types
    objective, x = model.objective(work.events), np.r_[model.baseline_, model.influence_.ravel()]
    value, gradient = time_ours(benchmark, WARM, name, build, lambda: objective(x))
    check(work, -value, -flat(gradient[:n], gradient[n:].reshape(n, n)))


@cases(WARM, ours=False)
def test_warm_peer(benchmark, small, name, library):
    work = workload(name, small)
    peer = PEERS[library](work)
    objective, x = peer.fixed(), peer.x
    value, gradient = timed(benchmark, f"{WARM}, {name}", lambda: objective(x), library=library)
    check(work, -value, -gradient)


@cases(FULL)
def test_full_gradient(benchmark, small, name, build):
    work = workload(name, small)
    model, events = work.model, work.events
    value, gradient = time_ours(benchmark, FULL, name, build, lambda: model.log_likelihood_and_gradient(events))
    check(work, value, flat(gradient.baseline, gradient.influence, gradient.decay))


@cases(FULL, ours=False)
def test_full_gradient_peer(benchmark, small, name, library):
    work = workload(name, small)
    peer = PEERS[library](work)
    x = np.r_[peer.x, DECAY]
    value, gradient = timed(benchmark, f"{FULL}, {name}", lambda: peer.free(x), library=library)
    check(work, -value, -gradient)


def fit(job, events, n_jobs=1):
    return Hawkes(DECAY if job == FIXED else None, n_jobs=n_jobs, method="exact").fit(events)


@cache
def optimum(job, work):
    """The log-likelihood after L-BFGS-B has gone on from our fit, until it gains nothing or for two seconds."""
    model = fit(job, work.events)
    x = flat(model.baseline_, model.influence_, *[model.decay_] * (job == LEARNED))

    def objective(x):
        value, gradient = model_at(x, work.n_types).log_likelihood_and_gradient(work.events)
        return -value, -flat(gradient.baseline, gradient.influence, gradient.decay)[: len(x)]

    return peers.descend(objective, x, len(work.events), 2, tolerance=1e-14).log_likelihood


def fit_rounds(name, small):
    return 30 if name == "W6" else 1 if name == "W4" or small else 3


def check_fit(benchmark, job, work, model):
    benchmark.extra_info["nats_short"] = short = optimum(job, work) - model.log_likelihood(work.events)
    assert model.converged_
    assert short < 0.01


@cases(FIXED)
@pytest.mark.parametrize("job", [FIXED, LEARNED], ids=["fixed", "learned"])
def test_fit(benchmark, small, job, name, build):
    """Each round has fresh Events, so that none gains from an earlier one."""
    work = workload(name, small)
    run, fresh = lambda events: fit(job, events), lambda: Events(**work.columns)
    check_fit(benchmark, job, work, time_ours(benchmark, job, name, build, run, fit_rounds(name, small), fresh))


def fit_peer(benchmark, small, job, name, library):
    work = workload(name, small)
    peer, x = PEERS[library](work), np.r_[peers.start(work), [1.0] * (job == LEARNED)]

    def run():
        objective = peer.fixed() if job == FIXED else peer.free
        return peers.descend(objective, x, len(work.events), PATIENCE / 30 if small else PATIENCE)

    takes_seconds = name not in ("W1", "W6") and (job == LEARNED or library == "tick")
    found = timed(benchmark, f"{job}, {name}", run, 1 if takes_seconds else fit_rounds(name, small), library=library)
    peers.judge(benchmark, found, optimum(job, work))


@cases(FIXED, ours=False)
def test_fit_fixed_peer(benchmark, small, name, library):
    fit_peer(benchmark, small, FIXED, name, library)


@cases(LEARNED, ours=False)
def test_fit_learned_peer(benchmark, small, name, library):
    fit_peer(benchmark, small, LEARNED, name, library)


def check_counts(work, counts):
    """Each type's count against the workload's, within five standard deviations of their difference."""
    expected = np.bincount(work.events.type_codes)
    assert np.all(np.abs(counts - expected) < 5 * np.sqrt(2 * expected) / (1 - RADIUS))
    assert abs(sum(counts) - len(work.events)) < 5 * np.sqrt(2 * len(work.events)) / (1 - RADIUS)


@cases(SIMULATION)
def test_simulate(benchmark, small, name, build):
    work = workload(name, small)
    model, end, n = work.model, work.end, work.n_sequences
    events = time_ours(benchmark, SIMULATION, name, build, lambda: model.simulate(end, n, seed=2))
    check_counts(work, np.bincount(events.type_codes))


@cases(SIMULATION, ours=False)
def test_simulate_peer(benchmark, small, name, library):
    work = workload(name, small)
    drawn = timed(benchmark, f"{SIMULATION}, {name}", PEERS[library](work).simulate, library=library)
    check_counts(work, np.sum([list(map(len, lists)) for lists in drawn], axis=0))


@pytest.mark.parametrize("n_jobs", [1, 2], ids=["one", "two"])
@pytest.mark.parametrize("name", ["W2", "W3", "W4", "W5"])
@pytest.mark.parametrize("job", [FIXED, LEARNED], ids=["fixed", "learned"])
def test_threads(benchmark, small, job, name, n_jobs):
    work = workload(name, small)
    info = {"library": "one thread"} if n_jobs == 1 else {"target": 1.7}
    run, fresh = lambda events: fit(job, events, n_jobs), lambda: Events(**work.columns)
    rounds = 1 if small else 3 if name == "W4" else 20  # a fit of 10 ms needs both cores undisturbed
    model = timed(benchmark, f"{job}, {name}, two threads", run, rounds, fresh, **info)
    check_fit(benchmark, job, work, model)


@pytest.mark.parametrize("library", ["pointproc", "NumPy lists"], ids=["ours", "peer"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_input(benchmark, small, name, library):
    """From the same sorted columns: our Events, which are also checked, and the peers' lists."""
    work, group = workload(name, small), f"building the input, {name}"
    columns, n_types, n_sequences = work.columns, work.n_types, work.n_sequences
    if library == "pointproc":
        assert len(timed(benchmark, group, lambda: Events(**columns))) == len(columns["times"])
    else:
        lists = timed(benchmark, group, lambda: to_lists(columns, n_types, n_sequences), library=library)
        assert np.array_equal(lists[-1][-1], work.events.to_lists(n_sequences - 1)[-1])


WHOLE_FIT = """
import sys
import numpy as np
from benches.measuring import peak_megabytes
from pointproc import Events, Hawkes
with np.load(sys.argv[1]) as saved:
    assert Hawkes(method="exact").fit(Events(saved["times"], saved["types"], window=tuple(saved["window"]))).converged_
print(peak_megabytes())
"""


def test_memory(benchmark, small, tmp_path):
    """A fresh process that loads W4 and fits it with the default options."""
    columns, path = workload("W4", small).columns, tmp_path / "events.npz"
    np.savez(path, **{name: columns[name] for name in ("times", "types", "window")})
    peak = float(timed(benchmark, f"{LEARNED}, W4, whole process", lambda: python("-c", WHOLE_FIT, path), 1))
    benchmark.extra_info.update(peak_megabytes=peak, at_most=400)
    assert peak < 400
