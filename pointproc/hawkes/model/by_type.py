"""Parameters and options that a user gives by type, in the order of the model's types. See `events.by_label`."""

from collections.abc import Mapping
from typing import Any

from pointproc.events.by_label import in_order, labels_of
from pointproc.events.labels import Labels
from pointproc.utils import containers


def types_named_by(baseline: Any, influence: Any) -> list[Any] | None:
    """The types, if either parameter has labels for them."""
    by_baseline = labels_of(baseline.T if _is_frame(baseline) else baseline)
    return labels_of(influence) or by_baseline


def rates(baseline: Any, types: Labels, n_pieces: int = 1) -> Any:
    """Rates [type], or a frame [piece, type]."""
    if _is_frame(baseline):
        return [in_order("baseline", row, types) for _, row in baseline.iterrows()]
    return in_order("baseline", baseline, types) if n_pieces == 1 else baseline


def matrices(name: str, values: Any, types: Labels) -> Any:
    """A matrix [source, target], or a list with one for each component."""
    if isinstance(values, list | tuple) and any(map(_is_frame, values)):
        return [in_order(name, matrix, types) for matrix in values]
    return in_order(name, values, types)


def decays(decay: Any, decay_by: str | None, types: Labels) -> Any:
    """Decays [target] or [source, target]. A shared list is by component, and stays as it is."""
    return in_order("decay", decay, types) if decay_by in ("target", "pair") or _is_frame(decay) else decay


def options(given: Mapping[str, Any], types: Labels) -> dict[str, Any]:
    """Those options of `Hawkes` that may be given by type."""
    return {
        "baseline": rates(given["baseline"], types),
        "decay": decays(given["decay"], given["decay_by"], types),
        "mask": in_order("mask", given["mask"], types),
    }


def _is_frame(values: Any) -> bool:
    return containers.is_pandas(values) and values.ndim == 2
