"""Which clusters or words tell most about each stance, by automatic relevance determination (ARD)."""

import os
import warnings
from collections import Counter

import numpy as np
import polars as pl

from pointproc.apps.posts import STANCES, PostsLike, as_posts
from pointproc.apps.stance.papers import gaussian
from pointproc.apps.stance.papers.baselines import BASELINES, MAX_GP_POSTS
from pointproc.apps.stance.papers.learners import Sample
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import Threads
from pointproc.apps.stance.training_set import training_rows, without_test
from pointproc.apps.text.preprocess import preprocess
from pointproc.base.estimator import ConvergenceWarning
from pointproc.utils import checks
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

_MAX_FEATURES = 300
# The search stops early on purpose. Run to its end, it gives any rare word that happens to occur in one stance only
# the largest variance allowed.
_STEPS = 2


def telling_features(
    posts: PostsLike, *, clusters: str | os.PathLike[str] | None = None, top: int = 5, classes: int = 4
) -> pl.DataFrame:
    """The `top` features for each stance, as in Table 4 of Lukasik, Cohn and Bontcheva (2015).

    A GP classifier of each stance against the rest learns a variance for each of the 300 commonest features: Brown
    clusters if `clusters` names their file, or else stemmed words. It is the ICM where there are several events.
    Columns: stance, feature, word (a cluster's commonest word in the posts) and relevance (that variance). A relevant
    feature may speak for the stance or against it. `classes=3` leaves comments out.
    """
    from pointproc.gp import GPClassifier

    top = checks.count("top", top)
    posts = without_test(as_posts(posts))
    reader, threads = Reader.suiting(posts, clusters, None), Threads.of(posts, classes)
    rows = training_rows(threads)
    refuse_above(len(rows), MAX_GP_POSTS, "training posts", "Give fewer.")
    features = BASELINES["gp-icm"].encode(posts, threads, reader, rows)
    counts, names = features.matrix, features.columns
    n_posts = np.bincount(counts.indices)
    kept = np.argsort(-n_posts, kind="stable")[: min(_MAX_FEATURES, np.count_nonzero(n_posts))]
    if not len(kept):
        raise InputError("The labelled posts have no words to judge.")
    train, names = Sample(threads.take(rows), counts[:, kept]), names[kept]
    unit = "event" if gaussian.task_unit(train.threads) == "event" else None
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = gaussian.fit(train, GPClassifier(gaussian.base_kernel(unit, ard=True), max_iter=_STEPS), unit)

    words = _commonest_words(posts, reader)
    table = []
    for stance in model.classes_.tolist():
        kernel = model.kernel_[stance] if len(model.classes_) > 2 else model.kernel_
        variances = next(kernel.leaves()).variance
        for column in np.argsort(-variances)[:top]:
            name = names[column]
            table.append((STANCES[stance], name, name if words is None else words.get(name), variances[column]))
    schema = {"stance": pl.String, "feature": pl.String, "word": pl.String, "relevance": pl.Float64}
    return pl.DataFrame(table, schema, orient="row")


def _commonest_words(posts: pl.DataFrame, reader: Reader) -> dict[str, str] | None:
    """A word for each cluster: the commonest in the posts, or else the file's first. None if features are words."""
    if reader.clusters is None:
        return None if reader.text else {}
    tokens = preprocess(posts["text"], stem=False)
    frequency = Counter(dict(zip(tokens.words, np.bincount(tokens.codes).tolist(), strict=True)))
    commonest_first = sorted(reader.clusters, key=frequency.__getitem__, reverse=True)
    return {reader.clusters[word]: word for word in reversed(commonest_first)}  # the last word of a cluster stays
