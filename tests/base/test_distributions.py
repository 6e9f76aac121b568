import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pointproc.base.distributions import NegativeBinomial, PoissonLaw

MEANS = np.array([1e-9, 0.04, 0.7, 3.0, 40.0, 2500.0])
SIZES = np.array([1e-6, 0.1, 5.0, 0.3, 1e4, 2.0])
COUNTS = np.array([0, 2, 1, 0, 55, 900])
TWINS = [
    (PoissonLaw(MEANS), stats.poisson(MEANS)),
    (NegativeBinomial(MEANS, SIZES), stats.nbinom(SIZES, SIZES / (SIZES + MEANS))),
]


@pytest.mark.parametrize(("law", "twin"), TWINS)
def test_laws_agree_with_scipy(law, twin):
    assert_allclose(law.log_pmf(COUNTS), twin.logpmf(COUNTS), atol=1e-8)
    assert_allclose(law.cdf(COUNTS), twin.cdf(COUNTS))
    assert_allclose(law.cdf(COUNTS[:, None]), twin.cdf(COUNTS[:, None]))
    assert_allclose(law.variance, twin.var())
    assert_allclose(law.below(COUNTS), twin.cdf(COUNTS - 1))
    for level in (0.05, 0.5, 0.95):
        assert_array_equal(law.quantile(level), twin.ppf(level))


@pytest.mark.parametrize(("law", "twin"), TWINS)
def test_crps_is_its_sum(law, twin):
    k = np.arange(40_000)[:, None]
    expected = ((twin.cdf(k) - (k >= COUNTS)) ** 2).sum(axis=0)
    assert_allclose(law.crps(COUNTS), expected, rtol=1e-3, atol=1e-6)


def test_pit_is_uniform_only_under_the_true_law():
    counts = np.random.default_rng(0).negative_binomial(0.5, 0.5 / 2.5, 5000)
    mean = np.full(5000, 2.0)
    assert stats.kstest(NegativeBinomial(mean, mean / 4).pit(counts, 1), "uniform").statistic < 0.02
    assert stats.kstest(PoissonLaw(mean).pit(counts, 1), "uniform").statistic > 0.2
