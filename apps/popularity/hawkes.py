"""A Hawkes process as a popularity model: a power-law kernel and a fading baseline, the same for all threads."""

from __future__ import annotations

import numpy as np
from joblib import Parallel, delayed

from pointproc import Events, Hawkes
from pointproc.apps.popularity.cascade import Outlook, join
from pointproc.apps.popularity.task import Answer, Task
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.resampling import fold_rows
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError
from pointproc.utils.progress import track

N_FOLDS = 5
_SAMPLES = 2000


def predict(task: Task) -> Answer:
    """Forecast each scored thread after a fit to the reference, or else to the other folds' threads of every size."""
    everyone, edges = task.everyone.without_text(), task.edges[-task.spans.n_bins - 1 :]
    if task.reference is not None:
        return Answer(*_fold(task.reference, task.threads, edges, task.seed))
    folds = everyone.folds(N_FOLDS)
    rows = fold_rows(folds[task.scored])
    scored = [task.scored[some] for some in rows]
    jobs = (delayed(_fold)(everyone.take(folds != folds[s[0]]), everyone.take(s), edges, task.seed) for s in scored)
    outlooks = track(Parallel(task.n_jobs, return_as="generator")(jobs), "hawkes", len(rows))
    return Answer(*join(list(outlooks), rows))


def _fold(reference: ThreadAges, targets: ThreadAges, edges: Floats, seed: int) -> Outlook:
    model = Hawkes(kernel="power_law", baseline="fading", method="exact", n_jobs=1).fit(_replies(reference, edges[-1]))
    means, variances = np.empty((2, len(targets), len(edges)))
    for i, ages in enumerate(np.split(targets.ages, targets.offsets[1:-1])):
        history = Events(ages[ages < edges[0]], window=(0, edges[0]), resolution=0)
        found = model.forecast(history, edges, seed, n_samples=_SAMPLES)
        means[i] = np.append(found.mean, found.mean.sum())
        variances[i] = np.append(found.samples.var(axis=0), found.total().samples.var())
    # A negative binomial with the same two moments, since simulated counts give rare outcomes no probability at all.
    means = means.clip(min=1e-9)
    law = NegativeBinomial(means, means / (variances / means - 1).clip(min=1e-6))
    return Outlook(law[:, :-1], law[:, -1])


def _replies(threads: ThreadAges, end: float) -> Events:
    """The replies up to the age `end`, for as long as each thread was watched. Sources excite, but are not scored."""
    threads = threads.take(threads.watched > 0)
    replies, n = threads.replies(end), len(threads)
    if not len(replies):
        raise InputError("There are no usable reference threads: none of the other threads has a reply to learn from.")
    labels = np.arange(n)
    sources = Events(np.zeros(n), sequences=labels, window=(0, 0), resolution=0)
    window = 0, np.minimum(threads.watched, end)
    return Events(
        threads.ages[replies], sequences=threads.owner[replies], sequence_labels=labels, window=window, history=sources
    )
