import re
from datetime import UTC

import numpy as np

from pointproc.apps.report.charts import COLOURS, Ahead, thread_charts


def weights_of(*kinds):
    return np.array([[kind == name for name in COLOURS] for kind in kinds], dtype=float)


def test_a_chart_says_when_it_leaves_out_stragglers():
    times = np.r_[np.arange(9) * 60.0, 30 * 86400]
    (chart,) = thread_charts(times, weights_of(*["comment"] * 10), None, UTC)
    assert chart.title.startswith("The first 9 of 10 posts: each bar is 2 min")


def test_a_chart_draws_each_kind_to_scale():
    ahead = Ahead(start=240, width=60, mean=np.ones(4), lower=np.zeros(4), upper=np.full(4, 2))
    weights = weights_of("deny", "comment", "comment", "repost")
    (chart,) = thread_charts(np.array([10.0, 20, 30, 40]), weights, ahead, UTC)
    assert (chart.now, chart.y_ticks[-1]) == (50, (100, "4"))
    bars = re.findall(r'fill="(#\w+)" d="M\d+ (\d+)V(\d+)', chart.svg)  # y runs down from the top
    assert bars == [
        (COLOURS["deny"], "1000", "750"),
        (COLOURS["comment"], "750", "250"),
        (COLOURS["repost"], "250", "0"),
    ]
    band, mean = (set(re.findall(r"\d+ (\d+)", path)) for path in re.findall(r' d="([^"]*)"', chart.svg)[-2:])
    assert (band, mean) == ({"500", "1000"}, {"750"})
