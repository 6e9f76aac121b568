"""BLAS has one thread inside the library's calls, and the user's number outside them."""

import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
import scipy.linalg  # noqa: F401, since it brings a second BLAS
from threadpoolctl import ThreadpoolController

from pointproc import ConvergenceWarning, Hawkes, InputError, Poisson
from pointproc.gp import LGCP, GPRegressor
from pointproc.utils import blas

LIBRARIES = ThreadpoolController().select(user_api="blas")
USERS = 3


def n_threads():
    return {library["num_threads"] for library in LIBRARIES.info()}


@pytest.fixture(autouse=True)
def users_setting():
    if not len(LIBRARIES):
        pytest.skip("This BLAS has no setting for its threads.")
    with LIBRARIES.limit(limits=USERS):
        yield


class Spy(list):
    """Numbers that note how many threads BLAS has when they are read."""

    seen = None

    def __array__(self, dtype=None, copy=None):
        self.seen = n_threads()
        return np.array(list(self), dtype)


@pytest.mark.parametrize("model", [Hawkes(), Poisson(), LGCP(optimize=False)], ids=repr)
def test_a_fit_has_one_thread_and_puts_the_setting_back(model):
    times = Spy([0.5, 1.0, 2.5, 2.7, 4.0, 6.5])
    model.fit(times)
    assert (times.seen, n_threads()) == ({1}, {USERS})


def test_an_error_puts_the_setting_back():
    with pytest.raises(InputError):
        Hawkes().fit([1.0, np.nan])
    assert n_threads() == {USERS}


def test_only_a_large_matrix_gets_the_threads():
    with blas.one_thread:
        with blas.threads_for(blas.LARGE / 2):
            small = n_threads()
        with blas.threads_for(blas.LARGE):
            large = n_threads()
        assert (small, large, n_threads()) == ({1}, {USERS}, {1})


def test_overlapping_callers_put_the_setting_back():
    entered, may_leave = threading.Event(), threading.Event()
    other = threading.Thread(target=blas.on_one_thread(lambda: (entered.set(), may_leave.wait(30))))
    with blas.one_thread:
        other.start()
        entered.wait(30)
    may_leave.set()
    other.join()
    assert n_threads() == {USERS}


def test_a_library_that_is_loaded_during_a_call_is_held_too():
    program = """
import os; os.environ["OPENBLAS_NUM_THREADS"] = "2"
from threadpoolctl import threadpool_info
from pointproc.utils import blas
with blas.one_thread:
    import scipy.linalg
    blas.notice_scipy()
    print({each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"})
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "{1}\n"


def test_a_warning_still_points_at_the_caller():
    events = Hawkes.from_params(0.5, 0.5, 1.0).simulate(300, seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        Hawkes(method="exact", max_iter=1).fit(events)
        GPRegressor(max_iter=1).fit(np.arange(9.0)[:, None], np.sin(np.arange(9.0)))
    assert [warning.filename for warning in caught] == [__file__, __file__]
