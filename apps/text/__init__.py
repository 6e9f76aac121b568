"""Features of the text of posts, as scikit-learn transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pointproc.apps.text.preprocess import is_retweet as is_retweet
    from pointproc.apps.text.transformers import BagOfWords as BagOfWords
    from pointproc.apps.text.transformers import BrownClusters as BrownClusters
    from pointproc.apps.text.transformers import Preprocessor as Preprocessor
    from pointproc.apps.text.transformers import SentenceEmbeddings as SentenceEmbeddings

DEFAULT_EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"
__all__ = ["BagOfWords", "BrownClusters", "Preprocessor", "SentenceEmbeddings", "is_retweet"]


def __getattr__(name: str) -> Any:
    # Labelling uses this package's tokenizer, and must not wait for scikit-learn to load.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'preprocess' if name == 'is_retweet' else 'transformers'}"), name)
