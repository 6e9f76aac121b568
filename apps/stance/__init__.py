"""The stance of posts towards a rumour: support, deny, query or comment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pointproc.apps.stance.names import MODELS as MODELS

if TYPE_CHECKING:
    from pointproc.apps.stance.evaluation import Evaluation as Evaluation
    from pointproc.apps.stance.evaluation import evaluate as evaluate
    from pointproc.apps.stance.evaluation import score as score
    from pointproc.apps.stance.model import StanceModel as StanceModel
    from pointproc.apps.stance.relevance import telling_features as telling_features
    from pointproc.apps.stance.scores import Scores as Scores

# Public names load on first use, so that the command line's help does not wait for NumPy.
_HOMES = {
    "Evaluation": "evaluation",
    "Scores": "scores",
    "StanceModel": "model",
    "evaluate": "evaluation",
    "score": "evaluation",
    "telling_features": "relevance",
}
__all__ = ["MODELS", "Evaluation", "Scores", "StanceModel", "evaluate", "score", "telling_features"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
