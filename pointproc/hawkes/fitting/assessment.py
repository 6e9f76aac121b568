"""What is worked out about a fit only when someone asks: its posterior, standard errors and residual test."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.events import Events
from pointproc.hawkes.fitting import uncertainty
from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.fitting.posterior import posterior_of
from pointproc.hawkes.fitting.result import Fit, Result, Rival
from pointproc.hawkes.fitting.rounded.groups import Groups
from pointproc.hawkes.fitting.rounded.scatter import Scatter
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model import intervals
from pointproc.hawkes.model.curves import is_one_exponential
from pointproc.hawkes.model.posterior import Posterior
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
    rivals: tuple[Rival, ...] = ()
    scatter: Scatter | Groups | None = None  # what rounded or simultaneous times add to the uncertainty
    drawn: Posterior | None = None  # where there are no data from which to draw it

    @classmethod
    def of(cls, fit: Fit, data: Data, scatter: Scatter | Groups | None = None) -> "Assessment":
        return cls(fit.process, fit.result, fit.rules, data, rivals=fit.rivals, scatter=scatter)

    @property
    def events(self) -> Events | None:
        """The training events, if they are still at hand."""
        return None if self.data is None else self.data.events

    @cached_property
    def standard_errors(self) -> Figures:
        if self.recorded is not None and self.recorded.standard_errors is not None:
            return self.recorded.standard_errors
        at_optimum = self.process if self.scatter is None else self.scatter.anchor.process
        if self.result.shrinkage is not None:
            errors = self.result.shrinkage.standard_errors(at_optimum)
        elif self.data is None or self.rules is None:
            raise InputError("This model was saved without standard errors: call standard_errors() before save.")
        else:
            errors = uncertainty.standard_errors(at_optimum, self.data, self.rules, list(self.result.learned))
        if self.scatter is not None:
            errors = self.scatter.widened_errors(errors)
        if not self.process.has_chosen_kernel or is_one_exponential(self.process.shape.kernel):
            return errors
        # These two then sum up a richer kernel, and are none of its parameters.
        overall = {name: intervals.drawn(self.posterior, name).spread() for name in ("influence", "decay")}
        return Figures(errors.by_name | overall)

    @property
    def has_posterior(self) -> bool:
        return not self.result.approximate and (self.drawn is not None or self.data is not None)

    @cached_property
    def posterior(self) -> Posterior:
        if self.drawn is not None:
            return self.drawn
        if self.data is None or self.rules is None:
            raise InputError(
                "This model's file is of format version 1, which holds no posterior and not the events that one needs. "
                "Fit the model again, or use its standard_errors()."
            )
        if self.scatter is not None:
            return self.scatter.widened(posterior_of(self.process, [(self.scatter.anchor, self.data)]))
        return posterior_of(self.process, [(Fit(self.process, self.result, self.rules, self.rivals), self.data)])

    @cached_property
    def residual_test(self) -> tuple[dict[str, Any], int]:
        """The outcome, and the number of events that the test looked at."""
        assert self.data is not None
        return self.data.residual_test(self.process, self.origin(None))

    def origin(self, tested: Events | None) -> Origin:
        """How the process came about, for a test on these events; None stands for the training events."""
        result = self.result
        is_same = tested is None or (len(tested) == result.n_events and self._has_training_window(tested))
        has_compared_kernels = len({row["kernel"] for row in result.comparison if "held_out" in row}) > 1  # version 1
        chose_kernel = self.process.has_chosen_kernel or has_compared_kernels
        return Origin(result.n_events, result.n_parameters, is_same, chose_kernel, result.has_chosen_background)

    def _has_training_window(self, events: Events) -> bool:
        """Within a thousandth, since rounded times widen a window by a tick."""
        start, end = self.record().window if self.data is None else self.data.outline.window
        window = events.clock.convert(np.array(events.outline.window), onto=self.process.clock, name="window")
        return bool(np.allclose(window, [start, end], rtol=0, atol=(end - start) / 1000))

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
        if record.standard_errors is None:
            return replace(self, recorded=record, drawn=self.posterior)
        return Assessment(self.process, self.result, self.rules, recorded=record, drawn=self.posterior)
