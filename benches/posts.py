"""Simulated exports for the benchmarks of reading and of the report, and a measure of whole runs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from pointproc.apps.posts import STANCES

WORDS = (
    "the police said that this is not true really why source fake breaking news people what lol http://t.co/a @user ?"
)


def simulated_posts(n: int, seed: int = 0) -> pl.DataFrame:
    """`n` posts of 18 words in threads of about 20, over three days, in the order of time as an export has them."""
    rng = np.random.default_rng(seed)
    thread = np.sort(rng.integers(0, n // 20, n))
    is_source = np.diff(thread, prepend=-1) > 0
    ids = pl.Series(5 * 10**17 + 7919 * rng.permutation(n) + 1).cast(pl.String)
    sources = ids.gather(np.maximum.accumulate(np.where(is_source, np.arange(n), 0)))
    seconds = 1.42e9 + rng.uniform(0, 3 * 86400, n // 20)[thread] + ~is_source * rng.lognormal(7, 1.5, n).clip(1, 1e5)
    words = pl.Series(WORDS.split())
    drawn = [words.gather(rng.integers(0, len(words), n)).alias(str(i)) for i in range(18)]
    return pl.select(
        thread_id=sources,
        post_id=ids,
        parent_id=pl.when(pl.Series(~is_source)).then(sources),
        created_at=pl.Series(seconds.astype(np.int64) * 10**6).cast(pl.Datetime("us", "UTC")),
        text=pl.concat_str(drawn, separator=" "),
        stance=pl.Series(STANCES).gather(rng.integers(0, 4, n)),
    ).sort("created_at")


_MEASURE = """
import json, re, sys, time
from pointproc.apps.posts import read_posts
{imports}
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
path, before, start = sys.argv[1], peak(), time.perf_counter()
{call}
print(json.dumps({{"seconds": time.perf_counter() - start, "megabytes": peak() - before}}))
"""


def cost(call: str, path: Path) -> dict[str, float]:
    """The time and the added peak memory of `call`, a statement about `path`, in a fresh process on Linux."""
    imports = "from pointproc.apps.report import write_report" if "write_report" in call else ""
    script = _MEASURE.format(imports=imports, call=call)
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    return json.loads(done.stdout)


def record_growth(benchmark, call: str, smaller: Path, larger: Path) -> None:
    """Run `call` on both files, and print and record how time and memory grow."""
    first, second = cost(call, smaller), benchmark.pedantic(cost, (call, larger), rounds=1)
    growth = {name: round(second[name] / first[name], 1) for name in first}
    benchmark.extra_info.update(library="pointproc", smaller=first, larger=second, growth=growth)
    print(f"\n{benchmark.group}: {first} to {second}; growth {growth}, and the target is at most 11")
