"""`pointproc reproduce`: the thesis' tables and figures."""

from pathlib import Path

import click

from pointproc.apps import reproduce as experiments
from pointproc.apps.cli import common, outputs

LISTING = "\b\n" + "\n".join(f"{name:<11} {experiment.about}" for name, experiment in experiments.EXPERIMENTS.items())


@click.command(epilog=LISTING)
@click.argument("table")
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    envvar="POINTPROC_DATA",
    show_envvar=True,
    help="The folder of data sets.",
)
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    callback=outputs.figure_path,
    help=f"For a figure, the picture to write: {', '.join(outputs.FIGURES)}.",
)
@common.json_option
def reproduce(table: str, data: Path | None, output: Path | None, as_json: bool) -> None:
    """Recompute a table or figure of the thesis, and print ours beside the published one."""
    if output and not experiments.look_up(table).startswith("figure"):
        raise click.UsageError(f"{table} is a table, with no picture to write. Leave out -o, and redirect the output.")
    result = experiments.reproduce(table, data)
    if as_json:
        common.echo_json(result.to_dict())
    else:
        common.echo(result)
    if result.figure is None:
        return
    if output:
        outputs.save_figure(result.figure, output)
    else:
        common.echo("Add -o figure.png to write the picture.", err=True)
