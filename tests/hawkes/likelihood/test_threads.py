"""The compiled core's threads change no result, whoever calls and however often."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from pointproc import Hawkes

TRUTH = ([0.5, 0.3], [[0.3, 0.2], [0.1, 0.4]], 1.5)


@pytest.fixture(scope="module")
def events():
    return Hawkes.from_params(*TRUTH).simulate(40_000, seed=0)


def gradient(events, n_jobs):
    value, slopes = Hawkes.from_params(*TRUTH, n_jobs).log_likelihood_and_gradient(events)
    return [value, slopes.decay, *slopes.influence.ravel()]


def test_callers_on_many_threads_get_the_result_of_one(events):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda call: gradient(events, 1 + call % 5), range(60)))
    assert found == [gradient(events, 1)] * 60


def test_threads_that_have_ended_are_replaced(events):
    expected = gradient(events, 1)
    for pause in np.linspace(0, 0.02, 40):
        time.sleep(pause)
        assert gradient(events, 3) == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_just_after_a_call_can_call_again(events):
    expected = gradient(events, 2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(gradient, (events, 2)).get(30) == expected


def test_no_thread_is_left_behind(events):
    def running():
        return set(Path("/proc/self/task").glob("*"))

    gradient(events, 1)  # BLAS ends its threads at a fork, and the next call starts them again
    before, deadline = running(), time.monotonic() + 10
    gradient(events, 4)
    while running() - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not running() - before
