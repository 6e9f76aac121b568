"""The next event, as `pointproc forecast --next` shows it."""

import math
from typing import TYPE_CHECKING, Any

from pointproc.apps.cli.outputs import time_column

if TYPE_CHECKING:
    from pointproc.base.next_event import NextEvent

MOST_TYPES = 5  # that the sentence lists
SURE = 0.9995  # a chance that would be shown as 100.0%


def as_values(coming: "NextEvent", level: float) -> dict[str, Any]:
    """A time that is infinite is None."""
    times = dict(zip(("mean", "lower", "upper"), (coming.mean, *coming.interval(level)), strict=True))
    shown = {name: time_column([at], coming.clock)[0] if math.isfinite(at) else None for name, at in times.items()}
    return shown | {"probability": coming.probability, "type_probabilities": coming.type_probabilities}


def as_text(coming: "NextEvent", level: float) -> str:
    if not coming.probability:
        return "No further event can come."
    earliest, latest = coming.interval(level)

    def show(time: float) -> str:
        return coming.clock.show_roughly(time, latest - coming.start)

    words = "Next event" if coming.probability > SURE else f"Next event, if one comes ({coming.probability:.1%})"
    mean = f"expected at {show(coming.mean)}; " if math.isfinite(coming.mean) else ""
    lines = [f"{words}: {mean}{100 * level:g}% interval {show(earliest)} to {show(latest)}"]
    if len(coming.type_labels) > 1:
        likeliest = (-coming.type_probabilities).argsort(kind="stable")[:MOST_TYPES]
        chances = [f"{coming.type_labels[code]} {coming.type_probabilities[code]:.1%}" for code in likeliest]
        lines.append(f"Its type: {', '.join(chances)}")
    return "\n".join(lines)
