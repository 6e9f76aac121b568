"""The posterior: against the truth and against MCMC, for every kind of fit, and in a model file."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from benches.accuracy.intervals import MAGNITUDES, MCMC_CASES, Case, mcmc_gaps, scores_of
from pointproc import Events, Hawkes, load
from pointproc.base.estimator import NotFittedError
from pointproc.hawkes import Periodic, PerSequence, Piecewise
from pointproc.hawkes.fitting.result import Fit, Rival
from pointproc.hawkes.model import spectrum
from pointproc.hawkes.model.posterior import Draws
from pointproc.utils.errors import InputError
from tests.hawkes.simulated import exact, network
from tests.test_saved_models import HAWKES_OPTIONS, RICH, SAVED

ONE = Hawkes.from_params(0.5, 0.5, 2.0)
TWO = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 1.5, type_labels=["a", "b"])


def as_fit(model):
    return Fit(model._process, model._fit.result, model._fit.rules)


@pytest.mark.parametrize("case", [Case(30, 0.5), Case(100, 0.1), Case(100, 0.1, n_types=3)], ids=str)
def test_intervals_cover_for_few_events_and_weak_excitation(case):
    coverage, width = scores_of(case, range(30), forecasts=False)["spectral_radius"]
    assert coverage >= 0.9 and width < 0.9


def test_intervals_agree_with_mcmc():
    assert mcmc_gaps(MCMC_CASES["One type, 100 events"], n_steps=600).max() < 0.08


def test_on_rich_data_the_posterior_is_the_normal_law_of_the_standard_errors():
    model = exact().fit(TWO.simulate(20_000, seed=0))
    for name, error in model.standard_errors().to_dict().items():
        lower, upper = model.interval(name)
        np.testing.assert_allclose(upper - lower, 2 * 1.96 * error, rtol=0.12)
        np.testing.assert_array_less(np.abs((upper + lower) / 2 - getattr(model, f"{name}_")), 0.25 * error)
    names, matrix = model.covariance()
    assert names[1:3] == ["baseline[b]", "influence[a -> a]"] and names[-1] == "decay"
    assert matrix[-1, -1] == pytest.approx(model.standard_errors().decay ** 2, rel=0.05)
    assert matrix[0, 2] < 0  # what the baseline explains, the influence does not


def test_a_rate_without_excitation_has_its_gamma_law():
    model = exact(1.0, bounds={"influence": 0}).fit(Events([1.0, 2.5, 4.0, 7.0], window=(0, 10)))
    chances = stats.gamma(5, scale=1 / 10).cdf(np.ravel(model.interval("baseline")))
    np.testing.assert_allclose(chances, [0.025, 0.975], atol=0.01)  # two standard errors of 1,000 draws
    assert model.interval("spectral_radius") == (0, 0)


def test_no_excitation_leaves_room_for_a_weak_one_which_narrows_with_the_data():
    uppers = []
    for n in (100, 20_000):
        model = Hawkes().fit(Hawkes.from_params(1.0, 0.0, 1.0).simulate(n, seed=1))
        lower, upper = model.interval("spectral_radius")
        assert model.spectral_radius_ == lower == 0
        uppers.append(upper)
    assert 0.01 < uppers[1] < 0.1 < uppers[0] < 0.7


def test_a_bound_holds_in_every_draw():
    model = exact(bounds={"influence": (0.05, 0.3), "decay": (None, 1.0)}).fit(ONE.simulate(500, seed=0))
    draws = model.sample_parameters(500, seed=0)
    assert all(0.05 <= draw.influence_.item() <= 0.3 and draw.decay_ <= 1 for draw in draws)
    lower, upper = model.interval("influence")
    assert 0.2 < lower.item() < upper.item() == 0.3


@pytest.mark.filterwarnings("ignore::pointproc.ConvergenceWarning")
@pytest.mark.parametrize("options", HAWKES_OPTIONS.values(), ids=HAWKES_OPTIONS)
def test_every_kind_of_fit_has_intervals_which_a_file_keeps(options, tmp_path):
    model = Hawkes(**options).fit(RICH)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    for name in model.to_dict()["intervals"].keys() - {"level"}:
        value, (lower, upper) = getattr(model, f"{name}_"), model.interval(name)
        assert np.shape(lower) == np.shape(upper) == np.shape(value)
        assert not (np.less(value, lower) | np.less(upper, value)).any()
        np.testing.assert_array_equal(loaded.interval(name), (lower, upper))
    lower, upper = model.interval("spectral_radius")
    assert 0.05 < upper - lower < 0.5


def test_equal_fits_have_equal_posteriors_which_wait_to_be_asked_for():
    events = TWO.simulate(300, seed=0)
    first, second = Hawkes().fit(events), Hawkes(n_jobs=1).fit(events)
    assert "posterior" not in vars(first._fit)
    assert first.interval("decay") == pickle.loads(pickle.dumps(second)).interval("decay")


def test_draws_are_models_that_follow_the_intervals():
    model = Hawkes().fit(TWO.simulate(1000, seed=0))
    draws = model.sample_parameters(1000, seed=0)
    np.testing.assert_allclose(np.quantile([d.decay_ for d in draws], [0.1, 0.9]), model.interval("decay", 0.8), 0.01)
    assert set(draws[0].simulate(50, seed=0).types) == {"a", "b"}
    assert model.sample_parameters(3, seed=0)[2].decay_ == draws[2].decay_ != model.decay_


def test_a_rival_gets_its_share_of_the_draws():
    events = ONE.simulate(500, seed=0)
    model, rival = exact(2.0).fit(events), exact(kernel="power_law", bounds={"exponent": 1.2}).fit(events)
    model._found = replace(model._fit, rivals=(Rival(as_fit(rival), np.log(1 / 3)),))
    laws = [draw.kernel_.power_form is not None for draw in model.sample_parameters(1000)]
    assert np.mean(laws) == 0.25
    assert model.interval("spectral_radius")[1] > exact(2.0).fit(events).interval("spectral_radius")[1]


def test_pairs_without_influence_do_not_add_to_a_network_s_radius():
    truth = network(40, 2)
    model = exact().fit(truth.simulate(3000, seed=0))
    lower, upper = model.interval("spectral_radius")
    assert lower < truth.spectral_radius_ < model.spectral_radius_ - 0.02
    lower, upper = model.interval("influence")
    is_edge = truth.influence_ > 0
    assert np.mean(((lower <= truth.influence_) & (truth.influence_ <= upper))[is_edge]) > 0.88
    assert np.mean(lower[~is_edge] == 0) > 0.97
    assert len(model._posterior.parts[0].places) < 3 * is_edge.sum()


def test_draws_of_a_sparse_network_list_only_their_pairs():
    whole = Hawkes.from_params(np.arange(1, 81), network(80, 1).influence_, 1.5)._process
    places = np.flatnonzero(whole.theta)
    draw = Draws(whole.layout, whole.shape, places, whole.theta[None, places], {}).compact().process(0, whole)
    assert draw.layout.size < whole.layout.size / 10 and draw.is_sound()
    np.testing.assert_array_equal(draw.estimates.influence, whole.estimates.influence)
    np.testing.assert_array_equal(draw.baseline, whole.baseline)


def test_a_shrunk_network_draws_from_its_weights_own_posterior():
    truth = network(30, 3)
    model = Hawkes().fit(truth.simulate(200, seed=0))
    assert model._fit.result.shrinkage is not None
    for name in ("spectral_radius", "decay"):
        lower, upper = model.interval(name)
        assert lower < getattr(truth, f"{name}_") < upper < 1.5 * lower
    lower, upper = model.interval("influence")
    assert np.mean((lower <= truth.influence_) & (truth.influence_ <= upper)) > 0.95


@pytest.mark.parametrize("density", [0.02, 0.1, 1])
def test_the_radii_of_many_matrices_are_their_largest_eigenvalues(density):
    rng = np.random.default_rng(0)
    matrices = rng.random((20, 30, 30)) * (rng.random((20, 30, 30)) < density)
    radii = spectrum.radii(*np.indices((30, 30)).reshape(2, -1), matrices.reshape(20, -1))
    np.testing.assert_allclose(radii, np.abs(np.linalg.eigvals(matrices)).max(axis=1), atol=1e-3)


def test_a_huge_network_has_sparse_intervals():
    n = 5001
    mask = sparse.eye_array(n, format="csr")
    mask.data[3:] = 0
    mask.eliminate_zeros()
    events = Hawkes.from_params(np.r_[np.ones(3), np.zeros(n - 3)], 0.5 * mask, 2.0).simulate(100, seed=0)
    lower, upper = exact(2.0, mask=mask, baseline=np.r_[np.ones(3), np.zeros(n - 3)]).fit(events).interval("influence")
    assert sparse.issparse(upper) and upper.nnz == 3 and 0.2 < lower[0, 0] < upper[0, 0] < 0.8


def test_a_silent_sequence_or_piece_may_still_have_events():
    events = ONE.simulate(30, 5, seed=0)
    padded = Events(events.times, sequences=events.sequences, sequence_labels=range(6), window=(0, 30))
    assert 0.02 < exact(baseline="per_sequence").fit(padded).interval("gamma")[1][5] < 0.4
    late = Events(ONE.simulate(100, seed=0).times + 50, window=(0, 150))
    lower, upper = exact(baseline=Piecewise([50])).fit(late).interval("baseline")
    assert lower[0, 0] == 0 and upper[0, 0] == pytest.approx(-np.log(0.025) / 50, rel=0.15)


def test_a_learned_background_is_uncertain_too():
    rhythmic = Hawkes.from_params([0.2, 2.0], 0.4, 5.0, baseline_form=Periodic(24, 2)).simulate(500, seed=0)
    lower, upper = Hawkes().fit(rhythmic).interval("background", times=[6, 18])
    assert lower[0] < 0.2 < upper[0] < lower[1] < 2 < upper[1]
    uneven = Hawkes.from_params(1.0, 0.4, 2.0, baseline_form=PerSequence(np.geomspace(0.1, 4, 30)))
    lower, upper = Hawkes().fit(uneven.simulate(40, 30, seed=0)).interval("spectral_radius")
    assert 0.25 < lower < 0.4 < upper < 0.55


def test_a_learned_law_of_marks_widens_the_radius_interval_and_not_the_influence():
    events = Case(2000, 0.8, has_marks=True).truth.simulate(2000, seed=0)
    learned, given = (exact(marks="exp", mark_law=law).fit(events) for law in (None, MAGNITUDES))
    assert np.ptp(learned.interval("spectral_radius")) > 1.05 * np.ptp(given.interval("spectral_radius"))
    np.testing.assert_array_equal(learned.interval("influence"), given.interval("influence"))


def test_curves_have_bands():
    model, lags = Hawkes().fit(TWO.simulate(2000, seed=0)), np.array([0, 0.5, 2])
    curve = model.kernel_values(lags)
    np.testing.assert_allclose(curve, np.multiply.outer(model.decay_ * np.exp(-model.decay_ * lags), model.influence_))
    lower, upper = model.interval("kernel_values", 0.99, lags=lags)
    assert ((lower < TWO.kernel_values(lags)) & (TWO.kernel_values(lags) < upper) & (upper < 2 * curve)).all()
    lower, upper = model.interval("background", times=[10, 20])
    np.testing.assert_allclose([lower[0], upper[1]], model.interval("baseline"), rtol=0.05)


def test_what_has_no_interval_says_why():
    model = Hawkes().fit(RICH)
    with pytest.raises(InputError, match="spectral_radius"):
        model.interval("radius")
    with pytest.raises(InputError, match="level must lie between"):
        model.interval("decay", 95)
    with pytest.raises(InputError, match="needs lags="):
        model.interval("kernel_values")
    with pytest.raises(NotFittedError, match="given its parameters"):
        ONE.interval("decay")
    with pytest.raises(InputError, match='method="approx"'):
        Hawkes(0.1, method="approx").fit(RICH).sample_parameters(1)
    with pytest.raises(InputError, match="version 1"):
        load(SAVED / "version-1" / "Hawkes.model").interval("decay")


def test_a_file_with_impossible_draws_is_refused(tmp_path):
    model = Hawkes().fit(ONE.simulate(100, seed=0))
    model._posterior.parts[0].places[-1] = 99
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="posterior does not fit"):
        load(tmp_path / "model")


def test_a_clear_influence_does_not_reach_zero_because_the_marks_exponent_is_vague():
    law = {"marks": "exp", "mark_exponent": 2.5, "mark_law": MAGNITUDES}
    events = Hawkes.from_params(0.5, 0.05, 5.0, **law).simulate(200, seed=0)
    lower, upper = exact(marks="exp", mark_reference=-3.0).fit(events).interval("influence")
    assert 0 < lower.item() < upper.item() / 10


def test_a_clear_step_is_not_outvoted_by_the_bursts_that_could_mimic_it():
    events = Hawkes.from_params([3.0, 1.0], 0.0, 1.0, baseline_form=Piecewise([50])).simulate(130, seed=0)
    model = Hawkes().fit(events)
    assert model.spectral_radius_ == 0 and np.median(model._posterior.radii) < 0.1
    assert "The intervals also allow for what the data do not rule out: some excitation" in model.summary()
