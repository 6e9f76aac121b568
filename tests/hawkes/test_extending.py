"""Kernels and baselines that are defined outside the package."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pointproc import Events, Hawkes, InputError, Partitioned, load, saved_as
from pointproc.hawkes import Exponential, Fading, Free, Periodic, Piecewise, PowerLaw
from pointproc.hawkes.baselines import Baseline, Signed
from pointproc.hawkes.kernels import Kernel, Parameter, Rate, Terms
from pointproc.testing import ContractError, check_baseline, check_kernel
from tests.hawkes.simulated import exact


@saved_as("tests.RiseAndFall", fall="fall", sharpness="sharpness")
@dataclass(frozen=True)
class RiseAndFall(Kernel):
    """The sum of two waits, with the rates `fall` and `fall * (1 + sharpness)`."""

    fall: float | None = None
    sharpness: float | None = None
    parameters = Rate("fall"), Parameter("sharpness", start=2, low=0.1, high=100)

    def terms(self, span):
        rise = self.fall * (1 + self.sharpness)
        height = rise / self.sharpness
        return Terms(np.array([self.fall, rise]), np.array([height, -height]))


@saved_as("tests.Wave", depth="depth")
@dataclass(frozen=True)
class Wave(Baseline):
    depth: float | None = None
    parameters = (Signed("depth", start=0, low=-1, high=1),)

    def at(self, times, anchors):
        return None, 1 + self.depth * np.sin(times)

    def amounts(self, times, anchors):
        return (times - self.depth * np.cos(times))[:, None]


@pytest.mark.parametrize("marks", [None, "exp", "power"])
def test_a_kernel_that_rises_before_it_falls_keeps_the_contract(marks):
    check_kernel(RiseAndFall(2.0, 4.0), [marks])


@pytest.mark.parametrize("kernel", [Exponential(3.0), PowerLaw(0.05, 1.4, 50.0)], ids=["exp", "power law"])
def test_the_built_in_kernels_keep_it(kernel):
    check_kernel(kernel, ["exp"])


@pytest.mark.parametrize("baseline", [Wave(0.7), Fading(6.0), Piecewise([4, 9]), Periodic(5, 3)], ids=lambda b: b.title)
def test_baselines_keep_it(baseline):
    check_baseline(baseline, end=20)


def test_a_value_that_is_given_is_kept_and_the_rest_is_learned(tmp_path):
    truth = Hawkes.from_params(0.5, 0.6, kernel=RiseAndFall(2.0, 4.0), baseline_form=Wave(0.7))
    events = truth.simulate(10_000, seed=0)
    exact(kernel=RiseAndFall(sharpness=4.0), baseline=Wave()).fit(events).save(tmp_path / "model")
    model = load(tmp_path / "model")
    errors = model.standard_errors()
    assert model.kernel_.sharpness == 4
    assert np.isnan(errors.sharpness)
    assert abs(model.kernel_.fall - 2) < 3 * errors.fall < 0.2
    assert abs(model.background_.depth - 0.7) < 3 * errors.depth < 0.1


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (Exponential(), {"kernel": "exp"}),
        (Exponential(n_components=2), {"n_components": 2}),
        (Exponential(1.5, "target"), {"decay": 1.5, "decay_by": "target"}),
        (Free(), {"kernel": "free"}),
        (PowerLaw(exponent=1.5, horizon=9), {"kernel": "power_law", "horizon": 9, "bounds": {"exponent": 1.5}}),
    ],
)
def test_a_kernel_object_fits_as_its_options_do(kernel, options):
    events = Hawkes.from_params([0.5, 0.2], [[[0.2, 0.1], [0, 0.2]]] * 2, [0.3, 8]).simulate(500, seed=0)
    assert exact(kernel=kernel).fit(events).summary() == exact(**options).fit(events).summary()


class Unscaled(RiseAndFall):
    def terms(self, span):
        return Terms(np.array([self.fall]), np.ones(1))


class Negative(RiseAndFall):
    def terms(self, span):
        return Terms(self.fall * np.array([1, 2]), self.fall * np.array([3, -4]))


class Fieldless(Kernel):
    parameters = (Rate("speed"),)

    def terms(self, span):
        return Terms(np.ones(1), np.ones(1))


@dataclass(frozen=True)
class Clashing(Kernel):
    influence: float | None = None
    parameters = (Rate("influence"),)

    def terms(self, span):
        return Terms(np.array([self.influence]), np.array([self.influence]))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (Unscaled(), "Unscaled must integrate to 1"),
        (Negative(), "Negative must not be negative"),
        (Fieldless(), "Fieldless must be a dataclass with the field 'speed'"),
        (Clashing(), "Clashing has a parameter 'influence'"),
        (RiseAndFall, "an instance of .*Kernel, but is .*RiseAndFall"),
    ],
)
def test_an_unsound_kernel_is_refused_by_name(kernel, message):
    with pytest.raises(InputError, match=message):
        exact(kernel=kernel).fit(Events([1, 2, 2.5, 7], window=(0, 10)))


class WrongLags(RiseAndFall):
    def draw_lags(self, n, longest, rng):
        return rng.exponential(1 / self.fall, n) % longest


class WrongDerivative(RiseAndFall):
    def derivative(self, parameter, layout, span):
        return super().derivative(parameter, layout, span)[0], None


class WrongAmounts(Wave):
    def amounts(self, times, anchors):
        return times[:, None]


def test_the_contract_finds_what_is_wrong():
    with pytest.raises(ContractError, match=r"WrongLags breaks the contract: `draw_lags`"):
        check_kernel(WrongLags(2.0, 4.0))
    with pytest.raises(ContractError, match="WrongDerivative breaks the contract: the gradient"):
        check_kernel(WrongDerivative(2.0, 4.0))
    with pytest.raises(ContractError, match="WrongAmounts breaks the contract: `amounts`"):
        check_baseline(WrongAmounts(0.7), end=20)


def test_what_has_no_tag_or_is_untested_on_a_cluster_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="WrongLags cannot be saved"):
        Hawkes.from_params(1, 0.5, kernel=WrongLags(2.0, 4.0)).save(tmp_path / "model")
    pd.DataFrame({"time": [1.0, 2.0]}).to_parquet(tmp_path / "events.parquet")
    with pytest.raises(InputError, match=r"baseline=Wave\(...\) or kernel=RiseAndFall\(...\) for partitioned"):
        exact(kernel=RiseAndFall(), baseline=Wave()).fit(Partitioned(tmp_path / "events.parquet"))
