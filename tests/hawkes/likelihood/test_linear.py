"""The compiled sweeps against the plain twin, on every instruction set."""

import itertools

import numpy as np
import pytest

from pointproc import Events, Hawkes
from pointproc._ext import sweep
from pointproc.hawkes.model import layout
from pointproc.hawkes.model.kernels.power_law import RELATIVE_ERROR, PowerLaw
from tests.hawkes.twin import BASELINES, KERNELS, awkward_events, random_twin


def on_each_instruction_set(function):
    before = sweep.use()
    try:
        return [(sweep.use(name), function())[1] for name in sweep.instruction_sets()]
    finally:
        sweep.use(before)


def draw(kernel, n_types, seed, n=None):
    rng = np.random.default_rng([seed, n_types, KERNELS.index(kernel)])
    n_sequences = rng.choice([1, 1, 3, 12])
    twin = random_twin(rng, kernel, BASELINES[seed % 5], rng.choice([None, "exp", "power"]), n_types, n_sequences)
    return twin, awkward_events(rng, n or rng.choice([2, 9, 70, 300]), n_types, n_sequences, rng.random() < 0.5), rng


CASES = list(itertools.product(KERNELS, [1, 2, 3, 7, 8, 10, 17, 40], range(5)))


@pytest.mark.parametrize(("kernel", "n_types", "seed"), CASES)
def test_value_agrees_with_the_twin(kernel, n_types, seed):
    twin, events, _ = draw(kernel, n_types, seed)
    model = twin.model()
    expected = pytest.approx(twin.log_likelihood(events), rel=1e-10, abs=(kernel == "power_law") * 1e-6 * len(events))
    assert on_each_instruction_set(lambda: model.log_likelihood(events)) == [expected] * len(sweep.instruction_sets())


@pytest.mark.parametrize(("kernel", "n_types", "seed"), [case for case in CASES if case[1] in (1, 3, 10, 40)])
def test_gradient_agrees_with_differences(kernel, n_types, seed):
    twin, events, rng = draw(kernel, n_types, seed, 300)
    model = twin.model()
    results = on_each_instruction_set(lambda: model.log_likelihood_and_gradient(events))
    assert results[-1][0] == pytest.approx(model.log_likelihood(events), rel=1e-13)
    for name in results[0][1].to_dict():
        step = 1e-6 * getattr(twin, name) * rng.uniform(-1, 1, np.shape(getattr(twin, name)))
        above, below = (twin.nudged(name, sign * step).model().log_likelihood(events) for sign in (1, -1))
        slopes = [np.sum(getattr(gradient, name) * step) for _, gradient in results]
        assert slopes == pytest.approx([(above - below) / 2] * len(slopes), rel=1e-4, abs=2e-12), name
        assert slopes == pytest.approx([slopes[0]] * len(slopes), rel=1e-9, abs=1e-17), name


@pytest.mark.parametrize(("kernel", "n_types", "seed"), [case for case in CASES if case[1] in (1, 3, 40)])
def test_intensity_and_compensator_at_any_times(kernel, n_types, seed):
    twin, events, rng = draw(kernel, n_types, seed, 70)
    one = events.take_sequences(0)
    times = np.r_[rng.uniform(one.starts[0], 75, 5), one.times[:5], one.starts]
    close = {"rtol": 2e-6 if kernel == "power_law" else 1e-10, "atol": 1e-9}
    model = twin.model()
    np.testing.assert_allclose(model.intensity(one, times), [twin.intensity(one, 0, t) for t in times], **close)
    np.testing.assert_allclose(model.compensator(one, times), [twin.compensator(one, 0, t) for t in times], **close)


@pytest.mark.parametrize(("kernel", "n_types", "seed"), [case for case in CASES if case[1] in (1, 3) and case[2] < 3])
def test_causes_agree_with_the_twin(kernel, n_types, seed):
    twin, events, _ = draw(kernel, n_types, seed, 70)
    causes = twin.model().causes(events)
    for i, (sequence, time, kind) in enumerate(zip(events.sequence_codes, events.times, events.types, strict=True)):
        intensity, effects = twin.intensity(events, sequence, time)[kind], twin.effects(events, sequence, time)[:, kind]
        assert causes.background[i] == pytest.approx(twin.background(events, sequence, time)[kind] / intensity, 1e-5)
        assert causes.parent_probability[i] == pytest.approx(effects.max() / intensity, 1e-5)
        past = np.arange(*events.history.offsets[sequence : sequence + 2]) + len(events) if events.history else []
        names = [*past, *range(*events.offsets[sequence : sequence + 2])]
        if effects.max() > 1e-200:
            assert effects[names.index(causes.parent[i])] == pytest.approx(effects.max(), 1e-5)


