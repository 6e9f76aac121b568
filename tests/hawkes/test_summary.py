"""The summary and the figures of a fit."""

import json
import pickle
from datetime import timedelta

import numpy as np
import pytest
from matplotlib.figure import Figure

from pointproc import Events, Hawkes, load
from tests.hawkes.simulated import exact
from tests.test_saved_models import SAVED

LABELS = ["<b>$a$", "b"]
SIMULATED = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 10.0, type_labels=LABELS).simulate(900, seed=0)
EVENTS = Events(SIMULATED.times, SIMULATED.types, window=(0, 900), unit="hours")
MODEL = exact().fit(EVENTS)


def test_the_summary_gives_the_branching_ratio_and_the_time_scale_in_plain_units():
    summary, (lower, upper) = MODEL.summary(), MODEL.interval("spectral_radius")
    assert f"spectral radius {MODEL.spectral_radius_:.3f} (95% interval {lower:.3f} to {upper:.3f})" in summary
    assert f"children come within {60 * np.log(2) / MODEL.decay_:.3g} minutes (95% interval" in summary
    assert json.loads(json.dumps(MODEL.to_dict()))["intervals"]["spectral_radius"] == [lower, upper]


def test_the_summary_is_a_string_and_a_frame():
    summary = pickle.loads(pickle.dumps(MODEL.summary()))
    assert isinstance(summary, str) and json.loads(json.dumps(summary)) == str(MODEL.summary())
    rows = summary.to_frame().rows_by_key("parameter", unique=True)
    assert rows["decay"] == (MODEL.decay_, MODEL.standard_errors().decay, *MODEL.interval("decay"))
    assert rows["influence[b -> <b>$a$]"][::3] == (MODEL.influence_[1, 0], MODEL.interval("influence")[1][1, 0])
    assert rows["spectral_radius"][2:] == MODEL.interval("spectral_radius")


def test_a_notebook_gets_a_table_in_which_labels_stay_text():
    html = MODEL.summary()._repr_html_()
    assert html.count("<tr>") == 8 and "baseline[&lt;b&gt;$a$]" in html and "<b>$a$" not in html


def test_a_sum_shows_each_pair_s_total():
    model = exact([1.0, 10.0]).fit(EVENTS)
    estimate, _, lower, upper = model.summary().to_frame().rows_by_key("parameter")["total influence[b -> b]"][0]
    assert lower < estimate == model.influence_[:, 1, 1].sum() < upper < lower + 0.3


def test_a_chosen_power_law_has_errors_in_the_shapes_of_its_estimates():
    model = Hawkes().fit(Hawkes.from_power_law(0.5, 0.05, 0.01, 1.2, horizon=100).simulate(2000, seed=0))
    errors, (lower, upper) = model.standard_errors(), model.interval("decay")
    assert model.kernel_.power_form and errors.influence.shape == (1, 1)
    assert 2.5 < (upper - lower) / errors.decay < 5 and model.interval("amplitude")[0] < model.amplitude_


def test_a_file_of_version_1_has_a_summary_without_intervals():
    summary = load(SAVED / "version-1" / "Hawkes.model").summary()
    assert "std. error" in summary and "interval" not in summary and summary.to_frame()["lower"].is_null().all()


def test_kernel_values_integrate_to_the_influence_and_take_durations():
    model = Hawkes.from_params([1, 1], [[0.1, 0.7], [0, 0.3]], [[1, 2], [3, 4]])
    lags = np.linspace(0, 20, 20_001)
    np.testing.assert_allclose(np.trapezoid(model.kernel_values(lags), lags, axis=0), model.influence_, atol=1e-5)
    np.testing.assert_allclose(MODEL.kernel_values([timedelta(minutes=6)]), MODEL.kernel_values([0.1]))
    with pytest.raises(ValueError, match="lags must"):
        MODEL.kernel_values([-1])


def test_the_kernel_is_drawn_within_its_band():
    ax = MODEL.plot_kernel([0, 0.1, 0.2], ax=Figure().subplots())
    upper = MODEL.interval("kernel_values", lags=[0])[1].max()
    assert (len(ax.lines), ax.get_xlabel()) == (4, "lag (minutes)")
    assert max(line.get_ydata()[0] for line in ax.lines) == MODEL.kernel_values([0]).max()
    assert max(band.get_paths()[0].vertices[:, 1].max() for band in ax.collections) == pytest.approx(upper)


def test_one_figure_shows_the_fit_and_a_saved_model_leaves_the_residuals_out(tmp_path):
    def titles(model):
        figure = model.plot(ax=Figure().subplots()).figure
        return [title for ax in figure.axes if (title := ax.get_title("left"))]

    MODEL.save(tmp_path / "model")
    assert titles(MODEL) == ["Background", "Kernel", "Influence", "Residuals"]
    assert titles(load(tmp_path / "model")) == titles(Hawkes.from_params(1, 0.5, 1)) == titles(MODEL)[:3]
