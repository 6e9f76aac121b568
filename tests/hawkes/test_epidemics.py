"""Real epidemics, beside what was traced or published. The meningococcal effects are in test_covariates.py."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, Hawkes
from pointproc.hawkes import Gamma, Piecewise

TRACED_DELAY = 10.39
CHANGES = Piecewise([15, 27, 38])
EPIESTIM = [1.736, 1.749, 1.537, 1.432, 1.423, 1.635]  # for the new cases of days 2 to 8, 3 to 9, and so on


@pytest.fixture(scope="module")
def measles(data):
    return pl.read_csv(data / "hagelloch_measles" / "cases.csv")


@pytest.mark.parametrize("kernel", ["gamma", None])
def test_the_delay_of_measles(measles, kernel):
    events = Events(measles["t_prodrome"], window=(0, 92))
    model = Hawkes(kernel=kernel, varying_influence=CHANGES).fit(events)
    assert model.kernel_.delay == pytest.approx(TRACED_DELAY, abs=1)
    assert model.log_likelihood_ == pytest.approx(153.37, abs=0.01)
    assert_allclose(model.reproduction([10, 20, 30, 40]), [6.19, 2.19, 0.12, 0], atol=0.01)

    # Times alone can name few infectors, and the model knows it.
    causes, traced = model.causes(events), measles["infector"].to_numpy()[events.order]
    named = np.where(causes.parent < 0, -1, measles["case"].to_numpy()[events.order][causes.parent])
    assert (named == traced).sum() == pytest.approx(causes.parent_probability[traced > 0].sum(), abs=8)


def test_dates_alone_give_that_delay(measles):
    model = Hawkes(kernel="gamma", varying_influence=CHANGES).fit(
        Events(measles["prodrome"].str.to_date(), unit="days")
    )
    lower, upper = model.interval("delay")
    assert TRACED_DELAY - 1 < lower < TRACED_DELAY < upper < TRACED_DELAY + 1


def test_a_smooth_influence_allows_for_that_delay(measles):
    model = Hawkes(kernel="gamma", varying_influence="smooth").fit(Events(measles["t_prodrome"], window=(0, 92)))
    lower, upper = model.interval("delay")
    assert lower < TRACED_DELAY < upper
    assert "give it: kernel=Gamma(delay, spread)" in " ".join(model.summary().split())


def test_the_reproduction_number_of_influenza(data):
    """EpiEstim has no imports, and dates R by the new case, who comes one mean delay after the parent."""
    counts = pl.read_csv(data / "epiestim_counts" / "flu2009.csv")["cases"]
    events = Events.from_counts(counts, np.arange(len(counts) + 1)).after_first()
    model = Hawkes(kernel=Gamma(2.6, 1.5), varying_influence="smooth", baseline=0).fit(events)
    assert_allclose(model.reproduction(np.arange(4.5, 10) - 2.6), EPIESTIM, atol=0.25)
    assert model.interval("reproduction", times=[20])[1] < 1
