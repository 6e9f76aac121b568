"""Text features with scikit-learn's interface. Each takes a list or column of texts, in which None is empty."""

import os
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pointproc.apps.text import DEFAULT_EMBEDDINGS
from pointproc.apps.text.clusters import read_clusters, to_clusters
from pointproc.apps.text.embeddings import EmbeddingModel
from pointproc.apps.text.preprocess import preprocess
from pointproc.apps.text.tokens import Texts, Tokens
from pointproc.utils.errors import InputError


class _Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    _learns = False

    def fit(self, X: Texts, y: object = None) -> Self:
        """Do nothing, as there is nothing to learn."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.requires_fit = self._learns
        return tags


class Preprocessor(_Transformer):
    """Texts cleaned as in section 4.4 of the thesis, with their tokens joined by spaces.

    Words are put in lower case and, if `stem`, stemmed. Stop words other than negations, user names, links and
    punctuation other than `.`, `!` and `?` go. Emoticons become words, and a run of one letter is cut to two.

    References
    ----------
    M. Lukasik (2017). PhD thesis, University of Sheffield, section 4.4.

    Examples
    --------
    >>> Preprocessor().transform(["@ann The bridges are NOT falling! :)"])
    ['bridg not fall ! smile']
    """

    def __init__(self, stem: bool = True) -> None:
        self.stem = stem

    def transform(self, X: Texts) -> list[str]:
        """The cleaned texts."""
        return [" ".join(tokens) for tokens in preprocess(X, stem=self.stem).lists()]


class _Counter(_Transformer):
    _learns = True

    def _tokens(self, texts: Texts) -> Tokens:
        raise NotImplementedError

    def fit(self, X: Texts, y: object = None) -> Self:
        """Learn `vocabulary_`, which maps each token of `X` to its column."""
        self.vocabulary_ = {word: column for column, word in enumerate(sorted(self._tokens(X).words))}
        if not self.vocabulary_:
            raise InputError("The texts hold nothing to count: they are empty, or all their words were dropped.")
        return self

    def transform(self, X: Texts) -> csr_array:
        """Counts, one row a text and one column an entry of `vocabulary_`. Other tokens are ignored."""
        check_is_fitted(self, "vocabulary_")
        return self._tokens(X).counts(list(self.vocabulary_))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The token that each column counts."""
        check_is_fitted(self, "vocabulary_")
        return np.array(list(self.vocabulary_), dtype=object)


class BagOfWords(_Counter):
    """Counts of the tokens that `Preprocessor(stem)` leaves.

    Examples
    --------
    >>> words = BagOfWords().fit(["Fires, fire and smoke"])
    >>> words.vocabulary_, words.transform(["More fires"]).toarray().tolist()
    ({'fire': 0, 'smoke': 1}, [[1.0, 0.0]])
    """

    def __init__(self, stem: bool = True) -> None:
        self.stem = stem

    def _tokens(self, texts: Texts) -> Tokens:
        return preprocess(texts, stem=self.stem)


class BrownClusters(_Counter):
    """Counts of the Brown clusters of the preprocessed, unstemmed words.

    `path` is a file with a bit string, a tab and a word on each line, such as TweetNLP's 50mpaths2; it may be gzipped.

    References
    ----------
    O. Owoputi, B. O'Connor, C. Dyer, K. Gimpel, N. Schneider and N. A. Smith (2013). Improved part-of-speech tagging
    for online conversational text with word clusters. NAACL.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "paths").write_text("01\\tfalse\\n01\\tfake\\n10\\ttrue\\n")
    ...     BrownClusters(Path(folder, "paths")).fit_transform(["False, fake", "True"]).toarray().tolist()
    [[2.0, 0.0], [0.0, 1.0]]
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path

    def fit(self, X: Texts, y: object = None) -> Self:
        """Read the file into `clusters_`, and learn `vocabulary_`: the clusters that occur in `X`."""
        self.clusters_ = read_clusters(self.path)
        return super().fit(X)

    def _tokens(self, texts: Texts) -> Tokens:
        return to_clusters(texts, self.clusters_)


class SentenceEmbeddings(_Transformer):
    """A unit vector for each text, from a sentence-transformers model in ONNX format. Needs the extra `embeddings`.

    `model` is a Hugging Face name or a folder, with `tokenizer.json` and `onnx/model.onnx` (or `model.onnx`).
    The first 128 tokens of a text are read. Their vectors are pooled as the model declares, or else averaged.

    References
    ----------
    N. Reimers and I. Gurevych (2019). Sentence-BERT: sentence embeddings using Siamese BERT-networks. EMNLP.

    Examples
    --------
    >>> SentenceEmbeddings().transform(["This story is false"]).shape
    (1, 384)
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_EMBEDDINGS) -> None:
        self.model = model

    def transform(self, X: Texts) -> NDArray[np.float32]:
        """The vectors, one row a text."""
        return EmbeddingModel.named(os.fspath(self.model)).embed(X)
