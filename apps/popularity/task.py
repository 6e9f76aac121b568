"""The counts that a model is asked to predict, and those that it may see."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.notes import note
from pointproc.apps.popularity.spans import MAX_BINS, MAX_CELLS, Mask, Spans, spell
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.base.distributions import CountLaw, Prediction
from pointproc.utils import checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

if TYPE_CHECKING:
    from sklearn.base import TransformerMixin

    from pointproc.gp.kernels.convolution import Streams

SETTINGS = ("extrapolation", "interpolation")
Number = TypeVar("Number", bound=np.generic)


class Answer(NamedTuple):
    """A model's prediction of each `[thread, held-out bin]` and, if it has one, of each thread's total."""

    bins: Prediction
    total: CountLaw | None = None


@dataclass(frozen=True)
class Task:
    """Threads cut into bins, some of which are held out.

    Attributes
    ----------
    everyone : all threads of the table. Those in `scored` are predicted.
    reference : other threads for the models that forecast to learn from, in place of the table's own.
    edges : the ages that bound the bins, from 0 to the end of the horizon.
    held_out : `[scored thread, bin]`, true for as many bins of each thread as the horizon has.
    text : a scikit-learn transformer from texts to vectors, or None for a bag of words.
    n_groups : into how many groups the folds are dealt. Hyperparameters are fitted once a group.
    """

    everyone: ThreadAges
    scored: Ints
    reference: ThreadAges | None
    spans: Spans
    edges: Floats
    held_out: Mask
    setting: str
    text: TransformerMixin | None
    n_groups: int
    seed: int
    n_jobs: int | None

    @classmethod
    def build(
        cls,
        threads: ThreadAges,
        spans: Spans,
        *,
        reference: ThreadAges | None = None,
        min_posts: int = 15,
        setting: str = "extrapolation",
        text: TransformerMixin | None = None,
        n_groups: int = 3,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> Task:
        """Choose the threads with `min_posts` in the observed span that were watched to the end of the horizon."""
        checks.one_of("setting", setting, SETTINGS)
        checks.count("n_groups", n_groups, 2)
        checks.count("seed", seed, 0)
        if spans.observed is None:
            raise InputError("An evaluation needs the observed span of each thread, such as 1h.")
        n_observed = int(np.ceil(round(spans.observed / spans.bin, 9)))
        refuse_above(n_observed, MAX_BINS, "bins in the observed span", "Widen the bin.")
        # If the observed span is no multiple of the bin, the first bin is short.
        edges = np.r_[0, spans.observed - spans.bin * np.arange(n_observed - 1, 0, -1), spans.observed + spans.leads]
        scored = _select(threads, spans.observed, edges[-1], min_posts)
        refuse_above(len(scored) * len(edges), MAX_CELLS, "bins over all threads", "Widen the bin.")
        held_out = np.tile(np.arange(len(edges) - 1) >= n_observed, (len(scored), 1))
        if setting == "interpolation":
            held_out = np.random.default_rng(seed).permuted(held_out, axis=1)
        return cls(threads, scored, reference, spans, edges, held_out, setting, text, n_groups, seed, n_jobs)

    @cached_property
    def threads(self) -> ThreadAges:
        """The scored threads."""
        return self.everyone.take(self.scored)

    @cached_property
    def counts(self) -> Ints:
        """Posts in each `[scored thread, bin]`, held out or not."""
        return self.threads.counts(self.edges)

    def streams(self, *, words: bool = True) -> Streams:
        """Each scored thread's posts in the bins that are not held out. Times are shares of the whole span."""
        from sklearn.base import clone

        from pointproc.apps.text import BagOfWords
        from pointproc.gp.kernels.convolution import Streams

        bins = np.searchsorted(self.edges, self.threads.ages, side="right") - 1
        hidden = np.pad(self.held_out, ((0, 0), (0, 1)), constant_values=True)
        visible = self.threads.keep(~hidden[self.threads.owner, bins])
        if words and (visible.texts is None or (visible.texts == "").all()):
            raise InputError(
                "This model reads the text of posts, but no observed post has any. Name its column with "
                "--text-column, or choose a model that needs only times."
            )
        vectors = clone(self.text or BagOfWords()).fit_transform(visible.texts) if words else None
        return Streams(visible.ages / self.edges[-1], vectors, np.diff(visible.offsets))

    def need_others(self, model: str) -> None:
        """Refuse a model that learns across the scored threads if there is only one, or a reference is given."""
        if self.reference is not None:
            raise InputError(f"{model} learns from the other scored threads, and takes no --reference.")
        if len(self.scored) < 2:
            raise InputError(
                f"There are no usable reference threads: {model} learns from the other scored threads, but only one "
                "thread is scored. Lower --min-posts, or give more threads."
            )

    @property
    def centres(self) -> Floats:
        """The middle of each bin."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def widths(self) -> Floats:
        """The width of each bin, in units of a whole one."""
        return np.diff(self.edges) / self.spans.bin

    def at_held_out(self, values: NDArray[Number]) -> NDArray[Number]:
        """From values by bin, or by `[thread, bin]`, those of the held-out bins."""
        return np.broadcast_to(values, self.held_out.shape)[self.held_out].reshape(len(self.scored), -1)

    def at_observed(self, values: NDArray[Number]) -> NDArray[Number]:
        """From values by bin, or by `[thread, bin]`, those of the other bins."""
        return np.broadcast_to(values, self.held_out.shape)[~self.held_out].reshape(len(self.scored), -1)


def _select(threads: ThreadAges, observed: float, end: float, min_posts: int) -> Ints:
    sizes = threads.before(observed)
    large = sizes >= min_posts
    if not large.any():
        raise InputError(
            f"No thread has {min_posts} posts in its first {spell(observed)}: the largest has {sizes.max()}. "
            "Lower --min-posts."
        )
    whole = large & (threads.watched >= end)
    if not whole.any():
        raise InputError(
            f"The observed span and horizon ({spell(end)}) go beyond the end of the data: no thread that is large "
            f"enough was watched for more than {spell(threads.watched[large].max())}. Shorten them, or give the true "
            "end of observation with --as-of."
        )
    if unfinished := int((large & ~whole).sum()):
        note(f"threads not watched for {spell(end)}, so not scored: {unfinished:,}")
    return np.flatnonzero(whole)
