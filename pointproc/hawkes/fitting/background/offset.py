"""A known factor on the background, which a search for the rest of it takes as given."""

from typing import NamedTuple

import numpy as np

from pointproc.events.gaps import Spans
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Baseline, Rows, Windows
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.utils.checks import Floats


class Offset(NamedTuple):
    """The watched time in `spans`, within each of which the factor is one of the `levels`."""

    spans: Spans
    levels: Floats

    @staticmethod
    def of(baseline: Baseline, outline: Outline) -> "Offset":
        """That of the baseline's covariates, if it has any."""
        watched = outline.watched
        if not isinstance(baseline, Covariates):
            return Offset(watched, np.ones(len(watched.owners)))
        windows = Windows(watched.starts, watched.ends, baseline.anchors(outline)[watched.owners])
        spans, rows = baseline.cells(windows)[0]
        return Offset(spans._replace(owners=watched.owners[spans.owners]), baseline.factors[rows, 0])

    def at(self, rows: Rows) -> Floats:
        return self.levels[self.spans.holding(rows.sequences, rows.times)]
