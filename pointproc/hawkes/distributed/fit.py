"""A fit of partitioned data from start to end."""

from dataclasses import fields, replace

from pointproc.hawkes.distributed import tasks
from pointproc.hawkes.distributed.loading import load
from pointproc.hawkes.distributed.source import Partitioned
from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.fitting.automatic import fit_automatically
from pointproc.hawkes.fitting.fit import fit_exactly
from pointproc.hawkes.fitting.from_events import spread_note
from pointproc.hawkes.fitting.options import Options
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
    *("bounds", "mask", "l1", "l2", "method", "max_iter", "n_jobs"),
}


def fit_partitioned(options: Options, source: Partitioned) -> Assessment:
    """Fit data where they lie."""
    _refuse_unsupported(options)
    dask = require("dask", "dask")
    n_threads = parallel.resolve_jobs(options.n_jobs)  # which count if there is no client
    with tasks.staying_with_data(), dask.config.set(num_workers=n_threads):
        loaded = load(source, options.marks is not None)
        data = loaded.data
        fit = fit_automatically(options, data) if options.leaves_a_choice else fit_exactly(options, data)
        fit = fit.with_notes(*loaded.notes)
        if loaded.tick:
            fit = fit.with_notes(spread_note(loaded.tick, data.outline.clock))
        if options.marks is not None and options.mark_law is None and data.outline.n_events > GAP_SAMPLE:
            fit = fit.with_notes(f"Future marks are drawn from a sample of {GAP_SAMPLE:,}; mark_law sets another law.")
        assessment = Assessment.of(fit, data)
        n_tested = assessment.residual_test[1]
        if n_tested < fit.result.n_events:
            fit = fit.with_notes(f"The residual test looks at {n_tested:,} of the events, in one partition.")
        # The model is to outlive the cluster, and to pin no memory there.
        return replace(assessment.detached(), result=fit.result)


def _refuse_unsupported(options: Options) -> None:
    others = [each.name for each in fields(options) if each.name not in OPTIONS]
    refused = [name for name in others if getattr(options, name) is not None]
    if options.method not in METHODS:
        refused.append(f'method="{options.method}"')
    parts: dict[str, Part] = {"baseline": catalogue.baseline_of(options.baseline)[0]}
    if not isinstance(options.kernel, str | None):
        parts["kernel"] = options.kernel
    for name, part in parts.items():
        if not catalogue.runs_on_clusters(part):
            option = getattr(options, name)
            refused.append(f'{name}="{option}"' if isinstance(option, str) else f"{name}={type(option).__name__}(...)")
    if refused:
        raise InputError(
            f"Hawkes does not support {' or '.join(refused)} for partitioned data. Leave it out, or load the data into "
            "memory with Events.from_frame."
        )
