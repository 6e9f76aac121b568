import math

import numpy as np
import pytest

from pointproc.utils import parallel


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, math.inf),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, math.inf),
        ({"sys/fs/cgroup/cpu.max": "150000 100000\n"}, 1.5),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, math.inf),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/cpu.max": "2 1", "sys/fs/cgroup/a/b/cpu.max": "4 1"}, 2),
    ],
)
def test_the_quota_of_a_container(tmp_path, files, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert parallel.cpu_quota(tmp_path) == cores


def test_threads_follow_the_quota(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_quota", lambda: 0.5)
    assert [parallel.resolve_jobs(n_jobs) for n_jobs in (None, np.int64(-1), -2, np.int8(3))] == [1, 1, 1, 3]
