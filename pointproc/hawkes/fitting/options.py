"""The options of `Hawkes`, checked and turned into a layout, a starting shape and the rules of a fit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.events import Events
from pointproc.events.clock import Clock
from pointproc.hawkes.fitting.profile import Data, Local, Rules
from pointproc.hawkes.fitting.search import time_scales
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.model import baselines
from pointproc.hawkes.model import layout as layouts
from pointproc.hawkes.model.from_params import MAX_COMPONENTS, exponentials, given_marks, square
from pointproc.hawkes.model.kernels import MOST_EXPONENT, Exponentials, Kernel, PowerLaw
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Empirical, GutenbergRichter, Law, Marks, Pareto
from pointproc.hawkes.model.process import Shape
from pointproc.utils import checks, parallel
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.limits import refuse_above

if TYPE_CHECKING:
    from pointproc.hawkes.estimator import Hawkes

KERNELS = ("exp", "power_law", "free", "auto")
FREE_RATIO = 3.0  # between neighbouring decays of the free-form kernel
UNBOUNDED = (0.0, np.inf)


@dataclass(frozen=True)
class Plan:
    layout: Layout
    shape: Shape
    rules: Rules
    short_gap: float
    given: set[str]  # the values that the user bounded


def check(model: "Hawkes") -> None:
    """Refuse options that are unknown, or not supported together."""
    checks.one_of("kernel", model.kernel, KERNELS)
    checks.one_of("decay_by", model.decay_by, ("shared", "target", "pair"))
    checks.one_of("method", model.method, ("exact", "approx"))
    checks.one_of("marks", model.marks, (None, "exp", "power"))
    checks.count("max_iter", model.max_iter)
    refuse_above(checks.count("n_components", model.n_components), MAX_COMPONENTS, "components")
    if model.n_jobs != 1:
        parallel.resolve_jobs(model.n_jobs)
    is_list = model.decay_by == "shared" and np.ndim(model.decay) > 0
    clashes = {
        f"decay_by={model.decay_by!r} with a kernel other than the plain exponential": model.decay_by != "shared"
        and (model.kernel != "exp" or model.n_components > 1),
        f"decay with kernel={model.kernel!r}": model.decay is not None and model.kernel in ("power_law", "auto"),
        f"n_components with kernel={model.kernel!r}": model.n_components > 1 and model.kernel != "exp",
        "n_components with a fixed decay of another length": model.decay is not None
        and model.n_components not in (1, np.size(model.decay)),
        "horizon without the power law": model.horizon is not None and model.kernel not in ("power_law", "auto"),
        "mark_reference or mark_law without marks": model.marks is None
        and (model.mark_reference is not None or model.mark_law is not None),
        'method="approx" without one fixed decay, such as the thesis\' decay=0.1': model.method == "approx"
        and (model.decay is None or is_list or model.decay_by != "shared" or model.kernel != "exp"),
        'method="approx" with a baseline, marks, bounds, a mask or a penalty': model.method == "approx"
        and any(
            [str(model.baseline) != "constant", model.marks, model.bounds, model.l1, model.l2, model.mask is not None]
        ),
    }
    for clash, holds in clashes.items():
        if holds:
            raise InputError(f"Hawkes does not support {clash}.")
    if not isinstance(model.mark_law, Empirical | GutenbergRichter | Pareto | None):
        raise InputTypeError(f"mark_law must be Empirical, GutenbergRichter or Pareto, but is {model.mark_law!r}.")


def plan(model: "Hawkes", data: Data, events: Events) -> Plan:
    """What to fit."""
    n_types, span = len(data.counts), data.span
    fixed_scales = model.decay is not None
    shortest, short_gap = (span, span) if fixed_scales else data.gaps()
    bounds: dict[str, tuple[Any, Any]] = {
        "baseline": UNBOUNDED,
        "influence": UNBOUNDED,
        "decay": (1 / span, max(10 / shortest, 100 / span)),
        "cutoff": (min(shortest / 10, span / 100), 10 * span),
        "exponent": (0.05, MOST_EXPONENT),
        "fading_time": (span * 1e-9, span * 1e4),
        "gamma": (1e-9, 1e9),
    }
    allowed = None if model.mask is None else square("mask", model.mask, n_types)
    baseline, level = _baseline(model.baseline, events)
    n_slots = np.size(model.decay) if fixed_scales and model.decay_by == "shared" else model.n_components
    decays = model.decay
    if model.kernel == "free":
        decays = decays if fixed_scales else time_scales(1 / span, 1 / short_gap, FREE_RATIO)[:MAX_COMPONENTS]
        decays, n_slots = np.atleast_1d(decays), np.size(decays)
    layout = layouts.choose(n_types, int(n_slots), baseline.n_pieces, allowed, model.decay_by != "shared")
    kernel: Kernel
    if model.kernel == "power_law":
        kernel = PowerLaw(short_gap, 1.5, _horizon(model.horizon, span, events.clock))
    elif decays is not None:
        kernel = exponentials(decays, model.decay_by, layout)
        bounds["decay"] = kernel.decay, kernel.decay
    else:
        sizes = {"shared": [n_slots] * (n_slots > 1), "target": [n_types], "pair": [layout.n_links]}
        kernel = Exponentials(np.full(sizes[model.decay_by], data.counts.sum() / span), model.decay_by)
    marks = None
    if model.marks is not None:
        marks, bounds["mark_exponent"] = _marks(model.marks, model.mark_reference, data.extreme_marks())
    shape = Shape(kernel, baseline, marks)
    given = _given_bounds(model.bounds, shape, decays is not None)
    if level is not None:
        given["baseline"] = level, level
    bounds |= given
    if given or decays is None:
        shape = shape.moved({name: np.clip(value, *bounds[name]) for name, value in shape.values.items()})
    l1, l2 = (
        float(checks.non_negative(name, getattr(model, name))) if getattr(model, name) else 0.0 for name in ("l1", "l2")
    )
    on_links = None if allowed is None else layout.on_links(allowed) != 0
    return Plan(layout, shape, Rules(bounds, on_links, l1, l2, model.max_iter, model.n_jobs), short_gap, set(given))


def _horizon(horizon: Any, default: float, clock: Clock) -> float:
    return default if horizon is None else float(checks.positive("horizon", clock.to_numbers(horizon, "horizon")))


def _baseline(option: Any, events: Events) -> tuple[baselines.Constant, Floats | None]:
    """The baseline's form, and its rates if the option fixes them."""
    if isinstance(option, str):
        option = baselines.BY_NAME[checks.one_of("baseline", option, baselines.BY_NAME)]
    if isinstance(option, baselines.Constant):
        return option.prepared(events), None
    return baselines.CONSTANT, checks.non_negative("baseline", option)


