"""Calls and commands alone, and beside a busy process for each core: `python -m benches.busy [JOB...]`.

Each job runs in a fresh process, with no variable set that limits threads. A fair share of the cores would make a job
up to twice as slow.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
import numpy as np

from benches.measuring import python
from benches.results import duration
from benches.workloads import DECAY, network, time_for
from pointproc import Events, Hawkes
from pointproc.apps.markdown import markdown_table
from pointproc.utils.parallel import available_cores

CHILD = "import sys; from benches.busy import print_times; print_times(sys.argv[1])"
SECONDS = 0.5  # for which a call is repeated, so that it spans many time slices
ROUNDS = 3


def simulated(n_types: int, n_events: int) -> Events:
    truth = Hawkes.from_params(*network(n_types), DECAY)
    return truth.simulate(time_for(truth, n_events), seed=1)


def fit_and_summary(n_types: int, n_events: int) -> Callable[[], object]:
    events = simulated(n_types, n_events)
    return lambda: Hawkes().fit(events).summary()


def likelihood() -> Callable[[], object]:
    return partial(Hawkes.from_params(*network(4), DECAY).log_likelihood_and_gradient, simulated(4, 100_000))


def forecast() -> Callable[[], object]:
    events = simulated(10, 20_000)
    return partial(Hawkes().fit(events).forecast, events, events.ends[0] + np.arange(20.0), seed=0)


def cox() -> Callable[[], object]:
    from pointproc.gp import LGCP

    events = simulated(1, 2000)
    return lambda: LGCP().fit(events).summary()


def regression(n_points: int) -> Callable[[], object]:
    from pointproc.gp import GPRegressor

    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(n_points, 3))
    return partial(GPRegressor(max_iter=30).fit, inputs, np.sin(inputs.sum(axis=1)) + rng.normal(0, 0.3, n_points))


def demo() -> Callable[[], object]:
    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            python("-m", "pointproc.apps.cli", "demo", "--output", Path(folder, "demo.html"))

    return run


JOBS: dict[str, Callable[[], Callable[[], object]]] = {
    "likelihood": likelihood,
    "small-fit": partial(fit_and_summary, 4, 2000),
    "fit": partial(fit_and_summary, 4, 300_000),
    "network": partial(fit_and_summary, 60, 20_000),
    "forecast": forecast,
    "lgcp": cox,
    "gp": partial(regression, 400),
    "demo": demo,
}


@contextmanager
def busy_cores() -> Iterator[None]:
    spin = [sys.executable, "-S", "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(available_cores())]
    try:
        time.sleep(0.05)
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def mean_seconds(run: Callable[[], object]) -> float:
    start, n_calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < SECONDS:
        run()
        n_calls += 1
    return seconds / n_calls


def print_times(job: str) -> None:
    """The medians of rounds taken in turn, alone and beside the others."""
    run, alone, beside = JOBS[job](), [], []
    run()
    for _ in range(ROUNDS):
        alone.append(mean_seconds(run))
        with busy_cores():
            beside.append(mean_seconds(run))
    print(statistics.median(alone), statistics.median(beside))


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
def main(jobs: tuple[str, ...]) -> None:
    """Print the table of these jobs, or of all."""
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        del os.environ[name]
    times = {job: [float(each) for each in python("-c", CHILD, job).split()] for job in jobs or JOBS}
    rows = [[job, duration(alone), duration(busy), f"{busy / alone:.1f}x"] for job, (alone, busy) in times.items()]
    click.echo(markdown_table(["Job", "Alone", "Beside busy processes", "Slower by"], rows))


if __name__ == "__main__":
    main()
