"""What a Poisson or Cox process remembers of the data that it was fitted to."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.base.residuals import Residuals
from pointproc.base.verdict import sentences
from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.events.gaps import NO_GAPS, Gaps
from pointproc.events.labels import Labels, objects
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import State


@dataclass(frozen=True)
class Training:
    """The bins, the labels and the clock, and what a summary says of the data."""

    edges: Floats
    type_labels: Labels
    clock: Clock
    described: dict[str, Any]  # JSON values: "data", "resolution", "residual_test", and maybe "events" and "window"
    gaps: Gaps = NO_GAPS
    spreads: bool = False  # whether rounded times are spread within their ticks, as they are for equal bins
    residuals: Residuals | None = None  # of a fresh fit, which are tested only when someone asks

    @classmethod
    def of_events(cls, events: Events, edges: Floats, gaps: Gaps, spreads: bool) -> Self:
        """Of a fit to events, before their residuals are known."""
        described = {
            "data": events.describe(),
            "events": len(events),
            "window": [float(events.starts.min()), float(events.ends.max())],
            "resolution": events.resolution if spreads else 0.0,
            "residual_test": None,
        }
        return cls(edges, events.type_labels, events.clock, described, gaps, spreads)

    @classmethod
    def without_events(cls, edges: Floats, n_types: int, clock: Clock, spreads: bool, **described: object) -> Self:
        """Of a model whose rates or counts were given."""
        described |= {"resolution": 0.0, "residual_test": None}
        return cls(edges, np.arange(n_types), clock, described, spreads=spreads)

    def tested(self, residuals: Residuals) -> Self:
        """With the residuals of the training events."""
        return replace(self, residuals=residuals) if len(residuals) else self

    def _with_verdict(self) -> dict[str, Any]:
        return (
            self.described if self.residuals is None else self.described | {"residual_test": self.residuals.to_dict()}
        )

    def notes(self) -> list[str]:
        """Remarks on how the data were read."""
        tick, unit = self.described["resolution"], self.clock.unit or "units"
        return [f"Times are rounded to {tick:.4g} {unit}; events were spread within their ticks."] if tick else []

    def summary(self, title: str, lines: list[str]) -> str:
        """A model's own lines, between the data and the verdict."""
        text = [title, self.described["data"], *self.notes(), *lines]
        if test := self._with_verdict()["residual_test"]:
            text.append(sentences(test))
        return "\n".join(text)

    def to_dict(self) -> dict[str, Any]:
        """The part of a model's `to_dict` that is about the data."""
        return {
            **deepcopy(self._with_verdict()),
            "types": [json_label(label) for label in self.type_labels.tolist()],
            "unit": self.clock.unit,
            "origin": None if self.clock.origin is None else self.clock.show(0),
            "edges": self.edges.tolist(),
        }

    def state(self) -> dict[str, State]:
        """For a model file."""
        return {
            "edges": self.edges,
            "types": self.type_labels,
            "clock": {"origin": self.clock.origin, "unit": self.clock.unit, "zone": self.clock.zone},
            "gaps": {"owners": objects(self.gaps.owners), "spans": self.gaps.spans},
            "data": self._with_verdict(),
            "spreads": self.spreads,
        }

    @classmethod
    def from_state(cls, state: dict[str, State]) -> Self:
        """The inverse of `state`."""
        edges = checks.increasing("edges", state["edges"])
        clock = Clock(state["clock"]["origin"], state["clock"]["unit"], state["clock"]["zone"])
        gaps = Gaps(list(state["gaps"]["owners"]), state["gaps"]["spans"])
        return cls(edges, state["types"], clock, state["data"], gaps, state["spreads"])


def json_label(label: Hashable) -> str | int | float:
    """A label as a JSON value."""
    return label if isinstance(label, str | int | float) else str(label)


def rate_unit(clock: Clock) -> str:
    """The unit of a rate, in words."""
    return f"events per {clock.unit.removesuffix('s') if clock.unit else 'unit of time'}"
