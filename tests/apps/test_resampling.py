import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointproc.apps.resampling import balanced_blocks, fold_rows, interval, resampled


@pytest.mark.parametrize("n_threads", [400, 2500])
def test_the_interval_of_a_mean_is_the_normal_one(n_threads):
    values = np.random.default_rng(1).normal(3, 2, n_threads)
    reach = 1.96 * values.std() / np.sqrt(n_threads)
    expected = values.mean() - reach, values.mean() + reach
    assert interval(resampled(values) / n_threads) == pytest.approx(expected, abs=0.1 * reach)


def test_two_calls_are_paired():
    values = np.arange(30.0)
    assert_array_equal(resampled(values + 1) - resampled(values), 30)


def test_blocks_keep_groups_whole_and_balance_them():
    blocks = balanced_blocks(np.array([7, 7, 7, 2, 2, 5, 9, 9]), 2)
    assert [rows.tolist() for rows in fold_rows(blocks)] == [[0, 1, 2, 5], [3, 4, 6, 7]]


def test_groups_of_one_size_are_dealt_in_turn():
    assert_array_equal(balanced_blocks(np.array([4, 0, 1, 3, 2]), 3), [1, 0, 1, 0, 2])
