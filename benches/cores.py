"""How much of a large analysis leaves cores idle: `python -m benches.cores [--fraction 0.1] [JOB...]`.

Each step runs on two threads of an otherwise idle machine. The time in which only one of them works is twice the time
on the clock less the CPU time, and the serial share is that over the CPU time. A thread that waits awake counts as
working, which is for a fraction of a millisecond after each sweep.
"""

from collections.abc import Callable, Iterator

import click
import numpy as np

from benches.measuring import wall_and_cpu
from benches.results import duration
from benches.workloads import DECAY, network, time_for
from pointproc import Events, Hawkes
from pointproc.apps.markdown import markdown_table
from pointproc.hawkes import GutenbergRichter, PowerLaw

THREADS = 2
WARM_UP = 0.002  # of the events, on which all is run once so that no import is timed
FORECAST_EVENTS = 5000  # in each future


def four_types(fraction: float) -> tuple[Hawkes, Events]:
    truth = Hawkes.from_params(*network(4), DECAY)
    return Hawkes(n_jobs=THREADS), truth.simulate(time_for(truth, 1e7 * fraction), seed=1)


def etas(fraction: float) -> tuple[Hawkes, Events]:
    """About 1.2 million earthquakes, at a branching ratio of 0.63."""
    marks = {"marks": "exp", "mark_exponent": 1.2, "mark_law": GutenbergRichter(1, 0, 6)}
    truth = Hawkes.from_params(0.5, 0.3, kernel=PowerLaw(0.01, 1.2, 1e6), **marks)
    return Hawkes(kernel="power_law", marks="exp", n_jobs=THREADS), truth.simulate(9.2e5 * fraction, seed=0)


JOBS: dict[str, Callable[[float], tuple[Hawkes, Events]]] = {"four-types": four_types, "etas": etas}


def steps(job: str, fraction: float) -> Iterator[list[str]]:
    model, events = JOBS[job](fraction)
    edges = events.ends[0] * (1 + np.linspace(0, FORECAST_EVENTS / len(events), 11))
    calls: dict[str, Callable[[], object]] = {
        "fit and summary": lambda: model.fit(events).summary(),
        "causes": lambda: model.causes(events),
        "forecast": lambda: model.forecast(events, edges, seed=0),
    }
    for step, call in calls.items():
        wall, cpu = wall_and_cpu(call)
        yield [job, f"{len(events):,}", step, duration(wall), duration(cpu), f"{(THREADS * wall - cpu) / cpu:.0%}"]


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
@click.option("--fraction", type=click.FloatRange(0.01, 1), default=1.0, help="Of the events.")
def main(jobs: tuple[str, ...], fraction: float) -> None:
    """Print the table of these jobs, or of all."""
    rows: list[list[str]] = []
    for job in jobs or JOBS:
        list(steps(job, WARM_UP))
        rows += steps(job, fraction)
    click.echo(markdown_table(["Job", "Events", "Step", "Time", "CPU time", "Serial share"], rows))


if __name__ == "__main__":
    main()
