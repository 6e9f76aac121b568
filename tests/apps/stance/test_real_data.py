"""Known figures on the public data. The first were computed by an independent script."""

import pytest

from pointproc.apps.posts import read_posts
from pointproc.apps.reproduce import reproduce
from pointproc.apps.reproduce.stance_cells import by_class
from pointproc.apps.reproduce.stance_data import FILES, authors_posts, pheme_posts
from pointproc.apps.reproduce.stance_published import BY_CLASS_THREAD_OUT
from pointproc.apps.stance import Evaluation, StanceModel, evaluate, telling_features

RECOMPUTED = {
    "majority": [(0.615, 0.190), (0.669, 0.200), (0.674, 0.201), (0.634, 0.194)],
    "language-model": [(0.537, 0.431), (0.487, 0.338), (0.639, 0.435), (0.515, 0.417)],
    "naive-bayes": [(0.611, 0.400), (0.608, 0.307), (0.698, 0.405), (0.619, 0.397)],
    "hawkes-approx": [(0.680, 0.325), (0.686, 0.265), (0.728, 0.325), (0.686, 0.325)],
    "hawkes-grad": [(0.632, 0.417), (0.624, 0.328), (0.709, 0.407), (0.619, 0.386)],
}


@pytest.mark.parametrize("model", RECOMPUTED)
def test_table_7_1(data, model):
    for event, expected in zip(FILES, RECOMPUTED[model], strict=True):
        scores = evaluate(authors_posts(data, event), model)
        assert (scores.accuracy, scores.macro_f1) == pytest.approx(expected, abs=0.002)


def test_scores_by_class_line_up_with_table_7_2(data):
    scores = evaluate(authors_posts(data, "Ottawa"), "hawkes-approx")
    cells = list(by_class("", scores, BY_CLASS_THREAD_OUT["Ottawa"]["hawkes-approx"]))
    assert [cell.ours for cell in cells] == pytest.approx([cell.thesis for cell in cells], abs=0.03)


def test_figure_7_5(data):
    result = reproduce("figure-7.5", data)
    assert result["macro-F1: hawkes-grad", "0.1"].ours == pytest.approx(0.328, abs=0.002)
    assert result["macro-F1: hawkes-grad", "10"].ours != result["macro-F1: hawkes-grad", "0.1"].ours
    assert len(result.figure.axes) == 2


def test_a_cell_of_table_4_1(data):
    posts = pheme_posts(data)
    model = StanceModel("gp-target", clusters=data / "brown_clusters" / "50mpaths2.txt.gz")
    scores = Evaluation(posts, model, leave_out="event", classes=3, n_jobs=1).scores(first=50)
    assert scores.accuracy == pytest.approx(0.613, abs=0.03)


def test_ard_finds_the_cues_of_the_emnlp_paper(data):
    posts = read_posts([data / "pheme_scheme" / f"{event}.jsonl.gz" for event in ("sydneysiege", "ottawashooting")])
    table = telling_features(posts, clusters=data / "brown_clusters" / "50mpaths2.txt.gz", classes=3)
    assert {("deny", "not"), ("query", "?")} <= set(table.select("stance", "word").rows())


def test_the_default_beats_the_thesis_in_ottawa(data):
    assert evaluate(authors_posts(data, "Ottawa"), n_jobs=1).macro_f1 > 0.46
