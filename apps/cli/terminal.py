"""Printing, such that text from a file cannot steer the terminal."""

import json
from typing import Any

import click

from pointproc.utils.control_characters import printable

STDOUT_TAKEN = "pointproc.stdout_taken"  # the key in click's `Context.meta` that says a file goes to /dev/stdout


def echo(text: object = "", *, err: bool = False) -> None:
    """Print a line without control sequences."""
    context = click.get_current_context(silent=True)
    click.echo(printable(str(text)), err=err or (context is not None and STDOUT_TAKEN in context.meta))


def echo_json(value: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, NaN and infinity null, and dates ISO 8601."""
    from pointproc.utils.json_values import json_values

    click.echo(json.dumps(json_values(value), indent=2))
