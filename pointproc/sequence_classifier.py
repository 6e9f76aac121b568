"""Labelling a stream of events by their features and by the labels that came before, with a Hawkes process."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from pointproc._ext.decoding import decode, log_intensities
from pointproc.base.estimator import Estimator
from pointproc.base.routing import Routed
from pointproc.base.storage import Stored
from pointproc.events import Events, by_label, labels
from pointproc.events.labels import Labels
from pointproc.events.moments import Times
from pointproc.hawkes.estimator import Hawkes
from pointproc.utils import caller, checks
from pointproc.utils.blas import OnOneThread
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.containers import Column
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.frozen import read_only
from pointproc.utils.limits import refuse_above

MAX_BEAM = 1024
MAX_BEAM_CELLS = 1_000_000_000  # beam width x events of the longest sequence, four bytes each
_HAWKES_METHODS = {"grad": "exact", "approx": "approx"}
_LEAST_RATIO = 1e-300  # keeps the logarithm of a probability of 0 finite
_SAVED = ("classes_", "text_model_", "_sizes", "_unit", "_product")  # these names are those in a model file

# A dense or sparse [event, feature] of counts, or whatever the text model takes.
Features: TypeAlias = Any


class _Decoded(NamedTuple):
    events: Events
    evidence: Floats  # the log-likelihoods of the features [event, label], in the order of `events`
    path: Ints  # the best label of each event


class HawkesClassifier(Estimator, Stored, Routed, OnOneThread):
    """A sequence classifier whose prior for a label is its intensity under a Hawkes process with a type per label.

    The score of label y for an event is p(features | y) x intensity of y, given the labels of the earlier events of
    its sequence. Events at one time do not excite each other. Labelling takes time linear in the events.

    Parameters
    ----------
    method : {"grad", "approx"}
        "grad" fits the process by exact maximum likelihood. "approx" uses the closed-form weights of the thesis'
        product model, in which earlier events multiply an intensity; it needs a `decay`.
    decay : float, optional
        How fast an event's influence fades, per unit of time. By default it is learned.
    text_model : classifier, optional
        One with `predict_proba`; its probabilities are divided by the training frequencies to give p(features | y).
        By default the features are counts, with a multinomial for each label.
    beam : int
        1 fixes each label in turn, from that event and earlier ones only. A wider beam keeps that many candidate
        sequences, ranked by joint likelihood, so later events can revise a label.
    smoothing : float
        What the multinomial adds to each count.

    Attributes
    ----------
    classes_ : ndarray
        The labels seen in training, sorted.
    hawkes_ : Hawkes
        The fitted process, with types in the order of `classes_`.
    text_model_ : classifier or ndarray
        The fitted copy of `text_model`, or the multinomial's log-probabilities [class, feature].

    References
    ----------
    Lukasik, Srijith, Vu, Bontcheva, Zubiaga and Cohn (2016). Hawkes processes for continuous time sequence
    classification: an application to rumour stance classification in Twitter. ACL.

    Examples
    --------
    >>> X, y = [[2, 0], [1, 0], [0, 2], [0, 1]], ["for", "for", "against", "against"]
    >>> model = HawkesClassifier(decay=1.0).fit(X, y, times=[0, 0.2, 9, 9.3])
    >>> model.predict([[3, 0], [0, 0]], times=[0, 0.1]).tolist()  # the second has no words, and follows the first
    ['for', 'for']
    """

    _requested: ClassVar[dict[str, tuple[str, ...]]] = {
        "fit": ("times", "sequences", "window", "unit", "hours", "resolution"),
        "predict": ("times", "sequences", "known"),
        "predict_proba": ("times", "sequences", "known"),
        "score": ("times", "sequences"),
    }

    def __init__(
        self,
        method: str = "grad",
        decay: float | None = None,
        text_model: Any = None,
        beam: int = 1,
        smoothing: float = 1.0,
    ) -> None:
        self.method = method
        self.decay = decay
        self.text_model = text_model
        self.beam = beam
        self.smoothing = smoothing

    def fit(self, X: Features, y: Column, times: Times, sequences: Column | None = None, **options: Any) -> Self:
        """Learn from events with features `X` and labels `y`. `options`, such as `window`, are those of `Events`."""
        method = _HAWKES_METHODS[checks.one_of("method", self.method, _HAWKES_METHODS)]
        if np.asarray(self.decay).ndim:
            raise InputError(f"decay must be one number or None, but is {self.decay!r}.")
        by_label.refuse_misaligned(X=X, y=y, times=times, sequences=sequences)
        events = Events(times, y, sequences, **options)
        codes = np.empty(len(events), np.intp)
        codes[events.order] = events.type_codes
        sizes = np.bincount(codes, minlength=events.n_types)
        text_model: Any
        if self.text_model is None:
            smoothing = float(checks.positive("smoothing", self.smoothing))
            text_model = read_only(word_log_probabilities(_counts(X, len(events)), codes, len(sizes), smoothing))
        elif hasattr(self.text_model, "predict_proba"):
            from sklearn.base import clone

            text_model = clone(self.text_model).fit(X, events.type_labels[codes])
        else:
            raise InputTypeError(f"text_model must have predict_proba, and {type(self.text_model).__name__} has not.")
        self.hawkes_ = Hawkes(decay=self.decay, method=method).fit(events)
        self.classes_, self.text_model_ = events.type_labels, text_model
        self._sizes, self._unit, self._product = sizes, events.clock.unit, self.method == "approx"
        return self

    def predict(
        self, X: Features, times: Times, sequences: Column | None = None, known: Mapping[int, Any] | None = None
    ) -> Labels:
        """The label of each event, in the order given. `known` maps positions to labels that are to be kept."""
        events, _, path = self._decode(X, times, sequences, known)
        codes = np.empty_like(path)
        codes[events.order] = path
        predicted: Labels = self.classes_[codes]
        return predicted

    def predict_proba(
        self, X: Features, times: Times, sequences: Column | None = None, known: Mapping[int, Any] | None = None
    ) -> Floats:
        """Each event's probabilities for `classes_`, given the labels that `predict` gives the earlier events."""
        events, evidence, path = self._decode(X, times, sequences, known)
        chosen = np.zeros_like(evidence)
        chosen[np.arange(len(path)), path] = 1
        logits = evidence + log_intensities(events.times, events.offsets, chosen, *self._process())
        exps = np.exp(logits - logits.max(axis=1, keepdims=True))
        chosen[events.order] = exps / exps.sum(axis=1, keepdims=True)
        return chosen

    def score(self, X: Features, y: Column, times: Times | None = None, sequences: Column | None = None) -> float:
        """The accuracy of `predict`. Without `times`, that of the features alone, with a warning.

        scikit-learn's searches pass `times` here only after `sklearn.set_config(enable_metadata_routing=True)`.
        """
        by_label.refuse_misaligned(X=X, y=y)
        truth = labels.label_array(y, "y")
        predicted = self._predict_untimed(X, len(truth)) if times is None else self.predict(X, times, sequences)
        checks.same_length("y", truth, len(predicted))
        return float(np.mean(labels.find(predicted, self.classes_) == labels.find(truth, self.classes_)))

    def _predict_untimed(self, X: Features, n: int) -> Labels:
        """The likeliest labels when the prior is just their frequency in training."""
        self._check_fitted("classes_")
        caller.warn(
            "score was given no times, so it judges the features alone, and decay, method and beam make no difference. "
            "To let a search pass the times on, call sklearn.set_config(enable_metadata_routing=True).",
        )
        codes: Ints = np.argmax(self._evidence(X, n) + np.log(np.maximum(self._sizes, _LEAST_RATIO)), axis=1)
        return self.classes_[codes]

    def _decode(self, X: Features, times: Times, sequences: Column | None, known: Mapping[int, Any] | None) -> _Decoded:
        by_label.refuse_misaligned(X=X, times=times, sequences=sequences)
        self._check_fitted("classes_")
        beam = checks.count("beam", self.beam)
        refuse_above(beam, MAX_BEAM, "sequences in the beam")
        if not np.size(times):
            raise InputError("times is empty, so there is nothing to label.")
        events = Events(times, sequences=sequences, window="each", unit=self._unit, hours="all")
        if events.clock.unit != self._unit:
            raise InputTypeError("The model was fitted to times that were plain numbers, so times must be numbers too.")
        refuse_above(beam * np.diff(events.offsets).max(), MAX_BEAM_CELLS, "steps of search", "Narrow the beam.")
        evidence = self._evidence(X, len(events))
        if known:
            self._rule_out_others(evidence, known)
        evidence = evidence[events.order]
        path = decode(events.times, events.offsets, evidence, *self._process(), beam)
        return _Decoded(events, evidence, path)

    def _rule_out_others(self, evidence: Floats, known: Mapping[int, Any]) -> None:
        """Leave each known event only its own label."""
        rows = np.array([checks.count("A position in known", row, 0) for row in known])
        checks.require_all(rows < len(evidence), "known", rows, f"have positions below {len(evidence)}")
        codes = labels.positions("known", labels.label_array(list(known.values())), self.classes_, "the classes")
        evidence[rows] = -np.inf
        evidence[rows, codes] = 0

    def _evidence(self, X: Features, n: int) -> Floats:
        """log p(features | label) for each event and label, up to a constant for each event."""
        if isinstance(self.text_model_, np.ndarray):
            counts = _counts(X, n)
            if counts.shape[1] != self.text_model_.shape[1]:
                raise InputError(
                    f"X must have {self.text_model_.shape[1]} columns, as in fit, but has {counts.shape[1]}."
                )
            return checks.finite("the log-likelihood of X", counts @ self.text_model_.T)
        given = checks.finite("text_model's probabilities", self.text_model_.predict_proba(X))
        checks.same_length("X", given[:, 0], n)
        columns = labels.positions("text_model", labels.label_array(self.text_model_.classes_), self.classes_, "y")
        ratios = np.zeros((n, len(self.classes_)))
        ratios[:, columns] = given / self._sizes[columns]
        return np.log(np.maximum(ratios, _LEAST_RATIO))

    def _process(self) -> tuple[Floats, Floats, float, bool]:
        k, hawkes = len(self.classes_), self.hawkes_
        baseline, influence = np.reshape(hawkes.baseline_, k), np.reshape(hawkes.influence_, (k, k))
        return np.ascontiguousarray(baseline), np.ascontiguousarray(influence), float(hawkes.decay_), self._product

    def _state(self) -> dict[str, Any]:
        self._check_fitted("classes_")
        if not isinstance(self.text_model_, np.ndarray):
            raise InputTypeError(
                "A model file holds only data, so it cannot hold another text_model than the multinomial."
            )
        fitted = {name: getattr(self, name) for name in _SAVED}
        return {"options": self.get_params(), "hawkes": self.hawkes_._state(), **fitted}

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return state | {"hawkes": Hawkes._migrate(state["hawkes"], version)}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["options"])
        vars(model).update({name: state[name] for name in _SAVED}, hawkes_=Hawkes._from_state(state["hawkes"]))
        if len(model.text_model_) != len(model._process()[0]):  # compiled code will trust these shapes
            raise InputError("its text model and its Hawkes process have different numbers of classes")
        return model

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags


def word_log_probabilities(counts: Features, codes: Ints | Codes, n_classes: int, smoothing: float = 1.0) -> Floats:
    """The multinomial language models [class, word] of rows of `counts` whose classes are `codes` (thesis eq. 7.4)."""
    members = np.zeros((len(codes), n_classes))
    members[np.arange(len(codes)), codes] = 1
    totals = (counts.T @ members).T + smoothing
    result: Floats = np.log(totals / totals.sum(axis=1, keepdims=True))
    return result


def _counts(X: Features, n: int) -> Features:
    if sparse.issparse(X):
        counts = X.tocsr()
        checks.non_negative("X.data", counts.data)
    else:
        counts = checks.non_negative("X", X)
    if counts.ndim != 2 or counts.shape[0] != n:
        raise InputError(f"X must have a row of counts for each of the {n} events, but has shape {counts.shape}.")
    return counts
