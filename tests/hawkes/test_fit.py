"""The solver, the search, and what is built on a fit."""

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pointproc import Events, Hawkes, load
from pointproc.hawkes import Fading, GutenbergRichter, Pareto
from tests.hawkes.test_likelihood import on_each_instruction_set


def network(n_types, n_sources, seed=0):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(n_types, size=n_types * n_sources), np.arange(n_types).repeat(n_sources)
    influence = sparse.csr_array((rng.uniform(0.4, 0.8, len(pairs[0])) / n_sources, pairs), shape=(n_types, n_types))
    return Hawkes.from_params(rng.uniform(0.2, 0.6, n_types), influence, 1.5)


@pytest.mark.parametrize(("n_types", "end"), [(1, 30), (4, 3), (4, 300), (12, 2), (12, 100), (60, 3), (60, 300)])
def test_no_weight_can_gain_at_the_fit(n_types, end):
    events = network(n_types, 2).simulate(end, seed=1)
    for model in on_each_instruction_set(lambda: Hawkes(decay=1.5).fit(events)):
        x = np.r_[model.baseline_, model.influence_.ravel()]
        value, slope = model.objective(events)(x)
        assert model.converged_
        assert -value == pytest.approx(model.log_likelihood_, abs=1e-7)
        assert np.where(x > 0, np.abs(slope), -slope).max() < 2e-3


@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (20, 0), (5, 300)])
def test_penalised_fits_match_an_outside_optimiser(l1, l2):
    events = network(3, 1).simulate(300, seed=2)
    model, objective = Hawkes(decay=1.5, l1=l1, l2=l2).fit(events), Hawkes(decay=1.5).objective(events)
    is_weight = np.arange(12) >= 3

    def penalised(x):
        value, slope = objective(x)
        return value + is_weight @ (l1 * x + l2 * x**2 / 2), slope + is_weight * (l1 + l2 * x)

    found = optimize.minimize(penalised, np.full(12, 0.2), jac=True, bounds=[(1e-12, None)] * 12, tol=1e-14)
    np.testing.assert_allclose(np.r_[model.baseline_, model.influence_.ravel()], found.x, atol=1e-5)
    assert model.log_likelihood_ == pytest.approx(model.log_likelihood(events))


@pytest.mark.parametrize("n_types", [1, 3, 50])
def test_large_fits_reach_the_optimum_on_any_number_of_threads(n_types):
    events = network(n_types, 2).simulate((170_000 if n_types < 50 else 110_000) / n_types, seed=3)
    model, threaded = (Hawkes(n_jobs=n).fit(events) for n in (1, 3))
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
    model = Hawkes().fit(Events(*pairs(n, lead)))
    assert model.converged_
    assert model.decay_ == pytest.approx(1e4, rel=0.03)


def test_rare_echoes_beat_a_weaker_slow_kernel():
    rng = np.random.default_rng(0)
    slow = Hawkes.from_params(1, 0.1, 3).simulate(30_000, seed=rng).times
    events = Events(np.r_[slow, rng.choice(slow, 90) + rng.exponential(1e-6, 90)])
    model = Hawkes().fit(events)
    assert model.log_likelihood_ > Hawkes(decay=3).fit(events).log_likelihood_ + 100
    assert model.decay_ == pytest.approx(1e6, rel=0.3)


def test_a_peak_that_the_pilot_underrates_is_found():
    """The fast echoes lie in a stretch of time that the pilot nearly misses."""
    rng = np.random.default_rng(0)
    slow = Hawkes.from_params(1, 0.4, 1).simulate(120_000, seed=rng).times
    echoed = np.r_[rng.choice(slow, 2500), rng.choice(slow[10_000:20_000], 4000)]
    events = Events(np.r_[slow, echoed + rng.exponential(1e-4, len(echoed))])
    model = Hawkes().fit(events)
    assert model.log_likelihood_ > Hawkes(bounds={"decay": (0.1, 10)}).fit(events).log_likelihood_ + 100
    assert model.decay_ == pytest.approx(1e4, rel=0.2)


def test_pairs_of_one_target_find_decays_that_are_far_apart():
    truth = Hawkes.from_params([1, 1], [[0.3, 0.2], [0.4, 0.3]], [[500, 0.2], [0.2, 500]])
    events = truth.simulate(3000, seed=0)
    model = Hawkes(decay_by="pair").fit(events)
    assert model.log_likelihood_ > truth.log_likelihood(events)
    np.testing.assert_allclose(model.decay_, truth.decay_, rtol=0.5)


