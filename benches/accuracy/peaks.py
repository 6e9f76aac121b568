"""Likelihoods with several peaks, simulated: how often the search ends below the fit that is told the true decays."""

import time

import numpy as np

from pointproc import Hawkes

BELOW = 0.01  # nats


def two_components(rng):
    return Hawkes.from_params(0.5, [0.4, 0.4], [0.3, 0.9]), {"n_components": 2}


def any_two_components(rng):
    slow = np.exp(rng.uniform(-3, 1))
    decays = [slow, slow * np.exp(rng.uniform(0.7, 5))]
    return Hawkes.from_params(0.5, rng.dirichlet([2, 2]) * 0.75, decays), {"n_components": 2}


def three_components(rng):
    decays = np.exp(np.cumsum(rng.uniform(1, 3, 3)) - 4)
    return Hawkes.from_params(0.5, rng.dirichlet([3, 3, 3]) * 0.75, decays), {"n_components": 3}


def decays_by_pair(n_types):
    def draw(rng):
        influence = rng.uniform(0.3, 1, (n_types, n_types)) / n_types
        decays = np.exp(rng.uniform(np.log(0.1), np.log(30), influence.shape))
        return Hawkes.from_params(np.full(n_types, 0.3), influence, decays), {"decay_by": "pair"}

    return draw


CASES = {
    "Decays of 0.3 and 0.9": two_components,
    "Any two decays": any_two_components,
    "Any three decays": three_components,
    "A decay for each pair, 2 types": decays_by_pair(2),
    "A decay for each pair, 4 types": decays_by_pair(4),
}


def shortfalls(case, seed: int) -> list[tuple[float, float]]:
    """For maximum likelihood and the default: the nats below the fit with the true decays, and the CPU seconds."""
    truth, options = case(np.random.default_rng(seed))
    events = truth.simulate(3000, seed=seed)
    told = Hawkes(truth.decay_, decay_by=options.get("decay_by", "shared"), method="exact").fit(events)
    found = []
    for method in ("exact", "auto"):
        start = time.process_time()
        model = Hawkes(method=method, baseline="constant", n_jobs=1, **options).fit(events)
        found.append((told.log_likelihood_ - model.log_likelihood_, time.process_time() - start))
    return found


def main(seeds: int) -> None:
    print("Maximum likelihood -> the default, with a constant baseline.\n")
    print(f"| Truth | Of {seeds} fits, below the true decays | The worst, in nats | Median CPU seconds |")
    print("|---|---|---|---|")
    for name, case in CASES.items():
        nats, seconds = np.array([shortfalls(case, seed) for seed in range(seeds)]).T
        columns = (nats > BELOW).sum(axis=1), np.maximum(nats, 0).max(axis=1), np.median(seconds, axis=1)
        print(f"| {name} | {' | '.join(f'{exact:.3g} -> {default:.3g}' for exact, default in columns)} |", flush=True)
