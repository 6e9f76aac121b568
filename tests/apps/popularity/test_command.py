import json

import polars as pl
import pytest
from click.testing import CliRunner

from pointproc.apps.cli import main
from pointproc.apps.popularity import forecast
from tests.apps.popularity.simulated import threads


def run(*arguments):
    return CliRunner().invoke(main, ["popularity", *map(str, arguments)])


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for seed, path in enumerate(paths):
        threads(12, seed, hours=5, prefix=path.stem).select("thread_id", "post_id", "created_at", "text").write_csv(
            path
        )
    return paths


def test_forecast_writes_bins_and_a_ranking(files, tmp_path):
    out, ranking = tmp_path / "out.csv", tmp_path / "ranking.csv"
    spans = ["--observed", "1h", "--horizon", "1h", "--bin", "6min"]
    result = run("forecast", files[0], "--reference", *files[1:], *spans, "-o", out, "--ranking", ranking)
    bins, top = pl.read_csv(out), pl.read_csv(ranking)["thread_id"][0]
    assert bins.columns == ["thread_id", "bin_start", "mean", "lower", "upper"]
    assert len(bins) == 120
    assert f"| 1    | {top} " in result.stdout
    assert "As of 2020-01-01" in result.stderr


def test_forecast_from_a_moment_as_json(files):
    result = run("forecast", files[0], "--as-of", "2020-01-01 01:30", "--threshold", 3, "--json")
    found = json.loads(result.stdout)
    assert (found["as_of"], found["threshold"], len(found["threads"])) == ("2020-01-01T01:30:00+00:00", 3, 12)


@pytest.mark.parametrize(
    ("task", "model", "other", "score"),
    [
        ("extrapolation", "default", "hpp", "log_likelihood"),
        ("interpolation", "lgcp-pooled", "zero", "mse"),
        ("arrivals", "hpp", "gp-linear", "prmse"),
        ("popular", "time", "majority", "accuracy"),
    ],
)
def test_evaluate(files, task, model, other, score):
    arguments = ["evaluate", files[0], "--task", task, "--model", model, "--against", other, "--min-posts", 2]
    found = json.loads(run(*arguments, "--json").stdout)
    assert found["against"][other][score]["n_threads"] == found["threads"]
    assert f"{found[score]:.3f}" in run(*arguments).stdout


def test_an_error_is_one_sentence_and_writes_nothing(files, tmp_path):
    result = run("forecast", files[0], "--bin", "7min", "-o", tmp_path / "out.csv")
    assert result.exit_code == 1
    assert "Error: The horizon (1 h) is not a multiple of the bin (7 min)" in result.stderr
    assert not (tmp_path / "out.csv").exists()


def forecast_of(*arguments):
    result = run("forecast", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["threads"]


def test_only_the_text_models_need_text(files, tmp_path):
    expected = forecast_of(files[0], "--reference", files[1])
    for path in files:
        pl.read_csv(path).drop("text").write_csv(path)
    assert forecast_of(files[0], "--reference", files[1]) == expected
    assert forecast(pl.read_csv(files[0]), pl.read_csv(files[1])).threads.to_dicts() == expected
    assert run("evaluate", files[0], "--min-posts", 1, "--model", "hpp").exit_code == 0
    assert "no observed post has any" in run("evaluate", files[0], "--min-posts", 1, "--model", "lgcp-text").stderr


def test_column_names_hold_for_the_reference_files_that_have_them(files):
    expected = forecast_of(files[0], "--reference", *files[1:])
    for path in files[:2]:
        pl.read_csv(path).rename({"created_at": "sent"}).with_columns(created_at=pl.lit("2001-01-01")).write_csv(path)
    assert forecast_of(files[0], "--reference", *files[1:], "--time-column", "sent") == expected


def test_the_reference_may_come_before_the_posts(files):
    assert forecast_of("--reference", files[1], files[0]) == forecast_of(files[0], "--reference", files[1])


def test_a_bad_name_for_one_output_leaves_the_other_unwritten(files, tmp_path):
    result = run("forecast", files[0], "-o", tmp_path / "bins.csv", "--ranking", tmp_path / "ranking.doc")
    assert "cannot tell a format" in result.stderr
    assert not (tmp_path / "bins.csv").exists()
