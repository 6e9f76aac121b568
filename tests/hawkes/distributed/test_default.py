"""Over partitions, the default chooses the model that it chooses in memory. All data are simulated."""

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benches.accuracy import networks
from benches.accuracy.excitation import CASES
from pointproc import Hawkes, Partitioned
from pointproc.hawkes import GutenbergRichter
from tests.hawkes.distributed.test_fit import cut, in_memory


def frame_of(events):
    columns = {"time": events.clock.to_datetimes(events.times), "type": events.types, "sequence": events.sequences}
    marks = {} if events.marks is None else {"mark": events.marks}
    return pd.DataFrame(columns | marks).sort_values("time")


@pytest.mark.parametrize(
    ("case", "n_events"),
    [
        ("constant", 2000),
        ("constant, power law", 2000),
        ("outage, excited", 10_000),
        ("2 types, each its own, excited", 1500),
        ("50 unequal sequences, one trend, excited", 1500),
        ("marks, level shift, excited", 1500),
    ],
)
def test_the_same_model_is_chosen(case, n_events):
    events = CASES[case][0](np.random.default_rng(0), n_events)
    frame, options = frame_of(events), {"window": "shared", "unit": "hours", "hours": "all"}
    model = {} if events.marks is None else {"marks": "exp"}
    with dask.config.set(scheduler="sync"):
        found = Hawkes(**model).fit(Partitioned(cut(frame, 400, 900), **options))
    wanted = Hawkes(**model).fit(in_memory(frame, **options))
    assert found.notes_[0] == wanted.notes_[0]
    assert found.log_likelihood_ == pytest.approx(wanted.log_likelihood_, abs=1e-4)
    assert_allclose(found.influence_, wanted.influence_, atol=1e-5)
    assert_allclose(found.background(frame.time), wanted.background(frame.time), rtol=1e-4)


def both_fits(events, cuts, **model):
    frame = frame_of(events)
    with dask.config.set(scheduler="sync"):
        found = Hawkes(**model).fit(Partitioned(cut(frame, *cuts)))
    return found, Hawkes(**model).fit(in_memory(frame))


@pytest.mark.parametrize("model", [{}, {"l1": "auto", "method": "exact"}])
def test_a_thin_network_is_shrunk_alike(model):
    events = networks.Network("", networks.sparse_weights, 10, 8).simulated(0)[2]
    found, wanted = both_fits(events, [300, 500], **model)
    assert any("shrunk" in note for note in found.notes_)
    assert found.decay_ == pytest.approx(wanted.decay_, rel=1e-5)
    assert_allclose(found.influence_, wanted.influence_, atol=1e-5)
    assert_allclose(found.influence_graph(0.05).toarray(), wanted.influence_graph(0.05).toarray(), atol=1e-5)


def test_a_backbone_is_found_alike():
    events = networks.Network("", networks.sparse_weights, 100, 2).simulated(0)[2]
    found, wanted = both_fits(events, [9000], kernel="exp", baseline="constant")
    assert found.decay_ == pytest.approx(wanted.decay_, rel=1e-5)
    assert_allclose(found.influence_, wanted.influence_, atol=1e-5)


@pytest.mark.parametrize("end", [500, 15_000])
def test_the_law_of_future_marks_is_the_same(end):
    truth = Hawkes.from_params(1.0, 0.3, 2.0, marks="exp", mark_law=GutenbergRichter(1, 0, 9))
    found, wanted = both_fits(truth.simulate(end, seed=0), [400], marks="exp", decay=2.0, baseline="constant")
    assert found.mark_law_.tail == wanted.mark_law_.tail
    assert found.spectral_radius_ == pytest.approx(wanted.spectral_radius_)
