"""From an export or a download to a table and a report."""

import json

import pytest
from click.testing import CliRunner

from pointproc.apps.cli import main
from pointproc.apps.stance import StanceModel
from tests.apps.posts.samples import FIELDS, as_csv, changed, records, saved


def run(*args):
    return CliRunner().invoke(main, [str(arg) for arg in args])


def test_convert_with_options(tmp_path):
    rows = changed("created_at", lambda t: f"{t[8:10]}/{t[5:7]}/{t[:4]} {t[11:19]}")
    raw = saved(tmp_path, "bridge.csv", as_csv(rows, [*FIELDS[:4], "Words", "stance"], delimiter=";"))
    result = run("convert", raw, "-o", tmp_path / "p.jsonl", "--text-column", "words", "--date-order", "DMY")
    assert "5 posts in 2 threads, 4 with a stance" in result.stdout
    written = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text(encoding="utf-8").splitlines()]
    assert written == [record | {"event": "bridge"} for record in records()]


def test_convert_keeps_further_columns(tmp_path):
    raw = saved(tmp_path, "p.jsonl", [record | {"Claim": "bridge"} for record in records()])
    assert run("convert", raw, "--keep-column", "claim", "-o", tmp_path / "p.json").exit_code == 0
    assert {record["claim"] for record in json.loads((tmp_path / "p.json").read_bytes())} == {"bridge"}


def test_convert_keeps_the_split(data, tmp_path):
    result = run("convert", data / "raw_layout_samples/rumoureval2019", "-o", tmp_path / "p.csv")
    assert "Split: dev 23, test 272, train 9" in result.stdout


@pytest.mark.parametrize("command", ["convert", "report"])
def test_an_input_is_never_overwritten(tmp_path, command):
    path = saved(tmp_path, "in/p.csv", as_csv())
    (tmp_path / "link.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    for args in (
        [path, "-o", tmp_path / "in/../in/p.csv"],
        ["-o", tmp_path / "link.csv", path],
        [path, "-o", tmp_path / "hard.csv"],
        [path.parent, "-o", path],
    ):
        result = run(command, *args)
        assert (result.exit_code, "an input" in result.stderr) == (2, True)
    assert path.read_text(encoding="utf-8") == as_csv()


def test_bad_input_leaves_no_file_and_no_control_sequence(tmp_path):
    path = saved(tmp_path, "p.csv", as_csv(changed("stance", lambda _: "\x1b]0;owned\x07")))
    result = run("report", path, "-o", tmp_path / "r.html")
    assert result.exit_code == 1
    assert "line 2, field 'stance'" in result.stderr
    assert result.stderr.strip().isprintable()
    assert list(tmp_path.iterdir()) == [path]


def test_report_on_ferguson_with_a_saved_model(data, tmp_path):
    StanceModel.shipped().save(tmp_path / "model.npz")
    options = [
        "--as-of",
        "2014-08-15 10:00",
        "--time-zone",
        "America/Chicago",
        "--stance-model",
        tmp_path / "model.npz",
    ]
    result = run("report", data / "pheme_rnr/ferguson.jsonl.gz", *options, "-o", tmp_path / "r.html")
    assert "As of 2014-08-15 15:00:00 UTC" in result.stderr
    assert "138 rumours, 1,906 posts" in result.stdout
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "15 Aug 2014, 10:00 America/Chicago" in page
    assert "was trained on" in page
