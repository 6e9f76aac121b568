import json

import polars as pl
import pytest
from click.testing import CliRunner

from pointproc.apps.cli import main
from tests.apps.stance.simulated import SOURCE, THAI, simulate, thread


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(6).write_csv("posts.csv")


def run(line, code=0):
    result = CliRunner().invoke(main, ["stance", *line.split()])
    assert result.exit_code == code, result.output
    return result


def test_train_then_label():
    assert "macro-F1" in run("train posts.csv -o model").stdout
    assert "trained on, where it looks better than it is: 6" in run("label posts.csv model -o out.csv").stderr
    out = pl.read_csv("out.csv")
    assert out.columns == ["post_id", "stance", "support", "deny", "query", "comment", "language", "reason"]
    assert out["stance"].equals(simulate(6)["stance"])


def test_label_with_the_shipped_model_and_own_labels(tmp_path):
    (tmp_path / "labels.csv").write_text("Post_ID;Stance\nt0.1;Deny\n")
    simulate(6).rename({"text": "said"}).write_csv("other.csv")
    run("label other.csv --text-column said --labels labels.csv --goal accuracy -o out.csv")
    assert pl.read_csv("out.csv").row(2)[:6] == ("t0.1", "deny", 0, 1, 0, 0)


def test_the_output_of_label_is_taken_back_as_labels_with_its_corrections():
    posts = thread(SOURCE, "Not true, it is a hoax", None, THAI, "Ei pidä paikkaansa, tämä uutinen on täyttä valhetta")
    posts.write_csv("mixed.csv")
    notes = run("label mixed.csv words -o first.csv").stderr
    assert "cannot read, which get no stance: 1 Thai" in notes
    assert "unmeasured: 1 Finnish" in notes
    first = pl.read_csv("first.csv")
    assert first["reason"].to_list() == [None, None, "deleted", "language", None]
    first.with_columns(first["stance"].scatter(1, "query")).write_csv("corrected.csv")
    run("label mixed.csv --labels corrected.csv -o second.csv")
    assert pl.read_csv("second.csv")["stance"].to_list() == ["support", "query", None, None, "deny"]


def test_training_with_noisy_posts():
    simulate(2, prefix="n").write_csv("noisy.csv")
    assert "on 104 posts" in run("train posts.csv --noisy noisy.csv -o model").stdout


def test_evaluate():
    scores = json.loads(run("evaluate posts.csv --model naive-bayes --json").stdout)
    assert min(scores["accuracy"], scores["macro_f1"], scores["replies"]["recall"]["deny"]) > 0.8
    part = "evaluate posts.csv --model hawkes-grad --leave-out event --first 5 --test-from 20 --searches 0"
    assert "All posts: 18 in 3 threads" in run(part).stdout
    assert json.loads(run("evaluate posts.csv --json --trained words").stdout)["n_posts"] == 78


def test_explain():
    assert any(line.split()[::2] == ["query", "?"] for line in run("explain posts.csv --top 2").stdout.splitlines())


def test_errors_name_their_cause(tmp_path):
    (tmp_path / "labels.csv").write_text("post_id,stance\nt0,deny\nt0.1,maybe\n")
    assert "labels.csv, line 3" in run("label posts.csv --labels labels.csv -o out.csv", code=1).stderr
    assert "not a pointproc model" in run("label posts.csv labels.csv -o out.csv", code=1).stderr
    assert "an input" in run("label posts.csv -o posts.csv", code=2).stderr
    assert "an input" in run("label posts.csv labels.csv -o labels.csv", code=2).stderr
    assert "does not exist" in run("label posts.csv encoder -o out.csv", code=2).stderr
    assert "--trained" in run("evaluate posts.csv --model svm --trained labels.csv", code=2).stderr
    assert not (tmp_path / "out.csv").exists()
