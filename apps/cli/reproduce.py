"""`pointproc reproduce`: the thesis' tables and figures."""

from pathlib import Path

import click

from pointproc.apps import reproduce as experiments
from pointproc.apps.cli import common

LISTING = "\b\n" + "\n".join(f"{name:<11} {experiment.about}" for name, experiment in experiments.EXPERIMENTS.items())
PICTURES = (".png", ".svg", ".pdf")


@click.command(epilog=LISTING)
@click.argument("table")
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    envvar="POINTPROC_DATA",
    show_envvar=True,
    help="The folder of data sets.",
)
@common.output_option(f"For a figure, the picture to write: {', '.join(PICTURES)}.", required=False)
@common.json_option
def reproduce(table: str, data: Path | None, output: Path | None, as_json: bool) -> None:
    """Recompute a table or figure of the thesis, and print ours beside the published one."""
    from pointproc.files import whole_file

    if output and not experiments.look_up(table).startswith("figure"):
        raise click.UsageError(f"{table} is a table, with no picture to write. Leave out -o, and redirect the output.")
    if output and output.suffix.lower() not in PICTURES:
        raise click.UsageError(f"the picture's name must end in one of {', '.join(PICTURES)}, but is {output}.")
    result = experiments.reproduce(table, data)
    if as_json:
        common.echo_json(result.to_dict())
    else:
        common.echo(result)
    if result.figure is None:
        return
    if output:
        with whole_file(output) as file:
            result.figure.savefig(file, format=output.suffix[1:])
    else:
        common.echo("Add -o figure.png to write the picture.", err=True)
