"""A rumour's posts over time by stance, and its forecast.

The marks are SVG paths, and the page sets the labels as HTML: a chart then stretches to any width while its text keeps
a readable size.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import count

import numpy as np

from pointproc.apps.durations import format_duration
from pointproc.utils.checks import Floats, Ints

# From the bottom of a bar up. The colours are Okabe and Ito's, and differ in lightness as well as in hue.
COLOURS = {
    "deny": "#b84a00",
    "query": "#f0c419",
    "support": "#0072b2",
    "comment": "#c4c9ce",
    "unread": "#6b747d",
    "repost": "#7fcdb5",
}
FORECAST_COLOURS = {"band": "#d9cdea", "line": "#4a2a78"}

_SIZE = 1000  # of the square that the marks are drawn in
_FEWEST_BARS, _MOST_BARS = 10, 40
_FEWEST_PAST_BARS = 3
_THINNEST_BAR = 0.002  # of the height: a thinner one would not show
_BULK, _STRAGGLING = 0.8, 5  # a post that took this many times as long as the bulk of them is a straggler
_LAST_TICK = 96  # percent of the width: a later label would stick out
_HOUR, _DAY = 3600, 86400
_ROUND_SPANS = (
    *(1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12)),
    *(days * _DAY for days in (1, 2, 7, 14, 28, 91, 364, 1820, 18200, 182000, 1820000)),
)


@dataclass(frozen=True)
class Ahead:
    """A thread's forecast: bins of `width` seconds from `start`, with the mean and the band of each."""

    start: float
    width: float
    mean: Floats
    lower: Ints
    upper: Ints


@dataclass(frozen=True)
class Chart:
    """The marks as SVG, and each label with its place as a percentage from the left or from the bottom."""

    title: str
    svg: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    now: float | None


def thread_charts(times: Floats, weights: Floats, ahead: Ahead | None, zone: tzinfo) -> list[Chart]:
    """One chart for a young thread; for an older one, its whole life and then its latest posts with the forecast.

    `times` are seconds since 1970, and `weights[post, kind]` each post's share of each kind in `COLOURS`.
    """
    if not len(times):
        return []
    charts = []
    age_in_bins = np.inf if ahead is None else (ahead.start - times.min()) / ahead.width
    is_old = age_in_bins > _MOST_BARS
    if is_old:
        charts.append(_life_chart(times, weights, zone))
    if ahead is not None:
        n_past = len(ahead.mean) if is_old else max(int(age_in_bins) + 1, _FEWEST_PAST_BARS)
        edges = ahead.start + ahead.width * np.arange(-n_past, len(ahead.mean) + 1)
        what = "Latest posts and forecast" if is_old else "Posts and forecast"
        charts.append(_chart(what, edges, times, weights, ahead, zone))
    return charts


