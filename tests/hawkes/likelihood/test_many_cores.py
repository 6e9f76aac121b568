"""Causes, forecasts and the summary are the same on any number of threads, and however their rows are cut."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointproc import Events, Hawkes
from pointproc.hawkes import GutenbergRichter
from pointproc.hawkes.forecasting import simulation
from pointproc.utils import parallel

MARKED = {"marks": "exp", "mark_law": GutenbergRichter(1, 0, 3)}


def network(n_types, n_jobs=1, **options):
    influence = np.random.default_rng(0).random((n_types, n_types)) / n_types
    return Hawkes.from_params(np.full(n_types, 0.5), 0.6 * influence, 2.0, n_jobs, **options)


@pytest.mark.parametrize("options", [{}, MARKED])
def test_parents_are_right_across_the_cuts_between_tasks(options):
    drawn = network(64, **options).simulate(400, 2, seed=0)
    times = np.ceil(drawn.times * 20) / 20  # ties, some of which lie across a cut
    events = Events(times, drawn.types, sequences=drawn.sequences, marks=drawn.marks, window=(0, 400), resolution=0)
    model = network(64, **options)
    found, threaded = model.causes(events), network(64, 3, **options).causes(events)
    assert_array_equal(found.parent, threaded.parent)

    weights = np.ones(len(events)) if events.marks is None else np.exp(events.marks)
    children = np.arange(len(events))[:, None]
    earlier = np.maximum(children - np.arange(1, 200), 0)
    lags, sequences = events.times[children] - events.times[earlier], events.sequence_codes
    added = model.influence_[events.type_codes[earlier], events.type_codes[children]] * weights[earlier]
    added *= np.exp(-2 * np.abs(lags)) * (lags > 0) * (sequences[earlier] == sequences[children])
    of_parent = (added * (earlier == found.parent[:, None])).max(axis=1)
    is_near = found.parent > children[:, 0] - 200
    assert is_near.mean() > 0.95
    assert_allclose(of_parent[is_near], added.max(axis=1)[is_near], rtol=1e-12)


def test_a_forecast_in_many_batches(monkeypatch):
    monkeypatch.setattr(simulation, "EVENTS_AT_ONCE", 20_000)
    one, three = (network(2, n, **MARKED).forecast(None, [0, 50, 100], seed=1) for n in (1, 3))
    assert_array_equal(one.samples, three.samples)
    assert_allclose(one.samples.mean(axis=0), one.mean, rtol=0.03)
    assert len(np.unique(one.samples.reshape(1000, -1), axis=0)) > 980  # so no two batches share their draws


def test_a_summary_in_many_blocks(monkeypatch):
    events = network(3).simulate(4000, seed=0)
    whole = Hawkes(n_jobs=1).fit(events)
    pvalue = whole.residuals().pvalue
    monkeypatch.setattr(parallel, "BLOCK", 500)
    one, three = (Hawkes(n_jobs=n).fit(events) for n in (1, 3))
    assert one.to_dict() == three.to_dict()
    assert three.residuals().pvalue == pytest.approx(pvalue, rel=1e-6)
    assert_allclose(three.causes(events).background, whole.causes(events).background)
