"""Two threads against one, on a million events, with results that must be the same."""

from functools import cache

import numpy as np
import pytest

from benches.measuring import timed
from benches.workloads import DECAY, network, time_for
from pointproc import Hawkes

JOBS = {
    "fit, decay fixed": lambda model, events: Hawkes(DECAY, n_jobs=model.n_jobs, method="exact").fit(events).influence_,
    "fit, decay learned": lambda model, events: Hawkes(n_jobs=model.n_jobs, method="exact").fit(events).influence_,
    "simulation": lambda model, events: model.simulate(events.ends[0], seed=2).times,
}


def truth(n_types, n_jobs):
    return Hawkes.from_params(*network(n_types), DECAY, n_jobs)


@cache
def simulated(n_types, n_events):
    model = truth(n_types, 1)
    return model.simulate(time_for(model, n_events), seed=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("n_types", [4, 10])
@pytest.mark.parametrize("job", JOBS)
def test_threads(benchmark, small, job, n_types, n_jobs):
    events, model = simulated(n_types, 40_000 if small else 1_000_000), truth(n_types, n_jobs)
    group, library = f"{job}, {n_types} types, two threads", "one thread" if n_jobs == 1 else "pointproc"
    found = timed(benchmark, group, lambda: JOBS[job](model, events), 1 if small else 10, library=library)
    assert np.array_equal(found, JOBS[job](truth(n_types, 1), events))
