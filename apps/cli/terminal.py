"""Printing, such that text from a file cannot steer the terminal."""

import json
import math
from typing import Any

import click

from pointproc.apps.controls import CONTROL


def printable(text: str) -> str:
    """`text` with each control character spelled out, as in `\\x1b`."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def echo(text: object = "", *, err: bool = False) -> None:
    """Print a line without control sequences."""
    click.echo(printable(str(text)), err=err)


def echo_json(value: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, NaN and infinity null, and dates ISO 8601."""
    click.echo(json.dumps(_plain(value), indent=2))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if hasattr(value, "isoformat") else value
