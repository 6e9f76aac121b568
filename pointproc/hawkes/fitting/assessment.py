"""What is worked out about a fit only when someone asks: its standard errors and its residual test."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting import uncertainty
from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.fitting.result import Fit, Result
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.process import Figures, Process
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

# Up to these sizes, a summary or a saved model includes standard errors unasked.
UNASKED_WEIGHTS = 50_000
UNASKED_COUPLED = 1000  # parameters that a level for each sequence ties into one block


@saved_as(
    "Record",
    description="described",
    window="window",
    residual_test="residual_test",
    standard_errors="standard_errors",
)
@dataclass(frozen=True, eq=False)
class Record:
    """What a summary shows of the training data, and a model file keeps in their place."""

    description: str
    window: list[float]  # the earliest start and the latest end
    residual_test: dict[str, Any] | None
    standard_errors: Figures | None


@dataclass(frozen=True, eq=False)
class Assessment:
    """A fit together with its data, or with a `recorded` account of them, or both."""

    process: Process
    result: Result
    rules: Rules | None = None
    data: Data | None = None
    recorded: Record | None = None

    @classmethod
    def of(cls, fit: Fit, data: Data) -> "Assessment":
        return cls(fit.process, fit.result, fit.rules, data)

    @property
    def events(self) -> Events | None:
        """The training events, if they are still at hand."""
        return None if self.data is None else self.data.events

    @cached_property
    def standard_errors(self) -> Figures:
        if self.recorded is not None and self.recorded.standard_errors is not None:
            return self.recorded.standard_errors
        if self.result.shrinkage is not None:
            return self.result.shrinkage.standard_errors(self.process)
        if self.data is None or self.rules is None:
            raise InputError("This model was saved without standard errors: call standard_errors() before save.")
        return uncertainty.standard_errors(self.process, self.data, self.rules, list(self.result.learned))

    @cached_property
    def residual_test(self) -> tuple[dict[str, Any], int]:
        """The outcome, and the number of events that the test looked at."""
        assert self.data is not None
        return self.data.residual_test(self.process)

    def record(self) -> Record:
        """With standard errors if they are cheap, or have been asked for."""
        was_asked = "standard_errors" in vars(self)  # where `cached_property` keeps them
        if self.recorded is not None:
            return replace(self.recorded, standard_errors=self.standard_errors) if was_asked else self.recorded
        assert self.data is not None
        outline = self.data.outline
        if self.result.approximate:
            return Record(outline.describe(), list(outline.window), None, None)
        errors = self.standard_errors if was_asked or self._has_cheap_errors() else None
        return Record(outline.describe(), list(outline.window), self.residual_test[0], errors)

    def _has_cheap_errors(self) -> bool:
        size, shape = self.process.layout.size, self.process.shape
        n_levels = sum(np.size(shape.values[n]) for n in self.result.learned if shape.parameters[n].per_sequence)
        return size <= UNASKED_WEIGHTS and (not n_levels or size + n_levels <= UNASKED_COUPLED)

    def detached(self) -> "Assessment":
        """With all that a summary shows worked out now, and without the data unless standard errors still need them."""
        record = self.record()
        return replace(self, recorded=record, data=self.data if record.standard_errors is None else None)