def test_the_better_of_two_time_scales_is_found():
    for fast, slow in ((0.05, 0.85), (0.3, 0.3)):
        events = Hawkes.from_params(0.3, [fast, slow], [30, 0.02]).simulate(3000, seed=4)
        best = max(Hawkes(decay).fit(events).log_likelihood_ for decay in np.geomspace(1e-3, 1e3, 60))
        assert Hawkes().fit(events).log_likelihood_ >= best


@pytest.mark.parametrize("n_types", [6, 80])
def test_a_mask_equals_the_fit_with_other_pairs_held_at_zero(n_types):
    truth = network(n_types, 2)
    events, mask = truth.simulate(300, seed=5), truth.influence_ > 0
    model = Hawkes(mask=sparse.csr_array(mask)).fit(events)
    assert not model.influence_[~mask].any()
    gradient = Hawkes.from_params(model.baseline_, model.influence_, model.decay_).log_likelihood_and_gradient(events)[
        1
    ]
    assert np.abs(gradient.influence[model.influence_ > 0]).max() < 1e-3
    assert Hawkes(mask=mask).fit(events).aic_ == pytest.approx(2 * (mask.sum() + n_types + 1 - model.log_likelihood_))


def test_many_masked_types_stay_sparse(tmp_path):
    truth = network(6000, 2)
    model = Hawkes(decay=1.5, mask=truth.influence_).fit(truth.simulate(30, seed=6))
    model.save(tmp_path / "model")
    assert (load(tmp_path / "model").influence_ != model.influence_).nnz == 0
    assert model.influence_.sum() == pytest.approx(truth.influence_.sum(), rel=0.1)
    assert "more, none larger" in model.summary()
    forecast = truth.forecast(None, [0, 1], seed=0, n_samples=50)
    assert forecast.samples.sum() / 50 == pytest.approx(forecast.mean.sum(), rel=0.02)


def test_bounds_hold_and_are_reported(tmp_path):
    events = network(1, 1).simulate(1000, seed=7)
    model = Hawkes(bounds={"decay": (5, None), "influence": (None, 0.2)}).fit(events)
    assert (model.decay_, model.influence_) == (pytest.approx(5), 0.2)
    assert "decay ended on its bound" in model.summary()
    Hawkes(2, baseline=0.3).fit(events).save(tmp_path / "model")
    assert load(tmp_path / "model").baseline_ == 0.3


def test_intervals_cover_the_truth():
    truth = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 1.5)
    covered, pvalues = [], []
    for seed in range(300):
        events = truth.simulate(1000, seed=seed)
        model = Hawkes().fit(events)
        errors = model.standard_errors().to_dict()
        scores = [np.ravel((getattr(model, f"{k}_") - getattr(truth, f"{k}_")) / errors[k]) for k in errors]
        covered.append(np.abs(np.concatenate(scores)) < 1.96)
        pvalues.append(truth.residuals(events).pvalue)
    assert np.mean(covered, axis=0) == pytest.approx(np.full(7, 0.95), abs=0.04)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_short_sequences_do_not_bias_the_residual_test():
    truth = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 1.5)
    events = truth.simulate(2, 20_000, seed=8)
    assert not truth.residuals(events).rejected
    assert Hawkes.from_params([0.8, 0.5], np.zeros((2, 2)), 1).residuals(events).rejected


@pytest.mark.parametrize("method", ["branching", "thinning"])
def test_simulated_variance(method):
    # A cluster has mean size 2 and mean squared size 8, and the kernel is short beside the window.
    counts = np.diff(Hawkes.from_params(1, 0.5, 1000).simulate(10, 40_000, seed=9, method=method).offsets)
    assert (counts.mean(), counts.var()) == (pytest.approx(20, rel=0.01), pytest.approx(80, rel=0.04))


@pytest.mark.parametrize(
    ("truth", "expected"),
    [(Hawkes.from_params(0.5, 0.6, 2), {"exp"}), (Hawkes.from_power_law(0.3, 0.06, 0.01, 1.3), {"power_law", "free"})],
)
def test_the_kernel_is_chosen_on_held_out_events(truth, expected):
    model = Hawkes(kernel="auto").fit(truth.simulate(10_000, seed=10))
    assert [row["kernel"] in expected for row in model.comparison_ if row["chosen"]] == [True]


