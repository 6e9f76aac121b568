"""`python -m benches run` and `python -m benches compare`."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import click

from benches import results
from benches.results import Case

ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "RAYON")


def measure(selection: list[str], verbose: bool) -> tuple[list[Case], bool]:
    """Run the cases that these options of pytest select, and print their tables. Also tells if all checks passed."""
    threads = {f"{name}_NUM_THREADS": "1" for name in ONE_THREAD} | {"POLARS_MAX_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        options = ["-q", "--numprocesses=0", f"--benchmark-json={report}", "--benchmark-quiet", *selection]
        # Commands are timed with Python's byte code cached, as it is after an install.
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder) / "bytecode")}
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "benches", "--tb=short", "--disable-warnings", *options],
            cwd=Path(__file__).parent.parent,
            env=os.environ | threads | cached | {"MPLBACKEND": "Agg"},
            stdout=sys.stderr,
        )
        text = report.read_text() if report.exists() else ""
    cases = [Case.of(record) for record in json.loads(text)["benchmarks"]] if text else []
    if verbose and cases:
        click.echo(results.every_case(cases) + "\n")
    click.echo(results.tables(cases))
    return cases, done.returncode == 0


@click.group()
def main() -> None:
    """Time pointproc beside its peers. The tables go to standard output, and pytest's report to standard error."""


@main.command()
@click.option("--small", is_flag=True, help="Shrink every input. The targets are set for the full sizes.")
@click.option("-k", "expression", default="", help="Only the cases that match, as for pytest.")
@click.option("--seed", default=0, show_default=True, help="From which the inputs of `-k speed` are drawn.")
@click.option("--draws", type=click.IntRange(1), default=4, show_default=True, help="Its inputs for each job.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the run, for `compare`.")
@click.option("-v", "--verbose", is_flag=True, help="Also list every library's time in every job.")
def run(small: bool, expression: str, seed: int, draws: int, save: Path | None, verbose: bool) -> None:
    """Print the ratio table. Fails if an answer is wrong, and not if a target is missed."""
    selection = ["-k", expression, f"--seed={seed}", f"--draws={draws}", *["--small"] * small]
    cases, passed = measure(selection, verbose)
    if save is not None and cases:
        save.parent.mkdir(parents=True, exist_ok=True)
        save.write_text(json.dumps({"selection": selection, "cases": list(map(asdict, cases))}, indent=1))
    sys.exit(not passed)


@main.command()
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--tolerance", type=click.FloatRange(0), default=0.3, show_default=True, help="The slowdown allowed.")
def compare(path: Path, tolerance: float) -> None:
    """Repeat a run that was saved on this machine, and fail if any job of pointproc's has become slower."""
    try:
        saved = json.loads(path.read_text())
        before, selection = [Case(**case) for case in saved["cases"]], saved["selection"]
    except (ValueError, KeyError, TypeError) as error:
        raise click.ClickException(f"Expected a file from `run --save`, but {path} is not one.") from error
    cases, passed = measure(selection, False)
    found = results.regressions(before, cases, tolerance)
    click.echo("\n".join(["", "Regressions:", *found]) if found else f"\nNo job is over {tolerance:.0%} slower.")
    sys.exit(bool(found) or not passed)


main(prog_name="python -m benches")
