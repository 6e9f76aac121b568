"""A fit of partitioned data from start to end."""

from typing import TYPE_CHECKING, Any

from pointproc.hawkes.attributes import UNASKED_WEIGHTS
from pointproc.hawkes.distributed import tasks
from pointproc.hawkes.distributed.loading import load
from pointproc.hawkes.distributed.source import Partitioned
from pointproc.hawkes.fitting import selection, uncertainty
from pointproc.hawkes.fitting.fit import fit_data
from pointproc.hawkes.fitting.result import Fit, spread_note
from pointproc.hawkes.model.baselines import BY_NAME, Fading, PerSequence
from pointproc.hawkes.model.process import Process
from pointproc.utils import parallel
from pointproc.utils.errors import InputError
from pointproc.utils.extras import require

if TYPE_CHECKING:
    from pointproc.hawkes.estimator import Hawkes


def fit_partitioned(model: "Hawkes", source: Any) -> tuple[Process, Fit]:
    """Fit a `Partitioned`, or its `source` with the default columns."""
    _refuse_unsupported(model)
    dask = require("dask", "dask")
    tasks.stay_with_data()
    with dask.config.set(num_workers=parallel.resolve_jobs(model.n_jobs)):  # the threads, if there is no client
        loaded = load(source if isinstance(source, Partitioned) else Partitioned(source), model.marks is not None)
        outline, data = loaded.outline, loaded.data
        process, fit = fit_data(model, data, outline)
        fit.described, fit.window = outline.describe(), [float(outline.starts.min()), float(outline.ends.max())]
        fit.notes += loaded.notes + [spread_note(loaded.tick, outline.clock)] * bool(loaded.tick)
        if model.mark_law is None and outline.marks is not None and len(outline.marks) < len(outline):
            fit.notes.append(
                f"Future marks are drawn from a sample of {len(outline.marks):,}; mark_law sets another law."
            )
        fit.residual_test, n_tested = data.residual_test(process)
        if n_tested < fit.n_events:
            fit.notes.append(f"The residual test looks at {n_tested:,} of the events, in one partition.")
        # What a summary shows is worked out now, so that the model outlives the cluster and pins no memory there.
        if process.layout.size <= UNASKED_WEIGHTS and fit.rules is not None:
            fit.standard_errors = uncertainty.standard_errors(process, data, fit.rules, fit.learned)
        else:
            fit.data = data
    return process, fit


def _refuse_unsupported(model: "Hawkes") -> None:
    baseline = BY_NAME.get(model.baseline) if isinstance(model.baseline, str) else model.baseline
    unsupported = {
        'baseline="fading"': isinstance(baseline, Fading),
        'baseline="per_sequence"': isinstance(baseline, PerSequence),
        'method="approx"': model.method == "approx",
        '"auto" for kernel, l1 or l2': selection.is_open(model),
    }
    if names := [name for name, holds in unsupported.items() if holds]:
        raise InputError(
            f"Hawkes does not support {' or '.join(names)} for partitioned data. Leave it out, or load the data into "
            "memory with Events.from_frame."
        )
