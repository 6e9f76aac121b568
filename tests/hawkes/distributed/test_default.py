"""Over partitions, the default chooses the model that it chooses in memory. All data are simulated."""

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benches.accuracy.excitation import CASES
from pointproc import Hawkes, Partitioned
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
