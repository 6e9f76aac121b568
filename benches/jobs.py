"""The jobs that are timed beside the fastest peer. Each draws its input from a seed, so that none can be tuned to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from benches import peers
from benches.peers import PEERS, flat
from benches.workloads import Workload, network, posts, time_for
from pointproc import Events, Hawkes

SHRINK = 25  # a small run has this many times fewer events
PATIENCE = 20  # seconds, after which a peer's fit is stopped
OUR_SHORTFALL = 0.01  # nats below the optimum at which our fit may end
PEERS_SHORTFALL = 0.2  # and a peer's, for its time to count

Range = tuple[float, float]
Call = Callable[[], Any]
Notes = dict[str, Any]


@dataclass(frozen=True)
class Contest:
    """One job on one input. The checks raise if a result is wrong; the peers' gives notes, as `results.py` has them."""

    about: str
    ours: Call
    check: Callable[[Any], None]
    peers: dict[str, Call]
    check_peer: Callable[[Any], Notes | None]
    default: Call | None = None  # ours without options, where that is another call
    peers_rounds: int | None = None  # 1 where they take seconds


@dataclass(frozen=True)
class Ranges:
    """From which a Hawkes process is drawn. The draws take turns among the bands of `types`."""

    types: tuple[tuple[int, int], ...] = ((1, 1), (2, 6), (7, 20), (21, 48))
    events: Range = (200_000, 400_000)
    radius: Range = (0.5, 0.8)
    density: Range = (0.3, 1.0)
    decay: Range = (0.5, 8.0)
    per_sequence: Range | None = None  # events; None is one sequence


def log_uniform(rng: np.random.Generator, bounds: Range) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def drawn_process(ranges: Ranges, rng: np.random.Generator, draw: int, small: bool) -> tuple[Workload, str]:
    n_types = int(rng.integers(*ranges.types[draw % len(ranges.types)], endpoint=True))
    n_events, decay = log_uniform(rng, ranges.events), log_uniform(rng, ranges.decay)
    radius, density = rng.uniform(*ranges.radius), rng.uniform(*ranges.density)
    if small:
        n_events, n_types = max(n_events / SHRINK, min(n_events, 2000)), min(n_types, 9)
    n_sequences = 1 if ranges.per_sequence is None else int(n_events / log_uniform(rng, ranges.per_sequence))
    model = Hawkes.from_params(*network(n_types, density, int(rng.integers(2**32)), radius), decay, n_jobs=1)
    work = Workload(model, time_for(model, n_events / n_sequences, radius, decay), n_sequences, decay)
    about = f"{n_types} types, {len(work.events):,} events, radius {radius:.2f}, density {density:.2f}"
    return work, f"{about}, decay {decay:.2f}" + f", {n_sequences:,} sequences" * (n_sequences > 1)


def peers_for(work: Workload, *libraries: str) -> dict[str, Any]:
    """These libraries; for one type and sequence, the univariate calls of hawkes-rs and intensify too."""
    univariate = [name for name in PEERS if "univariate" in name and work.n_types * work.n_sequences == 1]
    return {name: PEERS[name](work) for name in (*libraries, *univariate)}


def check_at_truth(work: Workload) -> Callable[..., None]:
    """A check of a negative log-likelihood, and of any of its gradient, against those of hawkes-rs."""
    peer = PEERS["hawkes-rs"](work)
    true_value, true_gradient = peer.free(np.r_[peer.x, work.decay])

    def check(value: float, gradient: Any = ()) -> None:
        assert_allclose(value, true_value, rtol=1e-9, atol=1e-9 * len(work.events))
        assert_allclose(gradient, true_gradient[: len(gradient)], atol=1e-8 * len(work.events))

    return check


def raw_likelihood(work: Workload, about: str) -> Contest:
    """We build `Events` from the columns within the time; the peers' lists are ready."""
    check, calls = check_at_truth(work), peers_for(work, "hawkes-rs", "intensify")
    theirs = {name: peer.value for name, peer in calls.items()}
    return Contest(about, lambda: -work.model.log_likelihood(Events(**work.columns)), check, theirs, check)


def warm_gradient(work: Workload, about: str) -> Contest:
    """After every library's set-up."""
    model, n, check = work.model, work.n_types, check_at_truth(work)
    ours = partial(model.objective(work.events), np.r_[model.baseline_, model.influence_.ravel()])
    calls = peers_for(work, "hawkes-rs", "intensify", "tick")
    theirs = {name: partial(peer.fixed(), peer.x) for name, peer in calls.items()}

    def check_ours(found: Any) -> None:
        check(found[0], flat(found[1][:n], found[1][n:].reshape(n, n)))

    return Contest(about, ours, check_ours, theirs, lambda found: check(*found))


def fit(work: Workload, about: str, learns: bool) -> Contest:
    """From the columns. The peers' gradients run inside L-BFGS-B, and only hawkes-rs has one in a shared decay."""
    n_events = len(work.events)

    def ours(**options: Any) -> Hawkes:
        return Hawkes(None if learns else work.decay, n_jobs=1, **options).fit(Events(**work.columns))

    def objective(x: Any) -> Any:
        value, gradient = peers.model_at(x, work).log_likelihood_and_gradient(work.events)
        return -value, -flat(gradient.baseline, gradient.influence, gradient.decay)[: len(x)]

    @cache
    def optimum() -> float:
        """After L-BFGS-B has gone on from our fit, until it gains nothing or for a second."""
        model = ours(method="exact")
        x = flat(model.baseline_, model.influence_, *[model.decay_] * learns)
        return float(peers.descend(objective, x, n_events, 1, tolerance=1e-14).log_likelihood)

    def check(model: Hawkes) -> None:
        assert model.converged_
        assert model.log_likelihood(work.events) > optimum() - OUR_SHORTFALL

    def theirs(peer: Any) -> Any:
        start = np.r_[peers.start(work), [1.0] * learns]
        return peers.descend(peer.free if learns else peer.fixed(), start, n_events, PATIENCE)

    def check_peer(found: Any) -> Notes:
        short = optimum() - found.log_likelihood
        assert short > -OUR_SHORTFALL, "a peer found a better fit"
        return {"nats_short": short} | {"lower_bound" if found.stopped else "inaccurate": short > PEERS_SHORTFALL}

    calls = {
        name: partial(theirs, peer) for name, peer in peers_for(work, "hawkes-rs" if learns else "intensify").items()
    }
    peers_rounds = 1 if n_events * (work.n_types * (5 if learns else 1) - 1) > 2_000_000 else None
    return Contest(about, partial(ours, method="exact"), check, calls, check_peer, ours, peers_rounds)


