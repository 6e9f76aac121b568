"""The sampler of times within their ticks, against a plain twin that weights even draws by their likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointproc import Events, Hawkes
from pointproc.hawkes import Fading
from pointproc.hawkes.likelihood import imputation, rounded
from tests.hawkes.test_extending import RiseAndFall

RATES, INFLUENCE = [0.3, 0.1], np.array([[0.2, 0.6], [0.05, 0.3]])
TIMES, TYPES, MARKS, END = np.array([0.0, 0, 0, 1, 1, 2]), np.array([0, 1, 1, 0, 1, 0]), [0.0, 1, 0.3, 1.5, 0, 1], 3
N_COPIES = 2000
N_SCORED = 250
MODELS = {
    "exponential": Hawkes.from_params(RATES, INFLUENCE, 4.0),
    "one way": Hawkes.from_params(RATES, [[0, 0.8], [0, 0]], 4.0),
    "sparse": Hawkes.from_params([1e-3, 1e-3], [[0, 0.8], [0, 0]], 4.0),
    "sum": Hawkes.from_params(RATES, [INFLUENCE / 2, INFLUENCE.T], [0.5, 5.0]),
    "by pair": Hawkes.from_params(RATES, INFLUENCE, [[1.0, 6], [3, 0.5]], decay_by="pair"),
    "power law": Hawkes.from_power_law(RATES, INFLUENCE / 4, 0.5, 1.5, horizon=END),
    "rising": Hawkes.from_params(RATES, INFLUENCE, kernel=RiseAndFall(3.0, 1.0)),
    "marks": Hawkes.from_params(RATES, INFLUENCE / 2, 3.0, marks="exp"),
    "fading": Hawkes.from_params(RATES, INFLUENCE, 3.0, baseline_form=Fading(0.7)),
}


def likelihoods(model, times):
    """Of each row of times, pair by pair."""
    process, marks = model._process, model._process.shape.marks
    rates, heights = (process.layout.matrix(each) for each in process.heights(END))  # [term, source, target]
    weights = np.ones(len(TIMES)) if marks is None else np.exp(MARKS)
    fading = getattr(process.shape.baseline, "fade", 0)
    intensities = process.baseline[0, TYPES] * np.exp(-fading * times)
    integral = process.baseline.sum() * (-np.expm1(-fading * END) / fading if fading else END)
    for i, source in enumerate(TYPES):
        lags = times - times[:, [i]]
        for rate, height in zip(rates[:, source], weights[i] * heights[:, source], strict=True):
            intensities += (lags > 0) * height[TYPES] * np.exp(-rate[TYPES] * lags.clip(0))
            integral = integral - np.expm1(-np.outer(END - times[:, i], rate)) @ (height / rate)
    return intensities.prod(axis=1) * np.exp(-integral)


def figures(times):
    """By row: each time, and for each pair of events whether the first is earlier and how far they are apart."""
    first, second = np.triu_indices(times.shape[1], 1)
    times = np.column_stack([times[:, 0], np.sort(times[:, 1:3]), times[:, 3:]])  # these two may be exchanged
    return np.column_stack([times, times[:, first] < times[:, second], np.abs(times[:, first] - times[:, second])])


def copies(floors, **options):
    columns = [np.tile(column, N_COPIES) for column in (floors, TYPES)]
    sequences = np.arange(N_COPIES).repeat(len(floors))
    return Events(*columns, sequences, np.tile(MARKS, N_COPIES), window=(0, END), resolution=1, **options)


@pytest.mark.parametrize(("name", "floors"), [*((name, TIMES) for name in MODELS), ("sum", [0, 0.4, 0.4, 1, 1.3, 2])])
def test_draws_and_likelihood_agree_with_the_twin(name, floors):
    model, events = MODELS[name], copies(floors)
    even = floors + np.random.default_rng(0).random((20_000, len(floors)))
    weights = likelihoods(model, even)
    drawn = rounded.drawn(model._process, events, 1)
    times = np.empty(len(events))
    times[drawn.order] = drawn.times
    assert_allclose(
        figures(times.reshape(N_COPIES, -1)).mean(axis=0), weights @ figures(even) / weights.sum(), atol=0.03
    )
    few = events.take_sequences(slice(N_SCORED))
    assert model.log_likelihood(few) / N_SCORED == pytest.approx(np.log(weights.mean()), abs=0.05)


def test_draws_keep_to_their_ticks_and_to_the_history():
    exact = MODELS["exponential"].simulate(60, 20, seed=0)
    events = Events(np.floor(exact.times), exact.types, exact.sequences, window=(0, 60)).between(30)
    drawn = rounded.drawn(MODELS["exponential"]._process, events, 1)
    for before, after in ((events, drawn), (events.history, drawn.history)):
        rows = np.argsort(before.order)[np.argsort(np.argsort(after.order))]
        assert_array_equal(np.floor(after.times), before.times[rows])
        assert_array_equal(after.types, before.types[rows])
        assert (np.diff(after.times)[np.diff(after.sequence_codes) == 0] > 0).all()
    assert (drawn.history.times <= drawn.starts[drawn.history.sequence_codes]).all()


def test_the_source_of_a_cascade_stays_at_its_start():
    events = Events([0, 0, 0, 1, 1, 3], window=(0, 4), resolution=1).after_first()
    drawn = rounded.drawn(Hawkes.from_params(0, 0.8, 2.0)._process, events, 1)
    assert drawn.history.times.tolist() == drawn.starts.tolist() == [0]
    assert np.floor(drawn.times).tolist() == [0, 0, 1, 1, 3]


def test_draws_depend_neither_on_threads_nor_on_the_order_of_rows(monkeypatch):
    monkeypatch.setattr(imputation, "BLOCK", 256)
    model = MODELS["exponential"]
    exact = model.simulate(2000, seed=0)
    times, order = np.floor(exact.times), np.random.default_rng(0).permutation(len(exact))
    first = rounded.drawn(model._process, Events(times, exact.types), 1)
    second = rounded.drawn(model._process, Events(times[order], exact.types[order]), 2)
    assert_array_equal(first.times, second.times)
    assert_array_equal(first.types, second.types)
