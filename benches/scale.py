"""Fits too large for the suite: `python -m benches.scale [--fraction 0.1] [JOB...]`, on Linux, with all cores.

A fit whose memory is shown runs in a fresh process that loads simulated events, so the peak is that of a user's whole
program.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
import scipy.sparse as sp

from benches.measuring import peak_megabytes, python, wall_and_cpu
from benches.results import duration, shown
from benches.workloads import DECAY, RADIUS, network, time_for
from pointproc import Events, Hawkes
from pointproc.apps.markdown import markdown_table

JOBS = ("dense", "masked", "sparse", "recovery")
FALSE_DISCOVERY_RATE = 0.05
CHILD = "import sys; from pathlib import Path; from benches.scale import fit_saved; fit_saved(Path(sys.argv[1]))"


def fit_saved(folder: Path) -> None:
    """Fit the events in `folder` with the decay learned, and print what it took as JSON."""
    truth, mask = sp.load_npz(folder / "influence.npz"), folder / "mask.npz"
    with np.load(folder / "events.npz") as saved:
        labels = np.arange(truth.shape[0])
        events = Events(saved["times"], saved["types"], window=(0, float(saved["end"])), type_labels=labels)
    model = Hawkes(mask=sp.load_npz(mask) if mask.exists() else None, method="exact")
    start = time.perf_counter()
    model.fit(events)
    cost = {"seconds": time.perf_counter() - start, "megabytes": peak_megabytes()}
    print(json.dumps(cost | {"converged": model.converged_, "decay": model.decay_, "value": model.log_likelihood_}))


def row(job: str, truth: Hawkes, n_events: float, masked: bool = False) -> list[str]:
    end, graph = time_for(truth, n_events), truth.influence_graph()
    events = truth.simulate(end, seed=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "events.npz", times=events.times, types=events.type_codes, end=end)
        sp.save_npz(folder / "influence.npz", graph)
        if masked:
            sp.save_npz(folder / "mask.npz", graph > 0)
        found = json.loads(python("-c", CHILD, folder))
    gain = found["value"] - truth.log_likelihood(events)
    if not found["converged"] or gain < 0:
        raise click.ClickException(f"The fit of {job} did not reach an optimum: {found}.")
    pairs = graph.nnz if masked else graph.shape[0] ** 2
    sizes = [f"{n:,}" for n in (graph.shape[0], pairs, len(events))]
    return [job, *sizes, duration(found["seconds"]), f"{found['megabytes']:,.0f} MB", shown(found["decay"])]


def linked(n_types: int, sources: int) -> Hawkes:
    """A model in which each type is excited by this many others, drawn at random."""
    rng, size = np.random.default_rng(0), n_types * sources
    pairs = rng.integers(n_types, size=size), np.repeat(np.arange(n_types), sources)
    influence = sp.csr_array((rng.uniform(0, 2 * RADIUS / sources, size), pairs), shape=(n_types, n_types))
    return Hawkes.from_params(rng.uniform(0.3, 0.7, n_types), influence, DECAY)


def fits(jobs: tuple[str, ...], fraction: float) -> Iterator[list[str]]:
    if "dense" in jobs:
        n_types = round(1000 * fraction**0.5)  # so that there are as many events for each pair
        yield row("all pairs", Hawkes.from_params(*network(n_types, 5 / n_types), DECAY), 1e7 * fraction)
    for sources in (5, 20) if "masked" in jobs else ():
        yield row("masked", linked(round(100_000 * fraction), sources), 1e7 * fraction, masked=True)


def four_children(n_types: int) -> Hawkes:
    """A quiet network in which each type excites four others, drawn at random, to a radius of 0.6."""
    rng, influence = np.random.default_rng(0), np.zeros((n_types, n_types))
    for row in influence:
        row[rng.choice(n_types, 4, replace=False)] = RADIUS / 4
    return Hawkes.from_params(np.full(n_types, 0.01), influence, 2.0)


def sparse_fits(fraction: float) -> Iterator[list[str]]:
    """All pairs are allowed. The default learns all, and maximum likelihood is given the decay."""
    truth = four_children(round(1000 * fraction**0.5))
    for method, n_events in (("auto", 2.5e6), ("auto", 1e7), ("exact", 2.5e6)):
        events = truth.simulate(time_for(truth, n_events * fraction), seed=1)
        model = Hawkes(method=method, decay=truth.decay_ if method == "exact" else None)
        seconds, cpu_seconds = wall_and_cpu(partial(model.fit, events))
        times = [duration(seconds), duration(cpu_seconds)]
        yield [method, f"{events.n_types:,}", f"{len(events):,}", *times, shown(model.spectral_radius_)]


def recovery(n_events: float) -> Iterator[list[str]]:
    """How well each way to read a network off a fit finds the 5% of pairs that have any influence."""
    baseline, influence = network(100, 0.05)
    truth = Hawkes.from_params(baseline, influence, DECAY)
    events = truth.simulate(time_for(truth, n_events), seed=1)
    ways: dict[str, tuple[str, float | None]] = {
        "Exact, every pair above 0": ("exact", None),
        f"Exact, `influence_graph({FALSE_DISCOVERY_RATE})`": ("exact", FALSE_DISCOVERY_RATE),
        f"Default, `influence_graph({FALSE_DISCOVERY_RATE})`": ("auto", FALSE_DISCOVERY_RATE),
    }
    for way, (method, rate) in ways.items():
        start = time.perf_counter()
        found = Hawkes(method=method).fit(events).influence_graph(rate).toarray() > 0
        seconds, right = time.perf_counter() - start, found & (influence > 0)
        shares = (
            right.sum() / found.sum(),
            right.sum() / np.count_nonzero(influence),
            influence[right].sum() / influence.sum(),
        )
        yield [way, f"{found.sum():,}", *(f"{share:.3f}" for share in shares), duration(seconds)]


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(JOBS))
@click.option("--fraction", type=click.FloatRange(0.01, 1), default=1.0, help="Of the events and the pairs.")
def main(jobs: tuple[str, ...], fraction: float) -> None:
    """Print the tables of these jobs, or of all."""
    jobs = jobs or JOBS
    if rows := list(fits(jobs, fraction)):
        header = ["Fit", "Types", "Pairs", "Events", "Time", "Peak memory", f"Decay (true: {DECAY})"]
        click.echo(markdown_table(header, rows) + "\n")
    if "sparse" in jobs:
        header = ["Method", "Types", "Events", "Time", "CPU time", f"Radius (true: {RADIUS})"]
        click.echo(markdown_table(header, sparse_fits(fraction)) + "\n")
    if "recovery" in jobs:
        header = ["Network from", "Pairs found", "Precision", "Recall", "Share of the influence found", "Time"]
        click.echo(markdown_table(header, recovery(1e6 * fraction)))


if __name__ == "__main__":
    main()