def simulation(work: Workload, about: str) -> Contest:
    """Each type's count must be within five standard deviations of the workload's."""
    expected = np.bincount(work.events.type_codes)
    allowed = 5 * np.sqrt(2 * expected) / (1 - work.model.spectral_radius_)

    def check(counts: Any) -> None:
        assert (np.abs(counts - expected) < allowed).all()

    return Contest(
        about,
        partial(work.model.simulate, work.end, work.n_sequences, seed=2),
        lambda events: check(np.bincount(events.type_codes)),
        {name: peer.simulate for name, peer in peers_for(work, "hawkes-rs", "intensify").items()},
        lambda drawn: check(np.sum([list(map(len, lists)) for lists in drawn], axis=0)),
    )


def power_law_fit(rng: np.random.Generator, draw: int, small: bool) -> Contest:
    """The peer fits a coarser stand-in, and its time counts however far below us it ends."""
    n_events = log_uniform(rng, (150_000, 300_000)) / (SHRINK if small else 1)
    cutoff, exponent, radius = log_uniform(rng, (0.02, 0.3)), rng.uniform(1.2, 2.2), rng.uniform(0.5, 0.8)
    amplitude = radius * (exponent - 1) * cutoff ** (exponent - 1)
    truth = Hawkes.from_power_law([0.5], [[amplitude]], cutoff, exponent, horizon=1e6)
    work = Workload(truth, n_events * 10_000 / len(truth.simulate(10_000, seed=0)))
    about = f"{len(work.events):,} events, radius {radius:.2f}, cutoff {cutoff:.3f}, exponent {exponent:.2f}"

    def ours(**options: Any) -> Hawkes:
        return Hawkes(kernel="power_law", n_jobs=1, **options).fit(Events(**work.columns))

    def check(model: Hawkes) -> None:
        assert model.converged_
        assert model.log_likelihood(work.events) > truth.log_likelihood(work.events)

    def check_peer(found: Any) -> Notes:
        return {
            "nats_below_truth": truth.log_likelihood(work.events) - found.log_likelihood,
            "lower_bound": found.stopped,
        }

    theirs = {"intensify": partial(peers.intensify_mixture, work, PATIENCE)}
    return Contest(about, partial(ours, method="exact"), check, theirs, check_peer, ours, 1)


def linear_ep(rng: np.random.Generator, draw: int, small: bool) -> Contest:
    """With the hyperparameters fixed, both must reach the same evidence."""
    from benches.test_gp import gpy_classifier, our_classifier

    n, n_words = (int(log_uniform(rng, bounds) / (8 if small else 1)) for bounds in [(1500, 3000), (500, 1200)])
    length = rng.uniform(8, 25)
    data = posts(n, n_words, length, int(rng.integers(2**32)))
    ours = our_classifier("linear", *data, False)
    check = partial(assert_allclose, desired=ours(), rtol=0, atol=1e-4)
    about = f"{n:,} posts of {length:.0f} among {n_words:,} words"
    return Contest(about, ours, check, {"GPy": gpy_classifier("linear", *data, False)}, check, peers_rounds=1)


def on_process(job: Callable[[Workload, str], Contest], ranges: Ranges) -> Callable[..., Contest]:
    return lambda rng, draw, small: job(*drawn_process(ranges, rng, draw, small))


FEW_TYPES = Ranges(types=((1, 1), (2, 2), (3, 3), (4, 4)), events=(300_000, 1_000_000), radius=(0.6, 0.7))
FEW_EVENTS = replace(FEW_TYPES, events=(700, 1500))
SEQUENCES = replace(FEW_TYPES, events=(100_000, 200_000), per_sequence=(20, 200))
JOBS = {
    "likelihood from arrays, one type": on_process(raw_likelihood, Ranges(((1, 1),), (200_000, 1_000_000))),
    "warm value and gradient": on_process(warm_gradient, Ranges()),
    "fit, decay fixed": on_process(partial(fit, learns=False), Ranges()),
    "fit, decay learned": on_process(partial(fit, learns=True), Ranges()),
    "simulation, radius 0.6 to 0.7": on_process(simulation, FEW_TYPES),
    "simulation, radius 0.95": on_process(simulation, replace(FEW_TYPES, radius=(0.95, 0.95))),
    "power-law fit": power_law_fit,
    "EP, linear kernel": linear_ep,
    "short sequences, fit, decay learned": on_process(partial(fit, learns=True), SEQUENCES),
    "1,000 events, likelihood from arrays": on_process(raw_likelihood, FEW_EVENTS),
    "1,000 events, fit, decay learned": on_process(partial(fit, learns=True), FEW_EVENTS),
}


def contest(job: str, seed: int, draw: int, small: bool = False) -> Contest:
    return JOBS[job](np.random.default_rng([seed, draw, *job.encode()]), draw, small)
