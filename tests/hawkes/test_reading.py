"""What `Hawkes` is given is read by label, on the right clock, and is not shared."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from pointproc import Events, Hawkes, InputError, load
from pointproc.hawkes import Periodic, Piecewise
from pointproc.hawkes.baselines import PerSequence
from pointproc.hawkes.model.mark_laws import Empirical

BACKWARDS = ["b", "a"]
INFLUENCE = pd.DataFrame([[0.1, 0.7], [0, 0.3]], index=BACKWARDS, columns=BACKWARDS)
TRUTH = Hawkes.from_params(pd.Series({"a": 0.2, "b": 0.5}), INFLUENCE, 2.0)
SIMULATED = TRUTH.simulate(500, seed=0)
EVENTS = Events(SIMULATED.times, SIMULATED.types, window=(0, 500))


def test_given_parameters_are_matched_by_label():
    assert (TRUTH.type_labels_.tolist(), TRUTH.baseline_.tolist()) == (BACKWARDS, [0.5, 0.2])
    rates = pd.DataFrame({"b": [1, 2], "a": [3, 4]})
    model = Hawkes.from_params(rates, INFLUENCE, INFLUENCE + 1, baseline_form=Piecewise([5]), type_labels=["a", "b"])
    assert model.baseline_.tolist() == [[3, 1], [4, 2]]
    assert model.influence_.tolist() == [[0.3, 0], [0.7, 0.1]]
    assert model.decay_[1, 0] == 1.7
    assert Hawkes.from_power_law([1, 1], INFLUENCE, 1, 2, type_labels=["a", "b"]).influence_[0, 1] == 0


@pytest.mark.parametrize("tick", [1e-9, 0.5])
@pytest.mark.parametrize("method", ["auto", "exact"])
def test_decays_are_matched_by_label_in_every_kind_of_fit(method, tick):
    events = Events(EVENTS.times // tick * tick, EVENTS.types, window=(0, 500))
    model = Hawkes({"b": 2, "a": 3}, decay_by="target", method=method).fit(events)
    assert model.decay_.tolist() == [3, 2]


def test_options_are_matched_by_label_also_after_saving(tmp_path):
    options = {"baseline": {"b": 0.5, "a": 0.2}, "decay": pd.Series({"b": 2, "a": 3}), "decay_by": "target"}
    Hawkes(mask=INFLUENCE > 0, **options).fit(EVENTS).save(tmp_path / "model")
    for model in (load(tmp_path / "model"), load(tmp_path / "model").fit(EVENTS)):
        assert (model.baseline_.tolist(), model.decay_.tolist()) == ([0.2, 0.5], [3, 2])
        assert model.influence_[0, 1] == 0 < model.influence_[1, 0]
    with pytest.raises(InputError, match="mask has no value for the type 'a'"):
        Hawkes(mask=INFLUENCE.rename(index={"a": "c"})).fit(EVENTS)
    with pytest.raises(InputError, match=r"mask\[0, 0\] is missing"):
        Hawkes(mask=np.ma.masked_all((2, 2), bool)).fit(EVENTS)


def test_a_model_keeps_copies_of_what_it_is_given():
    given = [np.ones((2, 2)), np.full((2, 2), 0.2), np.array([1.0, 2]), np.array([5.0]), np.array([0.1, 0.2])]
    rates, influence, decay, changes, marks = given
    options = {"decay_by": "target", "marks": "exp", "mark_law": Empirical(marks), "baseline_form": Piecewise(changes)}
    model = Hawkes.from_params(rates, influence, decay, **options)
    expected = copy.deepcopy(model).forecast(None, [0, 9], n_samples=1).mean
    assert not model.kernel_.decay.flags.writeable and not model.background_.changes.flags.writeable
    for array in given:
        array *= 2
    assert model.forecast(None, [0, 9], n_samples=1).mean.tolist() == expected.tolist()


def test_a_stream_without_history_is_a_new_sequence_on_the_clock_of_the_model():
    assert Hawkes.from_params(1, 0, 1, baseline_form=PerSequence([1.9, 0.1])).stream().intensity() == 1
    noon, hours = np.datetime64("2024-03-06T12:00", "s"), np.arange(200)
    events = Events(noon + 3600 * hours[hours % 24 < 12], unit="hours", hours="all")
    model = Hawkes(1.0, baseline=Periodic(24, 2), bounds={"influence": 0}).fit(events)
    assert model.stream().intensity() == model.stream().intensity(noon + 3600) == model.baseline_[1]


def test_a_stream_takes_a_tuple_as_one_label():
    model = Hawkes.from_params([1, 1], np.eye(2) / 2, 1, type_labels=[("a", 1), ("b", 2)])
    assert model.stream().update(1.0, ("b", 2)).counts.tolist() == [0, 1]


def test_a_forecast_reads_rounded_times_as_a_fit_does():
    events = Events(np.floor(EVENTS.times), EVENTS.types, window=(0, np.floor(EVENTS.times[-1]) + 1))
    assert TRUTH.stream(events).intensity() == pytest.approx(TRUTH.intensity(events, events.ends)[0])
    model = Hawkes(method="exact").fit(events)
    rounded, spread = (model.stream(each).intensity() for each in (events, events.spread()))
    assert rounded.tolist() == spread.tolist() == pytest.approx(model.intensity(events, events.ends)[0])


@pytest.mark.parametrize("scale", [1e-50, 1e45])
def test_a_fit_is_the_same_at_any_scale_that_it_takes(scale):
    def fit(scale):
        return Hawkes(method="exact").fit(Events(EVENTS.times * scale, EVENTS.types, window=(0, 500 * scale)))

    assert fit(scale).log_likelihood_ + len(EVENTS) * np.log(scale) == pytest.approx(fit(1).log_likelihood_, abs=1e-4)
    with pytest.raises(InputError, match="another unit"):
        fit(scale**2)


@pytest.mark.parametrize("slope", [-0.05, -0.01, -0.001])
def test_likeliest_parents_under_falling_marks(slope):
    rng = np.random.default_rng(0)
    times, marks = np.sort(rng.uniform(0, 100, 400)), slope * np.arange(400) + rng.normal(0, -slope, 400)
    causes = Hawkes.from_power_law(0.5, 0.01, 5.0, 1.2, marks="exp").causes(Events(times, marks=marks))
    effects = np.tril(np.exp(marks) * (np.abs(times[:, None] - times) + 5) ** -1.2, -1)
    assert causes.parent.tolist() == [-1, *effects.argmax(axis=1)[1:]]


def test_many_short_sequences_under_many_pieces():
    rates = np.r_[np.zeros(999), 10.0]
    events = Hawkes.from_params(rates, 0, 1.0, baseline_form=Periodic(1, 1000)).simulate(1, 100_000, seed=0)
    assert len(events) == pytest.approx(1000, abs=4 * 1000**0.5)
    assert events.times.min() >= 0.999 and np.diff(events.offsets).max() <= 3


def test_threads_may_share_an_objective():
    events = TRUTH.simulate(30_000, seed=0)
    model = Hawkes.from_power_law([0.5, 0.2], INFLUENCE / 10, 0.1, 1.1, n_jobs=2)
    x = np.r_[model.baseline_, model.influence_.ravel()]
    expected = model.objective(events)(x)[0]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            assert [value for value, _ in pool.map(model.objective(events), [x] * 4)] == [expected] * 4
