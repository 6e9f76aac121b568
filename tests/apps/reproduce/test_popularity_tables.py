from functools import partial

import numpy as np
import pytest

from pointproc.apps.popularity.evaluation import COX_MODELS
from pointproc.apps.reproduce import popularity, popularity_figures, reproduce, simulated_streams, synthetic


@pytest.fixture
def few_threads(data, monkeypatch):
    """Only the five largest Ferguson threads, to be quick."""
    whole = partial(popularity.pheme_task, min_posts=49, n_groups=2)
    monkeypatch.setattr(popularity, "pheme_task", lambda data, *_, min_posts=None, **options: whole(data, **options))
    monkeypatch.setattr(popularity_figures, "pheme_task", whole)
    return data


def counts_of(data, **options):
    task = popularity.pheme_task(data, **options)
    return task.at_observed(task.counts), task.at_held_out(task.counts)


def test_table_5_1_scores_both_settings_and_no_model_runs_away(few_threads):
    table = reproduce("5.1", few_threads)
    for setting in ("extrapolation", "interpolation"):
        seen, held_out = counts_of(few_threads, setting=setting)
        column = f"{setting[:5]}. MSE"
        assert table["zero", column].ours == pytest.approx(np.mean(held_out**2))
        assert table["hpp", column].ours == pytest.approx(np.mean((held_out - seen.mean(axis=1, keepdims=True)) ** 2))
        assert max(table[model, column].ours for model in COX_MODELS[1:-1]) < 1.5 * table["zero", column].ours
    assert table["hpp", "extra. MSE"].thesis < table["hpp", "inter. MSE"].thesis


def test_in_table_6_5_text_by_time_beats_zero_on_the_largest_threads(few_threads):
    table = reproduce("6.5", few_threads)
    assert table["lgcp-text-time", "MSE"].ours < table["zero", "MSE"].ours
    assert table["lgcp-text-time", "LL"].ours > table["hpp", "LL"].ours


def test_table_5_2_counts_the_threads_that_have_an_armse(few_threads):
    table, (_, held_out) = reproduce("5.2", few_threads), counts_of(few_threads)
    assert table["hpp", "threads with an ARMSE"].ours == np.count_nonzero(held_out.sum(axis=1))
    assert 0 < table["lgcp-text", "ARMSE"].ours < 60


def test_the_majority_of_table_6_6_is_the_share_of_popular_threads(few_threads):
    table, (_, held_out) = reproduce("6.6", few_threads), counts_of(few_threads)
    assert table["majority", "accuracy"].ours == pytest.approx(np.mean(held_out.sum(axis=1) >= 2))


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