def _marks(kind: str, reference: float | None, values: Floats | None) -> tuple[Marks, tuple[float, float]]:
    """The marks with a starting exponent, and the exponent's bounds, from the extreme marks."""
    if reference is None and kind == "exp" and values is not None:
        reference = float(values.min())
    marks = given_marks(kind, 0.0, reference)
    sizes = marks.sizes(values)
    reach = float(np.abs(sizes).max())
    if not np.ptp(sizes):
        return marks, (0.0, 0.0)
    return Marks(kind, min(3 / float(np.ptp(sizes)), 10 / reach), marks.reference), (-100 / reach, 100 / reach)


def _given_bounds(option: Any, shape: Shape, fixed_decay: bool) -> dict[str, tuple[Any, Any]]:
    names = [name for name in ("baseline", "influence", *shape.values) if name != "gamma"]
    given = {}
    for name, bound in (option or {}).items():
        checks.one_of("A key of bounds", name, [n for n in names if n != "decay" or not fixed_decay])
        low, high = bound if isinstance(bound, tuple | list) and len(bound) == 2 else (bound, bound)
        least = {"baseline": 0.0, "influence": 0.0, "mark_exponent": -np.inf}.get(name, 1e-100)
        most = MOST_EXPONENT if name == "exponent" else np.inf
        low, high = least if low is None else low, most if high is None else high
        if np.ndim(low) or np.ndim(high) or not min(least, 0) <= low <= high <= most or high < least or low == np.inf:
            raise InputError(
                f"bounds[{name!r}] must be a number or (low, high), from {min(least, 0)} to {most}, but is {bound!r}."
            )
        given[name] = float(max(low, least)), float(high)
    return given


def unfitted_likelihood(model: "Hawkes", events: Events) -> Likelihood:
    """The likelihood at the shape from which a fit would start."""
    check(model)
    timeline = Timeline.of(events, events.type_labels, events.clock.unit)
    start = plan(model, Local(timeline, model.n_jobs), events)
    return Likelihood(timeline, start.layout, start.shape, model.n_jobs)


def future_marks(model: "Hawkes", events: Events) -> Law | None:
    """The law of future marks: the one given, or that of the events."""
    if model.marks is None or model.mark_law is not None or events.marks is None:
        law: Law | None = model.mark_law
        return law
    return Empirical(events.marks)