@pytest.mark.parametrize(("kernel", "n_types"), list(itertools.product(["exp", "sum", "power_law"], [1, 4, 40])))
@pytest.mark.parametrize("n_sequences", [1, 5])
def test_chunks_carry_their_state_and_threads_change_nothing(kernel, n_types, n_sequences, monkeypatch):
    rng = np.random.default_rng([n_types, n_sequences])
    twin = random_twin(rng, kernel, "fading", "exp", n_types, n_sequences)
    events = awkward_events(rng, 70_000 if n_types < 40 else 17_000, n_types, n_sequences, True)
    (value, gradient), (threaded, same) = (twin.model(n).log_likelihood_and_gradient(events) for n in (1, 3))
    assert value == threaded
    np.testing.assert_equal(gradient.to_dict(), same.to_dict())
    if kernel == "power_law" and n_types == 40:
        return
    # Following listed pairs needs no chunks, so it is an independent check of them.
    choose = layout.choose
    monkeypatch.setattr(layout, "choose", lambda *arguments: choose(*arguments[:-1], True))
    linked, expected = twin.model().log_likelihood_and_gradient(events)
    assert value == pytest.approx(linked, rel=1e-12)
    for name, slope in gradient.to_dict().items():
        np.testing.assert_allclose(slope, getattr(expected, name), rtol=1e-7, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("kernel", ["exp", "sum"])
@pytest.mark.parametrize(("n_types", "n_events"), [(70, 300), (260, 300), (260, 17_000)])
def test_many_types_agree_with_listed_pairs(kernel, n_types, n_events, monkeypatch):
    """Past 32 vectors of types the state is anchored, which 70 types reach only with the narrowest vectors."""
    rng = np.random.default_rng(n_types)
    twin = random_twin(rng, kernel, "fading", "exp", n_types, 2)
    events, model = awkward_events(rng, n_events, n_types, 2, True), twin.model()
    results = on_each_instruction_set(lambda: model.log_likelihood_and_gradient(events))
    choose = layout.choose
    monkeypatch.setattr(layout, "choose", lambda *arguments: choose(*arguments[:-1], True))
    linked, expected = twin.model().log_likelihood_and_gradient(events)
    for value, gradient in results:
        assert value == pytest.approx(linked, rel=1e-12)
        for name, slope in gradient.to_dict().items():
            np.testing.assert_allclose(slope, getattr(expected, name), rtol=1e-7, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(("kernel", "n_types", "seed"), [case for case in CASES if case[1] in (1, 2, 3, 7, 17)])
def test_kept_features_give_the_sums_of_plain_algebra(kernel, n_types, seed):
    """A request for Hessians makes a sweeper keep its features, if they are few or dear."""
    twin, events, rng = draw(kernel, n_types, seed, 20_000 if seed == 0 and n_types < 7 else 700)
    model = twin.model()
    plain, theta, starts = model._likelihood(events), model._process.theta, model._process.layout.row_start
    scored = np.ones(len(plain.timeline.times), bool) if plain.timeline.scored is None else plain.timeline.scored
    widths, intensity, diagonal = np.diff(starts), plain.intensities(theta), seed == 3
    places = np.arange(len(theta)) - starts[:-1].repeat(widths)
    z = np.array([plain.intensities(1.0 * (places == place)) for place in range(widths.max())]) / intensity
    chosen = [np.flatnonzero((rng.random(width) < 0.8) | (np.arange(width) == width - 1)) for width in widths]
    sizes = np.array([0, *map(len, chosen)])
    request = np.concatenate(chosen).astype(np.int32), sizes.cumsum(), (sizes ** (2 - diagonal)).cumsum(), diagonal

    def check():
        likelihood = model._likelihood(events)
        values, gradient, hessians = np.split(likelihood.sums(theta, True, request), [n_types, n_types + len(theta)])
        np.testing.assert_allclose(likelihood.intensities(theta)[scored], intensity[scored], rtol=1e-12)
        for j, hessian in enumerate(np.split(hessians, request[2][1:-1])):
            rows = scored & (plain.timeline.types == j)
            own = z[: widths[j], rows]
            square = own[chosen[j]] @ own[chosen[j]].T
            assert values[j] == pytest.approx(np.log(intensity[rows]).sum(), rel=1e-11, abs=1e-11)
            np.testing.assert_allclose(gradient[starts[j] : starts[j + 1]], own.sum(axis=1), rtol=1e-10, atol=1e-12)
            found = hessian if diagonal else np.tril(hessian.reshape(square.shape))
            np.testing.assert_allclose(found, np.diag(square) if diagonal else np.tril(square), rtol=1e-10, atol=1e-12)

    on_each_instruction_set(check)


@pytest.mark.parametrize("n_sequences", [1, 3])
def test_long_mixture_agrees_with_its_terms_over_a_long_window(n_sequences, monkeypatch):
    """Gaps of every size reach each of the short series, and the listed pairs take one exponential at a time."""
    rng = np.random.default_rng(n_sequences)
    times = np.cumsum(rng.exponential(1, 20_000) * np.repeat(10.0 ** rng.uniform(-4, 1, 20), 1000))
    events = Events(times, sequences=rng.integers(n_sequences, size=len(times)), window=(0, times[-1] + 1)).between(9)

    def model():
        return Hawkes.from_power_law([0.5], [[0.05]], 0.01, 1.3)

    results = on_each_instruction_set(lambda: model().log_likelihood_and_gradient(events))
    choose = layout.choose
    monkeypatch.setattr(layout, "choose", lambda *arguments: choose(*arguments[:-1], True))
    linked, expected = model().log_likelihood_and_gradient(events)
    for value, gradient in results:
        assert value == pytest.approx(linked, rel=1e-12)
        for name, slope in gradient.to_dict().items():
            np.testing.assert_allclose(slope, getattr(expected, name), rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("exponent", [0.05, 0.3, 0.9, 1.0, 1.75, 1.76, 3.5, 6.0, 10.0])
def test_power_law_error_bound(exponent):
    for cutoff, span in itertools.product([1e-7, 0.013, 50.0], [1.0, 3e4]):
        kernel = PowerLaw(cutoff, exponent, 10.0)
        rates, scales = kernel.mixture(layout.dense(1, 1, 1), span)
        lags = np.r_[0, np.geomspace(cutoff / 100, span, 2000).clip(0, span)]
        exact = np.exp(-exponent * np.log(lags + cutoff) - kernel.log_integral)
        np.testing.assert_allclose((scales * np.exp(-rates * lags)).sum(axis=0), exact, rtol=RELATIVE_ERROR)


def test_objective_is_the_negative_log_likelihood():
    twin, events, _ = draw("exp", 3, 0, 300)
    twin.marks = None
    value, gradient = twin.model().log_likelihood_and_gradient(events)
    x = np.r_[twin.baseline, twin.influence.ravel()]
    for model in (twin.model(), Hawkes(decay=twin.decay)):
        found, slope = model.objective(events)(x)
        assert found == pytest.approx(-value, rel=1e-13)
        np.testing.assert_allclose(slope, -np.r_[gradient.baseline, gradient.influence.ravel()], atol=1e-10)
    with pytest.raises(ValueError, match="12 numbers"):
        model.objective(events)(x[1:])


def test_approximate_updates_count_ordered_pairs():
    events = Events([0, 1, 2, 0.5, 1.5], [0, 1, 1, 0, 0], [0, 0, 0, 1, 1], window=(0, 4))
    model = Hawkes(decay=0.1, method="approx").fit(events)
    spent = [-np.expm1(-0.1 * (4 - np.array(times))).sum() for times in ([0, 0.5, 1.5], [1, 2])]
    np.testing.assert_allclose(model.baseline_, [3 / 8, 2 / 8])
    np.testing.assert_allclose(model.influence_, np.array([[1, 2], [0, 1]]) / np.c_[spent])
    for refused in (model.standard_errors, lambda: model.simulate(1), lambda: model.forecast(events, [4, 5])):
        with pytest.raises(ValueError, match="approx"):
            refused()
    with pytest.raises(ValueError, match="approx"):
        _ = model.spectral_radius_
