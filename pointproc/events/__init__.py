"""The data: timed events, their clock, their labels and the windows in which they were watched."""

from pointproc.events.events import Events, as_events

__all__ = ["Events", "as_events"]
