import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, Periodic, PerTask
from tests.gp.contract import check_kernel

rng = np.random.default_rng(1)
TASK = np.array(list("abcabcaab"))
TEXT = PerTask(Linear() + Bias(), rng.poisson(1, (4, 5)), list("dcba"))
KERNELS = [
    RBF(),
    RBF(ard=True),
    RBF(fixed=["variance"]),
    *(Matern(nu=nu, ard=ard) for nu in (0.5, 1.5, 2.5) for ard in (False, True)),
    Periodic(lengthscale=3.0, period=2.0),
    Periodic(lengthscale=3.0, ard=True),
    Linear(),
    Linear(ard=True),
    Bias(),
    *(Coregional(rank=rank) for rank in (0, 1, 2)),
    Coregional(shared_kappa=True),
    Coregional(rank=2, v_spread=0.3),
    Coregional(v=[1, 2], kappa=[1, 2], tasks=["z", "a"]),
    (Linear() + Bias()) * Coregional(),
    RBF() * Coregional() + Matern() * TEXT,
]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("width", [2, 20])
def test_contract(kernel, width):
    X = rng.normal(size=(9, width)) * (rng.random((9, width)) < 0.7) / np.sqrt(width)
    check_kernel(kernel, X, TASK)
    check_kernel(kernel, sp.csr_matrix(X), TASK)
    assert_allclose(kernel(sp.coo_array(X), X, task=TASK, task_y=TASK), kernel(X, task=TASK), atol=1e-7)


def test_formulas():
    at = [[0.0]], [[1.5]]
    assert_allclose(RBF(2, 3)(*at), 2 * np.exp(-(1.5**2) / 18))
    assert_allclose(Matern(2, 3, nu=0.5)(*at), 2 * np.exp(-0.5))
    assert_allclose(Periodic(2, 3, period=4)(*at), 2 * np.exp(-2 * np.sin(np.pi * 1.5 / 4) ** 2 / 9))


def test_an_unseen_task_gets_the_means():
    kernel, X = Coregional(v=[1, 3], kappa=[1, 2], tasks=["a", "b"]), np.zeros((3, 1))
    assert_allclose(kernel(X, task=["a", "x", "y"]), [[2, 2, 2], [2, 5.5, 4], [2, 4, 5.5]])


def test_whole_number_tasks_index_the_values():
    assert_allclose(Coregional(v=[1, 2, 3], kappa=1)(np.zeros((2, 1)), task=[2, 0]), [[10, 3], [3, 2]])


def test_task_features_can_be_swapped():
    kernel = (Bias(2) * PerTask(Linear(3), {"a": [1.0], "b": [2.0]})).with_features([[1.0], [5.0]], ["a", "b"])
    assert_allclose(kernel(np.zeros((2, 1)), task=["a", "b"]), [[6, 30], [30, 150]])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: RBF(lengthscale=0), "lengthscale must be above 0"),
        (lambda: RBF(variance=np.nan), "variance must be finite"),
        (lambda: RBF(variance=[1, 2]), "must be one number"),
        (lambda: RBF(fixed=["scale"]), "names among"),
        (lambda: Matern(nu=2), "0.5, 1.5 or 2.5"),
        (lambda: Linear([1, 2])([[1, 2, 3]]), "each of the 3 features"),
        (lambda: RBF()([[1], [np.inf]]), "first in row 1"),
        (lambda: RBF()([1, 2]), "reshape"),
        (lambda: Coregional()([[1]]), "pass task="),
        (lambda: Coregional()([[1], [2]], task=[1, np.nan]), "not be missing, but task.1. is nan"),
        (lambda: Coregional(v=[1, 2, 3])([[1]], task=["a"]), "values for 3 tasks"),
        (lambda: TEXT([[1]], task=["q"]), "no features for task 'q'"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(ValueError, match=message):
        use()
