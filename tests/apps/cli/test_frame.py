"""What all commands share."""

import json
import subprocess
import sys
import warnings
from datetime import UTC, datetime, timedelta

import click
import numpy as np
import pytest
from click.testing import CliRunner

from pointproc.apps.cli import COMMANDS, common, main
from pointproc.apps.durations import format_duration, parse_duration
from pointproc.apps.notes import note
from pointproc.utils.errors import InputError, MissingExtraError


def run_body(monkeypatch, body, *arguments):
    monkeypatch.setattr(main, "get_command", lambda ctx, name: click.command(name)(body))
    return CliRunner().invoke(main, ["anything", *arguments])


def test_help_loads_no_command_and_no_numpy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pointproc.apps.cli", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint({"numpy", "polars", *(f"pointproc.apps.cli.{name}" for name in COMMANDS)})
    assert all(name in result.stdout for name in COMMANDS)


@pytest.mark.parametrize(
    ("error", "code", "printed"),
    [
        (InputError("bad \x1b[2J\u202e text"), 1, "Error: bad \\x1b[2J\\u202e text\n"),
        (FileNotFoundError(2, "No such file", "a.csv"), 1, "Error: a.csv: No such file\n"),
        (MemoryError(), 1, "Error: out of memory.\n"),
        (MissingExtraError("This needs dask"), 1, "Error: This needs dask\n"),
        (KeyboardInterrupt(), 130, "\nInterrupted.\n"),
    ],
)
def test_errors_are_one_plain_line(monkeypatch, error, code, printed):
    def body():
        raise error

    result = run_body(monkeypatch, body)
    assert (result.exit_code, result.stderr) == (code, printed)


@pytest.mark.parametrize("kind", [ValueError, TypeError, KeyError, ImportError, np.linalg.LinAlgError])
def test_our_bugs_are_not_reported_as_the_users(monkeypatch, kind):
    def body():
        raise kind("shapes differ")

    plain, debugged = run_body(monkeypatch, body), run_body(monkeypatch, body, "--debug")
    assert (plain.exit_code, debugged.exit_code) == (70, 70)
    assert "This is a bug in pointproc" in plain.stderr
    assert "in body" not in plain.stderr
    assert "in body" in debugged.stderr


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        ('Give window="each" or window=(start, end).', "--window each, --start and --end"),
        ('Try hours=("09:30", "16:00"), or hours="all".', "--hours 09:30-16:00, --hours all"),
        (
            "Give mark_law=, resolution=0, or baseline=Piecewise(10).",
            "--mark-law, --resolution 0, --baseline piecewise:10",
        ),
        ("marks='exp' needs Events(..., marks=) or events.after_first().", "--marks exp, --mark, --first-as-history"),
        ("This command has no flag for task=.", None),
        ("--bounds: expected a value such as decay=0.1:10", None),
    ],
)
def test_flags_are_added_to_a_message_that_names_python_options(monkeypatch, tmp_path, message, flags):
    def refuse(*_):
        note(message)
        raise InputError(message)

    monkeypatch.setattr("pointproc.apps.cli.models.events_in", refuse)
    (tmp_path / "e.csv").touch()
    said = f"{message}\nOn the command line: {flags}\n" if flags else f"{message}\n"
    assert CliRunner().invoke(main, ["fit", str(tmp_path / "e.csv")]).stderr == f"note: {said}Error: {said}"


def test_warnings_go_to_stderr_and_json_is_strict(monkeypatch):
    def body():
        warnings.warn("careful\x07", stacklevel=1)
        common.echo_json({"x": np.array([1.5, np.nan]), "n": np.int64(2), "t": datetime(2015, 3, 4, tzinfo=UTC)})

    result = run_body(monkeypatch, body)
    assert result.stderr == "warning: careful\\x07\n"
    assert json.loads(result.stdout) == {"x": [1.5, None], "n": 2, "t": "2015-03-04T00:00:00+00:00"}


def test_an_option_takes_many_values():
    @click.command(cls=common.ManyValues)
    @click.argument("first")
    @click.option("--reference", multiple=True)
    @click.option("-o")
    def command(**given):
        return given

    given = command(["p", "--reference", "a", "b", "-o", "c"], standalone_mode=False)
    assert given == {"first": "p", "reference": ("a", "b"), "o": "c"}


@pytest.mark.parametrize(
    ("text", "seconds", "shown"),
    [
        ("6min", 360, "6 min"),
        ("1.5H", 5400, "1 h 30 min"),
        ("1h 30m", 5400, "1 h 30 min"),
        ("2 days", 172800, "2 d"),
        ("250ms", 0.25, "0.25 s"),
    ],
)
def test_durations(text, seconds, shown):
    assert parse_duration(text) == timedelta(seconds=seconds)
    assert format_duration(parse_duration(text)) == shown


@pytest.mark.parametrize("text", ["", "6", "-1h", "0s", "1 fortnight", "1h and", "9" * 400 + "d"])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="expected a length of time"):
        parse_duration(text)
