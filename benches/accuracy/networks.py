"""Thin networks, simulated: the default fit beside plain maximum likelihood."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pointproc import Events, Hawkes

DECAY, RADIUS, BASELINE = 1.5, 0.6, 0.1
FALSE_DISCOVERY_RATE = 0.1
LARGE = 500  # types, from which a network gets one seed


def sparse_weights(n, rng, n_sources=3):
    weights = np.zeros((n, n))
    for target in range(n):
        weights[rng.choice(n, n_sources, replace=False), target] = rng.uniform(0.5, 1.5, n_sources)
    return weights


def dense_weights(n, rng):
    return rng.random((n, n))


def rank_two_weights(n, rng):
    return rng.exponential(1, (n, 2)) @ rng.exponential(1, (2, n))


def masked_weights(n, rng):
    """About 40 sources for each target."""
    return rng.random((n, n)) * (rng.random((n, n)) < 40 / n)


def hub_weights(n, rng):
    """One source in twenty reaches half of the targets, and the others reach two."""
    reach = np.where(np.arange(n) % 20 == 0, 0.5, 2 / n)
    return rng.uniform(0.5, 1.5, (n, n)) * (rng.random((n, n)) < reach[:, None])


def self_exciting_weights(n, rng):
    return np.diag(rng.uniform(0.7, 1.3, n)) + rng.random((n, n)) / n


def no_weights(n, rng):
    return np.zeros((n, n))


@dataclass(frozen=True)
class Network:
    name: str
    weights: Callable
    n_types: int
    events_a_pair: float
    is_masked: bool = False
    rate_spread: float = 0.0  # the standard deviation of the baseline's logarithm

    def simulated(self, seed) -> tuple[Hawkes, dict, Events, Events]:
        """The truth, the options of a fit, events to fit, and fresh ones."""
        rng = np.random.default_rng(seed)
        influence = self.weights(self.n_types, rng)
        if influence.any():
            influence *= RADIUS / np.abs(np.linalg.eigvals(influence)).max()
        baseline = BASELINE * rng.uniform(0.5, 1.5, self.n_types) * rng.lognormal(0, self.rate_spread, self.n_types)
        n_pairs = np.count_nonzero(influence) if self.is_masked else influence.size
        end = self.events_a_pair * n_pairs / np.linalg.solve(np.eye(self.n_types) - influence.T, baseline).sum()
        truth = Hawkes.from_params(baseline, influence, DECAY)
        options = {"mask": sparse.csr_array(influence > 0)} if self.is_masked else {}
        return truth, options, truth.simulate(end, seed=rng), truth.simulate(end, seed=rng)


NETWORKS = [
    Network("Sparse", sparse_weights, 30, 5),
    Network("Sparse", sparse_weights, 100, 5),
    Network("Dense", dense_weights, 30, 5),
    Network("Dense", dense_weights, 30, 50),
    Network("Rank 2", rank_two_weights, 100, 5),
    Network("Masked", masked_weights, 200, 5, is_masked=True),
    Network("Sparse", sparse_weights, 6, 20),
    Network("Dense", dense_weights, 10, 10),
    Network("Hubs", hub_weights, 60, 5),
    Network("Unequal rates", sparse_weights, 50, 5, rate_spread=1.5),
    Network("Self-exciting", self_exciting_weights, 50, 5),
    Network("Dense", dense_weights, 200, 0.5),
    Network("Sparse", sparse_weights, 1000, 0.1),
    Network("No excitation", no_weights, 30, 5),
]


def share_of_gain(model: Hawkes, truth: Hawkes, events: Events, fresh: Events) -> float:
    """The model's gain over constant rates on the fresh events, as a share of the truth's."""
    rates = (np.bincount(events.type_codes, minlength=events.n_types) + 0.5) / events.ends[0]
    plain = Hawkes.from_params(rates, sparse.csr_array((len(rates), len(rates))), DECAY).log_likelihood(fresh)
    return (model.log_likelihood(fresh) - plain) / (truth.log_likelihood(fresh) - plain)


def edge_scores(model: Hawkes, truth: Hawkes) -> tuple[float, float]:
    """The share of the discovered edges that are false, and their F1."""
    found, true = model.influence_graph(FALSE_DISCOVERY_RATE).toarray() > 0, truth.influence_ > 0
    return (found & ~true).sum() / max(found.sum(), 1), 2 * (found & true).sum() / max(found.sum() + true.sum(), 1)


def measured(network: Network, seed: int) -> list[list[float]]:
    """[exact or default, figure]"""
    truth, options, events, fresh = network.simulated(seed)
    rows = []
    # Without a floor, maximum likelihood often scores minus infinity.
    for method in ({"method": "exact", "bounds": {"baseline": (0.5 / events.ends[0], None)}}, {}):
        start = time.process_time()
        model = Hawkes(n_jobs=1, **options, **method).fit(events)
        seconds = time.process_time() - start
        share = share_of_gain(model, truth, events, fresh) if truth.influence_.any() else np.nan
        rows.append([model.decay_, model.spectral_radius_, share, *edge_scores(model, truth), seconds])
    return rows


def main(seeds: int) -> None:
    print(f"Decay {DECAY}, radius {RADIUS}; maximum likelihood -> the default. Medians, but for the mean of the false")
    print(f"share of the edges, which were asked for at {FALSE_DISCOVERY_RATE:.0%}.\n")
    print("| Network, types, events a pair | Decay | Radius | Held-out share | False edges | F1 | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for network in NETWORKS:
        runs = np.array([measured(network, seed) for seed in range(seeds if network.n_types < LARGE else 1)])
        figures = np.median(runs, axis=0)
        figures[:, 3] = runs[:, :, 3].mean(axis=0)
        cells = ["" if np.isnan(default) else f"{exact:.3g} -> {default:.3g}" for exact, default in figures.T]
        print(f"| {network.name}, {network.n_types}, {network.events_a_pair:g} | {' | '.join(cells)} |", flush=True)
