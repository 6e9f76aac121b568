import numpy as np
import pandas as pd
import pytest

from pointproc import Events, InputError

RHYTHMS = {
    "cosine": lambda angle: (1 + np.cos(angle)) / 2,
    "steep": lambda angle: np.exp(3 * np.cos(angle) - 3),
    "squared cosine": lambda angle: (1 + np.cos(angle)) ** 2 / 4,
}


def moments(days):
    return np.datetime64("2024-03-04") + (days * 86_400e6).astype("timedelta64[us]")


@pytest.mark.parametrize("rhythm", RHYTHMS)
@pytest.mark.parametrize("n", [300, 3000])
def test_a_smooth_rhythm_is_not_closed_hours(rhythm, n):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        days = rng.uniform(0, 28, 10 * n)
        kept = days[rng.random(len(days)) < RHYTHMS[rhythm](2 * np.pi * days)][:n]
        assert len(Events(moments(kept))) == n


@pytest.mark.parametrize("n", [60, 300, 50_000])
def test_ten_trading_days_are_refused_with_their_local_hours(n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        days = rng.integers(10, size=n) + rng.uniform(9.5, 16, n) / 24  # the clocks change on the seventh day
        times = pd.DatetimeIndex(moments(np.r_[days, 9.501 / 24, 15.999 / 24])).tz_localize("America/New_York")
        with pytest.raises(InputError, match=r'in America/New_York on any day.*hours=\("09:30", "16:00"\)'):
            Events(times)


def test_an_event_outside_the_hours_is_shown_in_local_time():
    with pytest.raises(InputError, match=r"times\[1\] is 2024-03-06 17:00:00 in UTC-05:00"):
        Events(["2024-03-06T10:00-05:00", "2024-03-06T17:00-05:00"], hours=("09:30", "16:00"))


def test_hours_that_pass_midnight():
    events = Events(["2024-03-06T23:00", "2024-03-07T02:00"], sequences=["a", "a"], hours=("22:00", "2:00"), unit="h")
    assert (events.sequence_labels.tolist(), events.window) == (["a 2024-03-06"], (-1, 3))
