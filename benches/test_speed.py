"""Each of the `jobs` on drawn inputs: ours with each instruction set and by default, and then the peers."""

from functools import lru_cache

import pytest

from benches import jobs
from benches.measuring import timed
from benches.peers import PEERS
from benches.results import DEFAULT
from pointproc._ext import sweep

LOOPS = sweep.instruction_sets()[1:] or sweep.instruction_sets()  # the baseline only where there is no other
contest = lru_cache(maxsize=1)(jobs.contest)


def pytest_generate_tests(metafunc):
    """The cases of one input follow each other, so that it is built once and all meet the same load."""
    runners = [*LOOPS, DEFAULT, *PEERS, "GPy"]
    cases = [
        (job, draw, runner)
        for job in jobs.JOBS
        for draw in range(metafunc.config.getoption("--draws"))
        for runner in runners
    ]
    metafunc.parametrize(
        ("job", "draw", "runner"), cases, ids=lambda value: "_".join(str(value).replace(",", "").split())
    )


@pytest.fixture
def usual_loops():
    usual = sweep.use()
    yield
    sweep.use(usual)


@pytest.mark.usefixtures("usual_loops")
def test_speed(request, small, job, draw, runner):
    found = contest(job, request.config.getoption("--seed"), draw, small)
    group, rounds = f"{job}: {found.about}", 1 if small else None
    if runner in found.peers:
        benchmark = request.getfixturevalue("benchmark")
        notes = (
            found.check_peer(timed(benchmark, group, found.peers[runner], rounds or found.peers_rounds, library=runner))
            or {}
        )
        benchmark.extra_info.update({name: note for name, note in notes.items() if note})
    elif runner in LOOPS or (runner == DEFAULT and found.default):
        benchmark = request.getfixturevalue("benchmark")
        sweep.use(None if runner == DEFAULT else runner)
        run = found.default if runner == DEFAULT else found.ours
        result = timed(benchmark, f"{group}, {runner}", run, rounds, job=job, loops=runner, against=group)
        if runner != DEFAULT:
            found.check(result)
    else:
        pytest.skip(f"{runner} has no call for this input")
