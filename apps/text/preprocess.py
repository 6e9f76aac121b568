"""The preprocessing of section 4.4 of the thesis."""

import numpy as np
import Stemmer
from numpy.typing import NDArray

from pointproc.apps.text.tokens import EMOTICONS, Texts, Tokens, as_texts, squeeze, tokenize

# Articles, pronouns, auxiliaries, prepositions and conjunctions. No negation is here: "no" and "not" mark denials.
_STOP_WORDS = """
    a an the this that these those some any each all both few more most other such own same
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
    it its itself they them their theirs themselves i'm i've i'd i'll we're we've you're you've you'd you'll he's she's
    it's that's they're they've what which who whom when where why how here there now then once again further
    am is are was were be been being have has had having do does did doing can will should
    about above after against at before below between by down during for from in into of off on out over through to
    under until up with and as because but if or so than while just only too very
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def preprocess(texts: Texts, *, stem: bool) -> Tokens:
    """Lower-case tokens without stop words, user names, links or punctuation other than `.`, `!` and `?`.

    Emoticons become words, and a run of one letter is cut to two.
    """
    tokens = tokenize(as_texts(texts)).map(_kept)
    return tokens.map(Stemmer.Stemmer("english").stemWord) if stem else tokens


def _kept(token: str) -> str | None:
    if token in EMOTICONS:
        return EMOTICONS[token]
    if token in STOP_WORDS or not (token[0].isalnum() or token in ".!?"):
        return None
    return squeeze(token)


def is_retweet(texts: Texts) -> NDArray[np.bool_]:
    """Whether each text is a simple retweet: "RT @name: ..." with no words of its own in front."""
    return as_texts(texts).str.contains(r"^\s*(?i:rt):?\s+@\w").to_numpy()
