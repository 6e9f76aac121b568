from functools import partial

import numpy as np
import pytest

from pointproc.apps.reproduce import popularity, popularity_figures, reproduce, simulated_streams, synthetic


@pytest.fixture
def few_threads(data, monkeypatch):
    """Only the five largest Ferguson threads, to be quick."""
    whole = partial(popularity.pheme_task, min_posts=49, n_groups=2)
    monkeypatch.setattr(popularity, "pheme_task", lambda data, *_, min_posts=None, **options: whole(data, **options))
    monkeypatch.setattr(popularity_figures, "pheme_task", whole)
    return data


@pytest.mark.parametrize(
    ("name", "row", "column", "thesis"),
    [
        ("5.1", "lgcp-text", "inter. MSE", 3.66),
        ("5.2", "lgcp-text", "PRMSE", 154.05),
        ("6.5", "lgcp-text-time", "LL", -14.2),
        ("6.6", "text-time", "accuracy", 0.748),
    ],
)
def test_tables_set_ours_beside_the_thesis(few_threads, name, row, column, thesis):
    cell = reproduce(name, few_threads)[row, column]
    assert cell.thesis == thesis
    assert np.isfinite(cell.ours)


def test_the_figure_of_arrivals_marks_every_post(few_threads):
    result = reproduce("figure-5.5", few_threads)
    marks = next(line for line in result.figure.axes[0].lines if line.get_label() == "actual times")
    assert len(marks.get_xdata()) == result.cells[0].ours > 0


def test_text_by_time_alone_follows_a_drift_in_language():
    result = synthetic.table_6_4(n_runs=3)
    assert result["text-time", "MSE"].ours < 0.8 * result["text+time", "MSE"].ours


def test_toy_classes_have_the_same_margins():
    streams, labels = simulated_streams.trading_words(np.random.default_rng(0))
    posts, first = labels.repeat(10), streams.words.toarray()[:, 0]
    assert first[posts == 0].mean() == pytest.approx(first[posts == 1].mean(), abs=0.1)
    slopes = [np.polyfit(streams.times[posts == label], first[posts == label], 1)[0] for label in (0, 1)]
    assert slopes == pytest.approx([10, -10], abs=0.6)
