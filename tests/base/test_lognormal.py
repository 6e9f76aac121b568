import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from pointproc.base.distributions import Mixture, PoissonLognormal


def one(location, variance):
    return PoissonLognormal.of(np.array([location]), np.array([variance]))


def test_a_count_far_from_the_latent_mean():
    assert one(np.log(152) - 1, 4.0).log_pmf(152) == pytest.approx(-6.760765, abs=1e-6)


@pytest.mark.parametrize("variance", [1e-6, 0.3, 4.0, 100.0])
@pytest.mark.parametrize(("location", "y"), [(-8.0, 0), (0.0, 0), (0.0, 1), (2.0, 9), (13.8, 985_000)])
def test_against_adaptive_quadrature(location, variance, y):
    sd, width = variance**0.5, (y + 1) ** -0.5
    breaks = np.clip((np.log(y + 1) + width * np.arange(-8, 9, 2) - location) / sd, -11, 11)

    def expected(function):
        def integrand(z):
            return function(y, np.exp(location + sd * z)) * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5

        return integrate.quad(integrand, -12, 12, points=np.unique(breaks), epsabs=0, epsrel=1e-8)[0]

    counts = one(location, variance)
    assert_allclose(counts.log_pmf(y), np.log(expected(stats.poisson._pmf)), atol=1e-6)
    assert_allclose(counts.cdf(y), expected(stats.poisson._cdf), atol=1e-6)


def test_without_uncertainty_it_is_poisson():
    y = np.arange(30)
    for counts in one(np.log(7), 0.0), Mixture.of_draws(np.full((5, 1), 3.0), np.array([7.0])):
        assert_allclose(counts.log_pmf(y), stats.poisson.logpmf(y, 7), atol=1e-8)
        assert_allclose(counts.cdf(y - 1), stats.poisson.cdf(y - 1, 7), atol=1e-8)
        assert_allclose(np.ravel(counts.interval(0.9)), stats.poisson.interval(0.9, 7))


def test_the_moments_are_those_of_the_probabilities():
    counts, y = PoissonLognormal.of(np.array([0.0, 1.0]), np.array([0.5, 0.2])), np.arange(200)[:, None]
    chances = np.exp(counts.log_pmf(y))
    assert_allclose((chances * y).sum(axis=0), counts.mean)
    assert_allclose((chances * (y - counts.mean) ** 2).sum(axis=0), counts.variance, rtol=1e-6)