def _life_chart(times: Floats, weights: Floats, zone: tzinfo) -> Chart:
    """All posts, but for stragglers that would squeeze the rest into a bar or two."""
    span = min(np.ptp(times), max(_STRAGGLING * (np.quantile(times, _BULK) - times.min()), _HOUR))
    width = _round_span(span / _MOST_BARS, least=60)
    first = _floor(times.min(), width, zone)
    n_bars = max((times.min() + span - first) // width + 1, _FEWEST_BARS)
    edges = first + width * np.arange(n_bars + 1)
    shown = times < edges[-1]
    what = "All posts" if shown.all() else f"The first {shown.sum():,} of {len(times):,} posts"
    return _chart(what, edges, times[shown], weights[shown], None, zone)


def _chart(what: str, edges: Floats, times: Floats, weights: Floats, ahead: Ahead | None, zone: tzinfo) -> Chart:
    n_past = len(edges) - 1 - (len(ahead.mean) if ahead else 0)
    within = times >= edges[0]
    bins = np.minimum(np.searchsorted(edges, times[within], side="right") - 1, n_past - 1)
    heights = np.array([np.bincount(bins, column, n_past) for column in weights[within].T])
    tops = heights.cumsum(axis=0)
    step, ceiling = _y_axis(max(tops.max(), *([ahead.upper.max(), ahead.mean.max()] if ahead else []), 2))
    x = np.linspace(0, 1, len(edges))

    marks = [
        _bars(x[: n_past + 1], (top - height) / ceiling, top / ceiling, colour)
        for height, top, colour in zip(heights, tops, COLOURS.values(), strict=True)
        if height.any()
    ]
    if ahead:
        band, line = FORECAST_COLOURS.values()
        low, mean, high = (_steps(x[n_past:], values / ceiling) for values in (ahead.lower, ahead.mean, ahead.upper))
        marks.append(f'<path fill="{band}" d="M{" ".join(high + low[::-1])}Z"/>')
        marks.append(f'<path fill="none" stroke="{line}" stroke-width="2" d="M{" ".join(mean)}"/>')

    width = format_duration(timedelta(seconds=float(edges[1] - edges[0])))
    return Chart(
        title=f"{what}: each bar is {width}, from {spell_time(edges[0], zone)}",
        svg="".join(marks),
        x_ticks=_time_ticks(edges[0], edges[-1], zone),
        y_ticks=[(100 * level / ceiling, f"{level:,}") for level in range(0, ceiling + 1, step)],
        now=100 * x[n_past] if ahead else None,
    )


def _y_axis(highest: float) -> tuple[int, int]:
    """A round step of which at most four reach `highest`, and the top of the axis."""
    highest = round(highest, 6)  # probabilities add up to a hair over a whole number
    round_steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in round_steps if 4 * step >= highest)
    return step, step * int(np.ceil(highest / step))


def _bars(x: Floats, bottom: Floats, top: Floats, colour: str) -> str:
    gap = 0.07 * (x[1] - x[0])
    sides = _in_square(x[:-1] + gap, 1 - bottom, 1 - top, x[1:] - gap)[top - bottom > _THINNEST_BAR]
    path = "".join(f"M{left} {low}V{high}H{right}V{low}Z" for left, low, high, right in sides.tolist())
    return f'<path fill="{colour}" d="{path}"/>'


def _steps(x: Floats, heights: Floats) -> list[str]:
    """The corners of a step function."""
    return [f"{across} {down}" for across, down in _in_square(x.repeat(2)[1:-1], 1 - heights.repeat(2)).tolist()]


def _in_square(*columns: Floats) -> Ints:
    """Shares of the width or of the height, from the top left, as whole coordinates."""
    return np.round(_SIZE * np.column_stack(columns)).astype(np.int64)


def _round_span(seconds: float, least: int = 1) -> int:
    return next(span for span in _ROUND_SPANS if span >= max(seconds, least))


def _floor(time: float, span: int, zone: tzinfo) -> float:
    """The latest multiple of `span` on the local clock."""
    east = (datetime.fromtimestamp(time, zone).utcoffset() or timedelta()).total_seconds()
    return time - (time + east) % span


def _time_ticks(start: float, end: float, zone: tzinfo) -> list[tuple[float, str]]:
    span = _round_span((end - start) / 5)
    ticks = []
    for time in np.arange(_floor(start, span, zone), end, span):
        place = 100 * (time - start) / (end - start)
        if 0 <= place <= _LAST_TICK:
            ticks.append((place, _tick_label(datetime.fromtimestamp(time, zone), span)))
    return ticks


def _tick_label(local: datetime, span: int) -> str:
    if span > 28 * _DAY:
        return f"{local:%b %Y}"
    if span >= _DAY or (local.hour, local.minute, local.second) == (0, 0, 0):
        return f"{local.day} {local:%b}"
    return f"{local:%H:%M}" if span >= 60 else f"{local:%X}"


def spell_time(time: float, zone: tzinfo) -> str:
    """Seconds since 1970 for a reader: "4 Mar 2015, 10:00"."""
    local = datetime.fromtimestamp(time, zone)
    return f"{local.day} {local:%b %Y, %H:%M}"