def test_a_penalty_is_chosen_where_it_helps():
    truth = network(25, 1)
    events, fresh = (truth.simulate(150, seed=seed) for seed in (11, 12))
    models = [Hawkes(decay=1.5, l1=l1).fit(events) for l1 in (0, "auto")]
    assert models[1].log_likelihood(fresh) > models[0].log_likelihood(fresh)


def test_a_penalty_leaves_the_decay_alone():
    events = network(40, 2).simulate(300, seed=15)
    free, penalised = (Hawkes(l1=l1).fit(events) for l1 in (0, 40))
    assert penalised.decay_ == free.decay_
    np.testing.assert_allclose(penalised.influence_, Hawkes(free.decay_, l1=40).fit(events).influence_, atol=1e-6)
    assert "chance coincidences" in free.summary()


def test_spectral_radius_of_a_long_cycle():
    children = np.random.default_rng(0).uniform(0.5, 0.7, 2000)
    ring = sparse.csr_array((children, (np.arange(2000), np.roll(np.arange(2000), 1))))
    radius = Hawkes.from_params(np.ones(2000), ring, 1).spectral_radius_
    assert radius == pytest.approx(np.exp(np.log(children).mean()))
    graph = network(400, 3)
    assert graph.spectral_radius_ == pytest.approx(np.abs(np.linalg.eigvals(graph.influence_)).max())


@pytest.mark.parametrize(("kind", "law"), [("exp", GutenbergRichter(1, 2, 5)), ("power", Pareto(4, 2))])
def test_laws_of_future_marks(kind, law):
    model = Hawkes.from_params(1, 0.1, 1, marks=kind, mark_exponent=1.1, mark_reference=2, mark_law=law)
    marks = model.simulate(100_000, seed=13).marks
    weights = np.exp(1.1 * (marks - 2)) if kind == "exp" else (marks / 2) ** 1.1
    assert model.spectral_radius_ == pytest.approx(0.1 * weights.mean(), rel=0.02)
    above = 1 - (1 - 10**-1) / (1 - 10**-3) if kind == "exp" else 1.5**-3
    quiet = Hawkes.from_params(1, 0, 1, marks=kind, mark_law=law).forecast(None, [0, 2], seed=0, n_samples=40_000)
    assert quiet.chance_above(3) == pytest.approx(1 - np.exp(-2 * above), abs=0.01)


def test_expected_size_is_the_limit_of_the_forecast():
    history = Events([0, 0.5, 0.7], [0, 1, 1], window=(0, 1))
    influence = np.array([[0.2, 0.5], [0.1, 0.3]])
    for model in (
        Hawkes.from_params([1, 2], [influence / 2, influence], [0.5, 3], baseline_form=Fading(2)),
        Hawkes.from_params([0, 0], influence, [[1, 2], [3, 4]]),
        Hawkes.from_power_law([0, 0], influence, 1, 3.5, horizon=10),
    ):
        limit = 3 + model.forecast(history, [1, 1e4], n_samples=1).mean.sum()
        assert model.expected_size(history) == pytest.approx(limit, rel=1e-5)
    assert Hawkes.from_power_law([0, 0], influence / 100, 1, 0.9).expected_size(history) == np.inf


def test_the_language_model_per_sequence(tmp_path):
    events = Events([1, 2, 3], sequences=["b", "a", "b"], window=(0, 4))
    words = np.array([[2, 0], [0, 1], [1, 1]])
    Hawkes(decay=1, baseline="per_sequence").fit(events, words=words).save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_allclose(model.language_model_, [[1 / 3, 2 / 3], [4 / 6, 2 / 6]])
    text = model.log_likelihood(events, words=words) - model.log_likelihood(events)
    assert text == pytest.approx(np.log(2 / 3 * (4 / 6) ** 3 * 2 / 6))


def test_scikit_learn_conventions():
    times = network(1, 1).simulate(200, seed=14).times
    pipeline = clone(make_pipeline(FunctionTransformer(Events), Hawkes())).set_params(hawkes__decay=2)
    assert pipeline.fit(times).score(times) == pytest.approx(Hawkes(2).fit(times).log_likelihood_)
    assert repr(pipeline[-1]) == "Hawkes(decay=2)"
