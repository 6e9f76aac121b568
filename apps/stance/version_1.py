"""Stance models in files of format version 1."""

import numpy as np
from scipy.sparse import csr_array

from pointproc.apps.stance.default.classifier import Calibration, Classifier
from pointproc.apps.stance.default.decisions import Rule
from pointproc.apps.stance.default.method import Weights
from pointproc.apps.stance.default.routing import Routing
from pointproc.apps.stance.default.scorers import LinearScorer
from pointproc.apps.stance.default.temporal import TemporalPrior
from pointproc.apps.stance.learned import Learned
from pointproc.apps.stance.papers.examples import Examples
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.scores import Scores
from pointproc.apps.stance.threads import UNKNOWN_LANGUAGE, Threads
from pointproc.apps.text.embeddings import EmbeddingModel
from pointproc.apps.text.words import ENGLISH
from pointproc.gp.saving import from_version_1
from pointproc.utils.codec import State, encode


def migrate(state: State) -> State:
    """The state of a model that labels as this one did: every post, and each as if it were English."""
    trained = _examples(state["trained"]) if "name" in state["trained"] else _weights(state["trained"])
    held_out = {goal: _scores(scores) for goal, scores in state["held_out"].items()}
    learned = Learned(_reader(state["reader"]), trained, state["n_posts"], state["seen"], held_out, abstains=False)
    options = state["options"]
    if options["model"] != "default":
        options = options | {"temporal": False}  # the papers' models only ever took this option's default
    return encode({"options": options, "learned": learned})


def _reader(state: State) -> Reader:
    clusters = None if state["clusters"] is None else dict(zip(*state["clusters"], strict=True))
    # Token vectors were averaged, whatever pooling the embedding model declared.
    embeddings = None if state["embeddings"] is None else EmbeddingModel(state["embeddings"], "mean")
    return Reader(state["text"], clusters, embeddings)


def _weights(state: State) -> Weights:
    old = state["calibration"]
    rules = {goal: Rule(gains, costs) for goal, (gains, costs) in old["rules"].items()}
    classifier = Classifier(
        LinearScorer(state["columns"], state["weights"], state["intercept"]),
        state["counts"],
        TemporalPrior(state["baseline"], state["influence"]),
        Calibration(rules, old["reply_sharpness"], old["source_sharpness"], old["temporal"]),
    )
    return Weights(Routing(ENGLISH, {}), {ENGLISH: classifier}, state["features"])


def _examples(state: State) -> Examples:
    n_posts = len(state["threads"]["label"])
    threads = Threads(**state["threads"], language=np.full(n_posts, UNKNOWN_LANGUAGE))
    counts = csr_array(tuple(state["counts"]), shape=(n_posts, len(state["words"])))
    counts.check_format()  # compiled code will trust the indices
    settings = state["settings"]
    if "kernels" in settings:
        settings = settings | {"kernels": from_version_1(settings["kernels"])}
    return Examples(state["name"], threads, counts, state["words"], settings)


def _scores(state: State) -> Scores:
    accuracy, macro_f1 = state["accuracy_interval"], state["macro_f1_interval"]
    return Scores(
        tuple(state["classes"]),
        np.array(state["confusion"], dtype=np.int64),
        state["n_threads"],
        None if accuracy is None else tuple(accuracy),
        None if macro_f1 is None else tuple(macro_f1),
        _scores(state["replies"]) if "replies" in state else None,
    )
