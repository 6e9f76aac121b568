"""Hawkes processes across spans that were not observed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pointproc import Events, Hawkes, InputError
from pointproc.hawkes import Gamma, GutenbergRichter, Piecewise
from pointproc.hawkes.baselines import Fading, Periodic, PerSequence
from pointproc.hawkes.kernels import PowerLaw

RATES, INFLUENCE = [0.6, 0.3], np.array([[0.3, 0.2], [0.0, 0.4]])
MODELS = {
    "exponential": Hawkes.from_params(RATES, INFLUENCE, 0.7),
    "sum": Hawkes.from_params(RATES, [INFLUENCE / 2, INFLUENCE.T / 2], [0.2, 3.0]),
    "by pair": Hawkes.from_params(RATES, sparse.csr_array(INFLUENCE), [[0.5, 1], [2, 3]], decay_by="pair"),
    "power law": Hawkes.from_params(RATES, INFLUENCE, kernel=PowerLaw(0.3, 1.4, 50.0)),
    "gamma": Hawkes.from_params(RATES, INFLUENCE, kernel=Gamma(3.0, 1.0)),
    "varying": Hawkes.from_params(
        RATES, INFLUENCE, 0.7, varying_influence=Piecewise([20]), influence_factors=[1.3, 0.4]
    ),
    "marks": Hawkes.from_params(RATES, INFLUENCE / 2, 0.7, marks="exp", mark_law=GutenbergRichter(1.0, 0.0, 2.0)),
    "fading": Hawkes.from_params(RATES, INFLUENCE, 0.7, baseline_form=Fading(30.0)),
    "periodic": Hawkes.from_params([RATES, RATES[::-1]], INFLUENCE, 0.7, baseline_form=Periodic(7, 2)),
    "per sequence": Hawkes.from_params(RATES, INFLUENCE, 0.7, baseline_form=PerSequence([0.5, 1.5])),
}


def hiding(events, spans):
    spans = np.array(spans)
    seen = np.searchsorted(spans.ravel(), events.times) % 2 == 0
    marks = None if events.marks is None else events.marks[seen]
    columns = events.times[seen], events.types[seen], events.sequences[seen], marks
    return Events(*columns, window=events.window, unobserved=spans, sequence_labels=events.sequence_labels)


@pytest.mark.parametrize("name", MODELS)
def test_the_likelihood_and_its_gradient_are_those_of_the_watched_pieces(name):
    model = MODELS[name]
    events = hiding(model.simulate(40, 2, seed=1), [(0, 2), (10, 13), (20, 21), (37, 45)])
    bare = Events(events.times, events.types, events.sequences, events.marks, window=(0, 40))
    pieces = [model.log_likelihood_and_gradient(bare.between(*span)) for span in [(2, 10), (13, 20), (21, 37)]]
    value, gradient = model.log_likelihood_and_gradient(events)
    assert value == pytest.approx(sum(value for value, _ in pieces), rel=1e-9)
    for parameter, slopes in gradient.to_dict().items():
        assert_allclose(slopes, sum(each.to_dict()[parameter] for _, each in pieces), rtol=1e-6, atol=1e-7)


def test_residuals_skip_the_gaps():
    model = Hawkes.from_params(0.5, 0.5, 1.0)
    events = Events([1.0, 2, 8, 9], window=(0, 10), unobserved=[(3, 7)])
    at = model.compensator(Events(events.times, window=(0, 10)), [0, 1, 2, 3, 7, 8, 9]).ravel()
    steps = np.diff(at)
    assert_allclose(model.residuals(events).values, [*steps[:2], steps[2] + steps[4], steps[5]])


def test_the_default_sees_no_outage_where_it_is_told_of_one():
    events = hiding(Hawkes.from_params(0.5, 0.5, 2.0).simulate(6000, seed=0), [(500, 1500), (3000, 4500)])
    model = Hawkes().fit(events)
    assert model.background_.is_constant
    assert not model.residuals().rejected
    for name, truth in {"baseline": 0.5, "influence": 0.5, "decay": 2.0}.items():
        lower, upper = model.interval(name, 0.99)
        assert 0.75 * truth < lower < truth < upper < 1.25 * truth


def test_the_default_finds_a_rhythm_across_gaps():
    truth = Hawkes.from_params([0.3, 1.5], 0.3, 5.0, baseline_form=Periodic(24, 2))
    model = Hawkes().fit(hiding(truth.simulate(4000, seed=0), [(500, 1300), (2000, 2012), (3000, 3600)]))
    times = 24 * np.array([10, 40, 140])[:, None] + [6, 18]
    assert_allclose(model.background(times), truth.background(times), rtol=0.25)


def test_a_forecast_expects_the_events_that_a_gap_hides():
    model, times = Hawkes.from_params(1.0, 0.8, 0.5), [1.0, 4, 9]
    before = Events(times, window=(0, 10))
    expected = model.forecast(before, [30, 33], seed=0)
    ending = Events(times, window=(0, 30), unobserved=[(10, 30)])
    assert np.array_equal(model.forecast(ending, [30, 33], seed=0).samples, expected.samples)
    assert_allclose(model.stream(ending).forecast([30, 33]).mean, expected.mean, rtol=0.005)


def test_a_window_that_is_all_hidden_is_refused():
    with pytest.raises(InputError, match="covers the whole window"):
        Hawkes().fit(Events([5.0], window=(0, 5), unobserved=[(0, 5)]))
