"""Printing, such that text from a file cannot steer the terminal."""

import json
from typing import Any

import click

from pointproc.apps.control_characters import CONTROL


def printable(text: str) -> str:
    """`text` with each control character spelled out, as in `\\x1b`."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def echo(text: object = "", *, err: bool = False) -> None:
    """Print a line without control sequences."""
    click.echo(printable(str(text)), err=err)


def echo_json(value: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, NaN and infinity null, and dates ISO 8601."""
    from pointproc.utils.json_values import json_values

    click.echo(json.dumps(json_values(value), indent=2))
