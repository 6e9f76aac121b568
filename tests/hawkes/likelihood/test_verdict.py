"""The verdict of the residual test, on simulated events."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from benches.accuracy.backgrounds import dated, simulate
from benches.accuracy.verdict import FAULTS, RIGHT, WRONG, Truth, share_rejected, verdicts
from pointproc import Events, Hawkes, Poisson, Residuals, load
from pointproc.hawkes.baselines import Fading
from pointproc.hawkes.likelihood.misfit import background, examination, kernels
from pointproc.hawkes.likelihood.timeline import Timeline
from tests.hawkes.simulated import exact

SAVED = Path(__file__).parents[2] / "saved" / "version-1"
TRUTH = Hawkes.from_params(0.5, 0.5, 2.0)


def faults(residuals):
    return [finding.fault for finding in residuals.findings]


def test_true_models_are_seldom_rejected():
    names = ["one type, exact", "marks, default", "3 types, marks, 20 sequences, given", "3 types, held out"]
    names += ["no excitation, exact", "no excitation, Poisson", "20 types, exact"]
    found = [residuals for name in names for residuals in verdicts(*RIGHT[name], 300, range(30))]
    assert share_rejected(found) <= 0.02


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("power law, marks", {"long tail", "slower time scale", "faster time scale"}),
        ("two time scales, 20 sequences", {"slower time scale", "long tail"}),
        ("rhythm, 3 types", {"rhythm"}),
        ("level shift, one type", {"trend"}),
        ("delayed kernel, one type", {"delay"}),
        ("marks ignored", {"marks"}),
        ("excitation, Poisson", {"clustering"}),
        ("trend, Poisson", {"trend"}),
    ],
)
def test_a_fault_is_named(name, expected):
    for residuals in verdicts(*WRONG[name], 4000, range(2)):
        assert residuals.rejected
        assert faults(residuals)[0] in expected


@pytest.mark.parametrize("fault", ["two time scales", "rhythm", "level shift"])
def test_the_branching_ratio_is_told_to_move_to_the_truth(fault):
    model = exact().fit(FAULTS[fault].simulate(0, 10_000))
    now, cured = model.residuals().branching_ratio
    assert now == model.spectral_radius_
    assert abs(cured - FAULTS[fault].branching) < abs(now - FAULTS[fault].branching) / 3
    assert f"from {now:.2f} to about {cured:.2f}" in model.summary()


def test_the_scores_have_the_variance_that_the_information_says():
    truth, z_scores = Truth(n_types=2, has_marks=True, n_sequences=3), []
    process = truth.model(300)._process
    for seed in range(100):
        evidence = examination.gather(process, Timeline.under(process, truth.simulate(seed, 300)), 1)
        kernels.other_time_scales(evidence, kernels.fitted_directions(evidence))
        bins = background.Bins.of(evidence, np.zeros(3))
        bins.add(bins.waves(2))
        z_scores.append(evidence.scores.sum(axis=0) / np.sqrt(evidence.information.sum(axis=0).diagonal()))
    assert np.abs(np.mean(z_scores, axis=0)).max() < 0.35
    assert np.abs(np.std(z_scores, axis=0) - 1).max() < 0.25


@pytest.mark.parametrize("model", [Hawkes(), exact(), Poisson()], ids=["default", "exact", "Poisson"])
def test_regular_events(model):
    events = Events(np.random.default_rng(0).gamma(2, 0.5, 600).cumsum())
    assert faults(model.fit(events).residuals(events)) == ["regular"]
    assert "more regular than chance" in model.summary()
    assert "kernel=" not in model.summary()


def test_the_type_with_the_fault_is_named():
    rng = np.random.default_rng(0)
    days = [simulate(rng, shape, 700, 0.3) for shape in ("constant", "constant", "daily rhythm", "constant")]
    events = dated(np.concatenate(days), types=np.repeat(list("abcd"), [len(each) for each in days]))
    assert exact().fit(events).residuals().findings[0].phrase == "a daily rhythm, in type c"


def test_a_trend_with_the_age_of_sequences_that_begin_at_different_times():
    rng = np.random.default_rng(0)
    starts, sequences = rng.uniform(0, 1000, 100), np.arange(100).repeat(20)
    times = starts[sequences] + 10 * rng.beta(1, 1.5, len(sequences))
    events = Events(times, sequences=sequences, window=(dict(enumerate(starts)), dict(enumerate(starts + 10))))
    assert "with the age of a sequence" in exact().fit(events).residuals().findings[0].words


def test_advice_is_only_what_has_not_been_tried():
    events = FAULTS["two time scales"].simulate(0, 4000)
    assert 'kernel="auto"' in exact().fit(events).summary()
    assert not exact(kernel="auto").fit(events).residuals().rejected

    fresh = FAULTS["level shift"].simulate(0, 4000), events
    for model in (Hawkes(), Hawkes(method="exact", kernel="auto", baseline="auto")):
        model.fit(Truth().simulate(1, 4000))
        for residuals in map(model.residuals, fresh):
            assert residuals.rejected
            assert '"auto"' not in residuals.verdict()
    assert 'baseline="auto"' in Hawkes(baseline="constant").fit(FAULTS["rhythm"].simulate(0, 4000)).summary()


def test_a_decay_that_was_fixed_wrongly_or_differs_by_type():
    assert "another decay" in exact(decay=1.4).fit(TRUTH.simulate(5000, seed=0)).residuals().verdict()
    events = Hawkes.from_params([0.5, 0.5], np.eye(2) / 2, [1.0, 4.0], decay_by="target").simulate(3000, seed=0)
    assert 'decay_by="target"' in exact().fit(events).residuals().verdict()
    assert not exact(decay_by="target").fit(events).residuals().rejected


def test_huge_data_tell_a_harmless_misfit_from_a_harmful_one():
    slight = exact().fit(Hawkes.from_params(0.5, [0.25, 0.25], [1.5, 3.0]).simulate(400_000, seed=0))
    assert slight.residuals().rejected
    assert slight.residuals().harmless
    assert slight.spectral_radius_ == pytest.approx(0.5, abs=0.02)
    assert "harmless" in slight.summary()
    assert "kernel=" not in slight.summary()

    grave = exact().fit(Hawkes.from_params(0.3, [0.5, 0.2], [2.0, 0.005]).simulate(400_000, seed=0)).residuals()
    assert grave.ks_pvalue > 0.01
    assert not grave.harmless
    assert grave.branching_ratio == pytest.approx((0.5, 0.7), abs=0.06)


def test_events_that_the_model_rules_out():
    residuals = Hawkes.from_params(0.0, 0.9, 1.0).residuals(TRUTH.simulate(200, seed=0))
    assert (residuals.pvalue, faults(residuals)) == (0, ["impossible"])


def test_a_model_that_expects_immensely_more_events():
    residuals = Hawkes.from_params(0.5, 1e25, 2.0).residuals(TRUTH.simulate(200, seed=0))
    assert (residuals.pvalue, residuals.findings[0].words) == (0, "a far lower rate than the model's")


def test_unobserved_spans_are_no_fault():
    times = TRUTH.simulate(4000, seed=0).times
    times = times[(times < 1000) | (times > 2000)]
    assert not exact().fit(Events(times, window=(0, 4000), unobserved=[(1000, 2000)])).residuals().rejected
    assert exact().fit(Events(times, window=(0, 4000))).residuals().rejected


def test_one_verdict_by_every_way_to_it(tmp_path):
    events = FAULTS["rhythm"].simulate(0, 1000)
    model = exact().fit(events)
    model.save(tmp_path / "model")
    loaded, residuals = load(tmp_path / "model"), model.residuals()
    for other in (model.residuals(events), loaded.residuals(events), pickle.loads(pickle.dumps(residuals))):
        assert other.to_dict() == residuals.to_dict()
    assert loaded.to_dict()["residual_test"] == json.loads(json.dumps(residuals.to_dict()))
    assert residuals.verdict() in loaded.summary()


@pytest.mark.parametrize("kind", ["Hawkes", "Poisson", "LGCP"])
def test_a_file_of_version_1_keeps_its_verdict(kind):
    model = load(SAVED / f"{kind}.model")
    saved = model.to_dict()["residual_test"]
    assert f"(KS distance {saved['statistic']:.3g}, p = {saved['pvalue']:.2g})" in model.summary()


def test_bare_gaps():
    gaps = np.random.default_rng(0).exponential(size=500)
    assert not Residuals(gaps).rejected
    assert "a higher rate" in Residuals(0.7 * gaps).verdict()


def test_cascades_whose_intensity_dies_away():
    right, wrong = (
        Hawkes.from_params(20.0, influence, decay, baseline_form=Fading(1.0)).simulate(500, 20, seed=0)
        for influence, decay in ((0.6, 2.0), ([0.3, 0.3], [5.0, 0.2]))
    )
    assert not exact(baseline="fading").fit(right).residuals().rejected
    residuals = exact(baseline="fading").fit(wrong).residuals()
    assert faults(residuals) == ["slower time scale"]
    assert residuals.branching_ratio[1] == pytest.approx(0.6, abs=0.1)


def test_excitation_that_a_mask_rules_out():
    model = exact(mask=np.zeros((3, 3))).fit(Truth(n_types=3).simulate(0, 900))
    assert faults(model.residuals()) == ["clustering"]
