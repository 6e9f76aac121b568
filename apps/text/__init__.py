"""Features of the text of posts, as scikit-learn transformers."""

from typing import TYPE_CHECKING

from pointproc.utils import lazy

if TYPE_CHECKING:
    from pointproc.apps.text.preprocess import is_retweet as is_retweet
    from pointproc.apps.text.transformers import BagOfWords as BagOfWords
    from pointproc.apps.text.transformers import BrownClusters as BrownClusters
    from pointproc.apps.text.transformers import Preprocessor as Preprocessor
    from pointproc.apps.text.transformers import SentenceEmbeddings as SentenceEmbeddings

DEFAULT_EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"
__all__ = ["BagOfWords", "BrownClusters", "Preprocessor", "SentenceEmbeddings", "is_retweet"]
# Labelling uses this package's tokenizer, and must not wait for scikit-learn to load.
__getattr__ = lazy.attributes(__name__, dict.fromkeys(__all__, "transformers") | {"is_retweet": "preprocess"})
