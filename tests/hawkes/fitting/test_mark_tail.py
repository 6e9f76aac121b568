"""The law of future marks that the default learns. Data are simulated, but for the named catalogues."""

import numpy as np
import pytest

from benches.accuracy import marks as bench
from pointproc import Hawkes, InputError, load
from pointproc.apps.tables import read_events
from pointproc.hawkes import Empirical, GutenbergRichter, Pareto, Tailed
from pointproc.hawkes.fitting.mark_tail import fit_law
from pointproc.hawkes.model.marks import Marks

MAGNITUDE, COUNT = Marks("exp", 1.0, 0.0), Marks("power", 0.5, 1.0)


def fitted(marks, effect=MAGNITUDE):
    return fit_law(marks, effect, marks.max())


def expected_above(law, mark, n):
    return n * np.mean(law.draw(300_000, np.random.default_rng(1)) > mark)


def test_a_record_gets_about_its_chance_and_the_radius_comes_near_the_truth():
    case = bench.Case(bench.MAGNITUDES, "exp", 2.3)
    exact, default, true, found = np.array([bench.measured(case, seed) for seed in range(30)]).T
    assert np.median(exact) < 0.55
    assert np.median(default) == pytest.approx(bench.RADIUS, abs=0.1)
    assert np.abs(found - true).mean() < 0.1


@pytest.mark.parametrize(
    "spoiled",
    [
        lambda marks, rng: marks,
        lambda marks, rng: marks.round(1),
        lambda marks, rng: marks.round(1).astype(np.float32).astype(float),
        lambda marks, rng: (2 * marks).round() / 2,
        lambda marks, rng: np.where(rng.random(len(marks)) < 0.8, marks.round(1), marks.round(2)),
        lambda marks, rng: bench.incomplete(rng, len(marks)),
        lambda marks, rng: np.r_[marks.round(1), np.zeros(500), 9.1],
    ],
)
def test_the_b_value_survives_rounding_gaps_and_outliers(spoiled):
    slopes = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        marks = spoiled(GutenbergRichter(1, 2.75, 12).draw(4000, rng), rng)
        law = fitted(marks)
        assert marks.max() < law.maximum < 14
        slopes.append(law.tail.b)
    assert np.median(slopes) == pytest.approx(1, abs=0.05)


def test_counts_get_a_pareto_tail_and_keep_their_zeros():
    rng = np.random.default_rng(0)
    marks = Pareto(2.2, 20).draw(5000, rng).round() * (rng.random(5000) < 0.7)
    law = fitted(marks, COUNT)
    drawn = law.draw(100_000, rng)
    assert law.tail.exponent == pytest.approx(2.2, abs=0.1)
    assert np.mean(drawn == 0) == pytest.approx(0.3, abs=0.02)
    assert (drawn == drawn.round()).all()


@pytest.mark.parametrize("draw", ["normal", "uniform", "triangular"])
def test_marks_of_another_law_keep_it_and_have_few_records(draw):
    rng = np.random.default_rng(0)
    marks = 1e-5 * getattr(rng, draw)(*{"triangular": (0, 0.5, 1)}.get(draw, ()), size=5000)
    law = fitted(marks)
    levels = [0.01, 0.5, 0.9, 0.99]
    np.testing.assert_allclose(
        np.quantile(law.draw(100_000, rng), levels), np.quantile(marks, levels), atol=0.05 * marks.std()
    )
    assert 0 < expected_above(law, marks.max(), len(marks)) < 5


@pytest.mark.parametrize("marks", [[3.0] * 50, [1.0, 2.0], [1.0, 2, 3, 4, 5] * 20, [0.0] * 9])
@pytest.mark.parametrize("effect", [MAGNITUDE, COUNT])
def test_a_scale_that_ends_gets_no_tail(marks, effect):
    assert isinstance(fitted(np.array(marks), effect), Empirical)


@pytest.mark.parametrize("n", [4, 5, 10, 30, 60])
def test_few_marks_give_a_finite_law(n):
    for seed in range(20):
        marks = np.random.default_rng(seed).lognormal(3, 2, n)
        for effect in (Marks("exp", 5 / marks.max(), 0.0), Marks("power", 3.0, 1.0), Marks("power", -1.0, 1.0)):
            law = fitted(marks, effect)
            assert marks.max() < law.maximum < np.inf
            assert 0 < law.mean_weight(effect) < np.inf


@pytest.mark.parametrize(
    ("law", "effect"),
    [
        (Tailed(Empirical([1.0]), GutenbergRichter(0.5, 1.5, 6), 0.5, step=1.0), MAGNITUDE),
        (Tailed(Empirical([0.0, 1.0]), Pareto(1.5, 1.5, 900), 0.4, step=1.0), COUNT),
        (Tailed(Empirical([1.0]), Pareto(1.5, 2, 1e4), 0.7), COUNT),
        (Pareto(1.3, 2, 1e4), COUNT),
    ],
)
def test_the_mean_weight_is_that_of_the_draws(law, effect):
    drawn = law.draw(400_000, np.random.default_rng(0))
    assert law.mean_weight(effect) == pytest.approx(effect.weights(drawn).mean(), rel=0.01)
    assert drawn.max() <= law.maximum


def test_a_tail_without_a_limit_is_refused():
    with pytest.raises(InputError, match="maximum"):
        Tailed(Empirical([1.0]), Pareto(2.0), 0.5)


def test_the_limit_is_stated_and_saved_and_exact_fits_keep_the_marks_seen(tmp_path):
    events = bench.Case(bench.MAGNITUDES, "exp", 1.5).simulated(0)
    model = Hawkes(marks="exp").fit(events)
    limit = model.mark_law_.maximum
    assert f"upper limit of {limit:.4g}" in str(model.summary())
    assert model.to_dict()["mark_law"]["maximum"] == limit
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert (loaded.mark_law_.tail, loaded.spectral_radius_) == (model.mark_law_.tail, model.spectral_radius_)
    assert isinstance(Hawkes(marks="exp", method="exact").fit(events).mark_law_, Empirical)
    assert Hawkes(marks="exp", mark_law=bench.MAGNITUDES).fit(events).mark_law_ == bench.MAGNITUDES


@pytest.mark.parametrize(
    ("path", "columns"),
    [
        ("japan_earthquakes/japanese-earthquakes.csv", {"time": "Timestamp", "time_unit": "s", "mark": "Mag"}),
        ("miyagi_2003/main2003JUL26.csv", {}),
        ("usgs_month/all_month.csv.gz", {"min_mark": -5}),
    ],
)
def test_real_catalogues_as_they_come_have_a_b_value_near_1(data, path, columns):
    marks = read_events(data / path, **columns).marks
    law, tenth = fitted(marks), np.sort(marks)[-10]
    assert law.tail.b == pytest.approx(1, abs=0.25)
    assert marks.max() < law.maximum < 10
    assert 0.5 < expected_above(law, tenth - 0.05, len(marks)) / np.sum(marks >= tenth) < 2
