"""What is observed of a thread, and which bins are predicted."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.durations import format_duration, parse_duration
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

Duration = str | timedelta
Mask = NDArray[np.bool_]

MAX_BINS = 10_000
MAX_CELLS = 50_000_000  # threads x bins


@saved_as("popularity.Spans", observed="observed", horizon="horizon", n_bins="n_bins")
@dataclass(frozen=True)
class Spans:
    """The observed span, the horizon and its number of bins. Spans are in seconds.

    `observed` counts from a thread's first post. None means all that is known of each thread, whatever its age.
    """

    observed: float | None
    horizon: float
    n_bins: int

    @classmethod
    def parse(cls, observed: Duration | None, horizon: Duration | None, bin: Duration | None) -> Spans:
        """Check the user's choice. The default horizon is an hour, and the default bin a tenth of the horizon."""
        ahead = parse_duration("1h" if horizon is None else horizon)
        n_bins = 10
        if bin is not None:
            width = parse_duration(bin)
            n_bins, rest = divmod(ahead, width)
            if rest:
                raise InputError(
                    f"The horizon ({format_duration(ahead)}) is not a multiple of the bin ({format_duration(width)}). "
                    "Choose a bin that divides it."
                )
            refuse_above(n_bins, MAX_BINS, "bins in the horizon", "Widen the bin.")
        return cls(
            None if observed is None else parse_duration(observed).total_seconds(), ahead.total_seconds(), n_bins
        )

    @property
    def bin(self) -> float:
        """The width of a bin."""
        return self.horizon / self.n_bins

    @property
    def end(self) -> float:
        """For how long a thread must have been watched to show a whole horizon."""
        return (self.observed or 0.0) + self.horizon

    @property
    def leads(self) -> Floats:
        """The edges of the bins, from the start of the horizon."""
        return np.arange(self.n_bins + 1) * self.horizon / self.n_bins


def spell(seconds: float) -> str:
    """A number of seconds for a reader: "1 h 30 min"."""
    return format_duration(timedelta(seconds=float(seconds)))
