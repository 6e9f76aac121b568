"""A fit of partitioned data from start to end."""

from dataclasses import fields, replace

from pointproc.hawkes.distributed import tasks
from pointproc.hawkes.distributed.loading import Loaded, load
from pointproc.hawkes.distributed.rounded import RoundedRemote
from pointproc.hawkes.distributed.source import Partitioned
from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.fitting.automatic import fit_by_options
from pointproc.hawkes.fitting.from_events import fit_events
from pointproc.hawkes.fitting.options import AUTO, Options
from pointproc.hawkes.fitting.rounded.fit import fit_rounded, spread_note
from pointproc.hawkes.likelihood.subsample import GAP_SAMPLE
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.parameters import Part
from pointproc.utils import parallel
from pointproc.utils.errors import InputError
from pointproc.utils.extras import require

# What is tested against the fit in memory. All else is refused, so a new option cannot slip through untested.
METHODS = ("auto", "exact")
OPTIONS = {
    *("kernel", "decay", "n_components", "decay_by", "horizon", "baseline"),
    *("marks", "mark_reference", "mark_law"),
    *("bounds", "mask", "l1", "l2", "method", "max_iter", "n_jobs", "covariates_by"),
    "link",  # which is the linear one here: a fit under another refuses partitioned data itself
}


def fit_partitioned(options: Options, source: Partitioned) -> Assessment:
    """Fit data where they lie."""
    _refuse_unsupported(options)
    require("dask", "dask")
    with tasks.staying_with_data(), tasks.threads(parallel.resolve_jobs(options.n_jobs)):
        loaded = load(source, options.marks is not None)
        assessment, notes = _fit(options.in_order_of(loaded.outline.type_labels), loaded), list(loaded.notes)
        n_events, n_tested = loaded.outline.n_events, assessment.residual_test[1]
        is_remote = assessment.events is None
        if is_remote and options.marks is not None and options.mark_law is None and n_events > GAP_SAMPLE:
            notes.append(f"Future marks are drawn from a sample of {GAP_SAMPLE:,}; mark_law sets another law.")
        if is_remote and n_tested < n_events:
            notes.append(f"The residual test looks at {n_tested:,} of the events, in one partition.")
        result = replace(assessment.result, notes=(*assessment.result.notes, *notes))
        # The model is to outlive the cluster, and to pin no memory there.
        return replace(assessment.detached(), result=result)


def _fit(options: Options, loaded: Loaded) -> Assessment:
    if loaded.tick and options.method == AUTO:
        rounded = RoundedRemote(loaded)
        if rounded.is_small:
            return fit_events(options, rounded.gathered())
        return Assessment.of(*fit_rounded(options, rounded))
    data = loaded.spread()
    fit = fit_by_options(options, data)
    return Assessment.of(fit.with_notes(spread_note(loaded.tick, data.outline.clock)) if loaded.tick else fit, data)


def _refuse_unsupported(options: Options) -> None:
    others = [each.name for each in fields(options) if each.name not in OPTIONS]
    refused = [name for name in others if getattr(options, name) is not None]
    if options.method not in METHODS:
        refused.append(f'method="{options.method}"')
    parts: dict[str, Part] = {"baseline": catalogue.baseline_of(options.baseline)[0]}
    parts["kernel"] = catalogue.kernel_of(options.kernel, None, 1, "shared", None)
    for name, part in parts.items():
        if not catalogue.runs_on_clusters(part):
            option = getattr(options, name)
            refused.append(f'{name}="{option}"' if isinstance(option, str) else f"{name}={type(option).__name__}(...)")
    if refused:
        raise InputError(
            f"Hawkes does not support {' or '.join(refused)} for partitioned data. Leave it out, or load the data into "
            "memory with Events.from_frame."
        )
