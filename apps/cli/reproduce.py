"""`pointproc reproduce`: the thesis' tables and figures."""

from __future__ import annotations

import json
from pathlib import Path

import click
from pointproc.apps import reproduce as experiments

LISTING = "\b\n" + "\n".join(f"{name:<11} {experiment.about}" for name, experiment in experiments.EXPERIMENTS.items())


@click.command(epilog=LISTING)
@click.argument("table")
@click.option(
    "--data", type=click.Path(path_type=Path), envvar="POINTPROC_DATA", show_envvar=True, help="Folder of data sets."
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Picture to write, for a figure.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def reproduce(table: str, data: Path | None, output: Path | None, as_json: bool) -> None:
    """Compute a table or figure of the thesis, and print ours beside the published one."""
    result = experiments.reproduce(table, data)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
    if result.figure is None:
        if output:
            raise ValueError(f"{table} is a table and has no picture to write to {output}. Leave out -o.")
    elif output:
        result.figure.savefig(output)
    else:
        click.echo("Add -o figure.png to write the picture.", err=True)
