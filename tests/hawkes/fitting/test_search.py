"""The search for the best shape, where the likelihood has several peaks."""

import numpy as np
import pytest

from benches.accuracy import peaks
from pointproc import Events, Hawkes
from pointproc.hawkes.fitting import lbfgs
from tests.hawkes.simulated import exact, network


@pytest.mark.parametrize("n_types", [1, 3, 50])
def test_large_fits_reach_the_optimum_on_any_number_of_threads(n_types):
    events = network(n_types, 2).simulate((170_000 if n_types < 50 else 110_000) / n_types, seed=3)
    model, threaded = (exact(n_jobs=n).fit(events) for n in (1, 3))
    assert (model.decay_, model.log_likelihood_) == (threaded.decay_, threaded.log_likelihood_)
    np.testing.assert_array_equal(model.influence_, threaded.influence_)
    assert abs(model.log_likelihood_and_gradient(events)[1].decay) < 1e-2
    assert model.decay_ == pytest.approx(1.5, rel=0.1)


def pairs(n, lead):
    """Orders at least 1 apart, each answered after about 1e-4; `lead` lone orders shift the pairs' rows."""
    rng = np.random.default_rng(0)
    orders = np.cumsum(1 + rng.exponential(1, n + lead))
    answers = orders[lead:] + rng.exponential(1e-4, n)
    return np.r_[orders, answers], np.repeat([0, 1], [n + lead, n])


@pytest.mark.parametrize(("n", "lead"), [(15_000, 0), (15_000, 1), (35_000, 1)])
def test_the_fast_scale_of_events_in_pairs_is_found(n, lead):
    model = exact().fit(Events(*pairs(n, lead)))
    assert model.converged_
    assert model.decay_ == pytest.approx(1e4, rel=0.03)


def test_rare_echoes_beat_a_weaker_slow_kernel():
    rng = np.random.default_rng(0)
    slow = Hawkes.from_params(1, 0.1, 3).simulate(30_000, seed=rng).times
    events = Events(np.r_[slow, rng.choice(slow, 90) + rng.exponential(1e-6, 90)])
    model = exact().fit(events)
    assert model.log_likelihood_ > exact(decay=3).fit(events).log_likelihood_ + 100
    assert model.decay_ == pytest.approx(1e6, rel=0.3)


def test_a_peak_that_the_subsample_underrates_is_found():
    """The fast echoes lie in a stretch of time that the subsample nearly misses."""
    rng = np.random.default_rng(0)
    slow = Hawkes.from_params(1, 0.4, 1).simulate(120_000, seed=rng).times
    echoed = np.r_[rng.choice(slow, 2500), rng.choice(slow[10_000:20_000], 4000)]
    events = Events(np.r_[slow, echoed + rng.exponential(1e-4, len(echoed))])
    model = exact().fit(events)
    assert model.log_likelihood_ > exact(bounds={"decay": (0.1, 10)}).fit(events).log_likelihood_ + 100
    assert model.decay_ == pytest.approx(1e4, rel=0.2)


def test_pairs_of_one_target_find_decays_that_are_far_apart():
    truth = Hawkes.from_params([1, 1], [[0.3, 0.2], [0.4, 0.3]], [[500, 0.2], [0.2, 500]])
    events = truth.simulate(3000, seed=0)
    model = exact(decay_by="pair").fit(events)
    assert model.log_likelihood_ > truth.log_likelihood(events)
    np.testing.assert_allclose(model.decay_, truth.decay_, rtol=0.5)


def test_the_better_of_two_time_scales_is_found():
    for fast, slow in ((0.05, 0.85), (0.3, 0.3)):
        events = Hawkes.from_params(0.3, [fast, slow], [30, 0.02]).simulate(3000, seed=4)
        best = max(exact(decay).fit(events).log_likelihood_ for decay in np.geomspace(1e-3, 1e3, 60))
        assert exact().fit(events).log_likelihood_ >= best


@pytest.mark.parametrize(
    ("case", "seed"),
    [
        (peaks.two_components, 9),
        (peaks.two_components, 62),
        (peaks.any_two_components, 120),
        (peaks.three_components, 93),
        (peaks.decays_by_pair(4), 61),
        (peaks.decays_by_pair(4), 63),
    ],
)
def test_the_search_ends_no_lower_than_the_fit_with_the_true_decays(case, seed):
    """Each of these samples has a lesser peak, 1 to 22 nats down, on which a greedy search ends."""
    assert max(nats for nats, _ in peaks.shortfalls(case, seed)) < 0


def test_the_cubic_gives_the_curvature_at_the_end_of_a_step():
    hill = np.polynomial.Polynomial([0, 1, -2, 0.4])
    slopes = hill.deriv()(np.array([[0.1], [0.3]]))
    fall = lbfgs._fall_by_cubic(np.array([0.2]), hill(0.3) - hill(0.1), *slopes, 1e-9)
    assert fall == pytest.approx([-0.2 * hill.deriv(2)(0.3)])
    assert lbfgs._fall_by_cubic(np.array([0.2]), hill(0.3) - hill(0.1), *slopes, 1e-2) is None
