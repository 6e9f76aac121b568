"""Which classifier reads which language.

A language with enough training posts has a classifier of its own, which reads its words. Any other language with a
list of cues goes to one that reads only cues, marks and structure, and learned from all languages together.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.stance.default.training import N_FOLDS
from pointproc.apps.stance.threads import UNKNOWN_LANGUAGE, Rows, Threads
from pointproc.apps.text.words import ENGLISH
from pointproc.utils.codec import saved_as

CUES_ONLY = "cues"
POSTS_FOR_WORDS = 200  # fewer hold only a dozen denials, too few to calibrate a classifier on


@saved_as("stance.Routing", main="main", routes="routes")
@dataclass(frozen=True)
class Routing:
    """`routes` names the classifier of each language that the model reads: by a language, or `CUES_ONLY`.

    `main` is the commonest language in training. Its classifier also takes the posts that have no route.
    """

    main: str
    routes: dict[str, str]

    @classmethod
    def suiting(cls, training: Threads, cue_languages: Iterable[str]) -> Routing:
        """The routes for a model of these training posts."""
        of_thread = _thread_languages(training)
        main = _commonest(of_thread) or ENGLISH
        routes = dict.fromkeys(cue_languages, CUES_ONLY)
        for language in np.setdiff1d(of_thread, UNKNOWN_LANGUAGE).tolist():
            thread = training.thread[of_thread == language]
            if len(thread) >= POSTS_FOR_WORDS and len(np.unique(thread)) >= N_FOLDS:
                routes[language] = language
        return cls(main, routes | {main: main})

    @property
    def names(self) -> list[str]:
        """The names of the classifiers, the main one first."""
        return list(dict.fromkeys([self.main, *self.routes.values()]))

    def labelled_by(self, name: str, threads: Threads) -> Rows:
        """The rows that a classifier labels."""
        if name == self.main:
            elsewhere = [language for language, route in self.routes.items() if route != name]
            return np.flatnonzero(~np.isin(threads.language, elsewhere))
        here = [language for language, route in self.routes.items() if route == name]
        return np.flatnonzero(np.isin(threads.language, here))

    def learned_by(self, name: str, threads: Threads) -> Rows:
        """The rows that a classifier learns from: whole threads, and for the main one all that no other takes."""
        if name == CUES_ONLY:
            return np.arange(len(threads))
        if name == self.main:
            return np.flatnonzero(~np.isin(_thread_languages(threads), self.names[1:]))
        return np.flatnonzero(_thread_languages(threads) == name)


def _thread_languages(threads: Threads) -> NDArray[np.str_]:
    """For each post, the commonest language of its thread."""
    languages, codes = np.unique(threads.language, return_inverse=True)
    counts = np.zeros((threads.thread.max() + 1, len(languages)))
    np.add.at(counts, (threads.thread, codes), threads.language != UNKNOWN_LANGUAGE)
    return np.asarray(languages[counts.argmax(axis=1)[threads.thread]])


def _commonest(languages: NDArray[np.str_]) -> str | None:
    known, counts = np.unique(languages[languages != UNKNOWN_LANGUAGE], return_counts=True)
    return str(known[counts.argmax()]) if len(known) else None
