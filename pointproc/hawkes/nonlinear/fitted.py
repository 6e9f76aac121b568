"""A model under a link, with what its fit found, and both as the plain data of a model file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pointproc.events import Events
from pointproc.hawkes.fitting.assessment import Record
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.nonlinear.posterior import Posterior
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.residuals import residuals
from pointproc.utils import codec
from pointproc.utils.codec import State
from pointproc.utils.errors import InputError

STATE_KEY = "linked"


@dataclass(frozen=True, eq=False)
class LinkedFit:
    """With its training `events`, or a `recorded` account of them."""

    posterior: Posterior
    result: Result
    events: Events | None = None
    recorded: Record | None = None
    n_jobs: int | None = None

    @cached_property
    def record(self) -> Record:
        if self.recorded is not None:
            return self.recorded
        assert self.events is not None
        outline, test = self.events.outline, residuals(self.process, self.events, self.result, self.n_jobs)
        return Record(outline.describe(), list(outline.window), test.to_dict(), None)

    @property
    def process(self) -> LinkedProcess:
        return self.posterior.estimate


def to_state(options: dict[str, Any], found: LinkedProcess | LinkedFit) -> dict[str, State]:
    """No event is kept."""
    parts: dict[str, object] = {"options": options, STATE_KEY: found}
    if isinstance(found, LinkedFit):
        parts |= {STATE_KEY: found.posterior, "result": found.result, "record": found.record}
    return {name: codec.encode(part) for name, part in parts.items()}


def from_state(state: dict[str, State]) -> tuple[dict[str, Any], LinkedProcess | LinkedFit]:
    """The options, and the process or its fit."""
    parts = codec.decode(state)
    saved = parts[STATE_KEY]
    if isinstance(saved, LinkedProcess) and saved.is_sound():
        return parts["options"], saved
    if isinstance(saved, Posterior) and saved.estimate.is_sound() and saved.is_sound():
        return parts["options"], LinkedFit(saved, parts["result"], recorded=parts["record"])
    raise InputError("its parameters do not fit together")
