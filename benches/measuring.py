"""Timing one case, and the memory of a whole process."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUDGET = 0.25  # seconds for all the rounds of a quick call


def timed(
    benchmark: Any,
    group: str,
    run: Callable[..., Any],
    rounds: int | None = None,
    fresh: Callable[[], Any] | None = None,
    **info: Any,
) -> Any:
    """Time `run` as a case of `group` and return its result. `info` is the case's `extra_info`.

    Without `rounds`, a first call warms up and sets their number. `fresh` makes an argument for each round, untimed.
    """
    benchmark.group = group
    benchmark.extra_info.update({"library": "pointproc"} | {k: v for k, v in info.items() if v is not None})
    setup = None if fresh is None else lambda: ((fresh(),), {})
    iterations = 1
    if rounds is None:
        start = time.perf_counter()
        run(*([] if fresh is None else [fresh()]))
        seconds = time.perf_counter() - start
        iterations = 1 if fresh else max(int(2e-4 / seconds), 1)
        rounds = min(max(int(BUDGET / seconds / iterations), 3), 200)
    return benchmark.pedantic(run, setup=setup, rounds=rounds, iterations=iterations)


def wall_and_cpu(run: Callable[[], Any]) -> tuple[float, float]:
    """The seconds of one call, on the clock and summed over its threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    return time.perf_counter() - wall, time.process_time() - cpu


def peak_megabytes() -> float:
    """The most memory that this process has held, on Linux. `getrusage` would include its parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def python(*arguments: Any) -> str:
    """What a fresh interpreter prints, when run from the repository's root."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
