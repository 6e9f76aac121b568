"""Fit one long simulated sequence on a local cluster, and measure time, memory and traffic.

python -m benches.cluster [--events 100000000] [--folder DIR]; the data are deleted afterwards.
"""

import argparse
import resource
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from distributed import Client
from distributed.comm.tcp import TCP

from pointproc import Events, Hawkes
from pointproc.hawkes.distributed.data import RemoteSums

N_TYPES = 4
PARTITION = 2_000_000  # events
TRUTH = Hawkes.from_params(np.full(N_TYPES, 0.1), 0.1 + 0.2 * np.eye(N_TYPES), 2.0)  # one event per unit of time


def write(folder: Path, n_events: int) -> None:
    """Each file goes on from the last events of the one before."""
    history, length = None, min(PARTITION, n_events // 4)
    for number in range(n_events // length):
        end = (number + 1) * length
        events = TRUTH.simulate(end, seed=number, history=history)
        frame = pd.DataFrame({"time": events.times, "type": events.types})
        frame.to_parquet(folder / f"part.{number}.parquet", use_dictionary=["type"])
        history = Events(events.times[-1000:], events.types[-1000:], window=(events.times[-1000], end))


def count_bytes() -> None:
    """From now on, count all that this process writes to Dask's connections, bookkeeping included."""
    connection: Any = TCP
    connection.written, send = 0, TCP.write

    async def counted(*args: Any, **options: Any) -> Any:
        size = await send(*args, **options)
        connection.written += size
        return size

    connection.write = counted


def written() -> int:
    return int(vars(TCP)["written"])


def traffic(client: Client) -> int:
    """Bytes written so far by the workers, and by the client and the scheduler, which share this process."""
    return written() + sum(client.run(written).values())


def time_iterations(client: Client, log: list[tuple[int, float, int]]) -> None:
    """Log the partitions, seconds and bytes of every Newton iteration."""
    cls: Any = RemoteSums
    sums = cls.sums

    def logged(self: RemoteSums, *args: Any) -> Any:
        before, start = traffic(client), time.perf_counter()
        result = sums(self, *args)
        log.append((len(self.parts), time.perf_counter() - start, traffic(client) - before))
        return result

    cls.sums = logged


def on_cluster(folder: Path) -> Hawkes:
    log: list[tuple[int, float, int]] = []
    with Client(
        n_workers=2, threads_per_worker=1, memory_limit="2GB", host="127.0.0.1", dashboard_address=None
    ) as client:
        count_bytes()
        addresses = set(client.run(count_bytes))
        time_iterations(client, log)
        start = time.perf_counter()
        model = Hawkes(method="exact").fit(folder)
        print(f"fit with reading and standard errors: {time.perf_counter() - start:.1f} s")
        print(f"traffic in all: {traffic(client) / 1e6:.1f} MB")
        moved = client.run(lambda dask_worker: sum(sent["total"] for sent in dask_worker.transfer_incoming_log))
        print(f"data passed between workers: {sum(moved.values()) / 1e6:.2f} MB")
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
        print(f"peak memory by worker: {', '.join(f'{peak / 1e9:.2f} GB' for peak in peaks.values())}")
        print(f"workers restarted: {len(addresses - set(peaks))}")
    whole = np.array([row for row in log if row[0] == max(log)[0]])
    parts, seconds, size = np.median(whole, axis=0)
    print(f"{len(whole)} iterations over all {parts:.0f} partitions, and {len(log) - len(whole)} over the pilot")
    print(f"median iteration over all: {seconds:.2f} s, {size / 1e3:.0f} kB, {size / parts / 1e3:.1f} kB a partition")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000_000, help="40 million or more")
    parser.add_argument("--folder", default=tempfile.gettempdir(), help="where to keep the data meanwhile")
    options = parser.parse_args()
    if shutil.disk_usage(options.folder).free < 30 * options.events:
        parser.error(f"{options.folder} needs {30 * options.events / 1e9:.0f} GB of free space; give --folder.")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        write(Path(name), options.events)
        found = on_cluster(Path(name))
        start = time.perf_counter()
        wanted = Hawkes(method="exact").fit(Events.from_frame(pd.read_parquet(name), type="type"))
        wanted.standard_errors()
        print(f"the same in memory: {time.perf_counter() - start:.1f} s")
    names = "baseline_", "influence_", "decay_", "log_likelihood_"
    worst = max(np.max(np.abs(getattr(found, name) / getattr(wanted, name) - 1)) for name in names)
    print(f"largest relative difference from the fit in memory: {worst:.1e}\n\n{found.summary()}")


if __name__ == "__main__":
    main()
