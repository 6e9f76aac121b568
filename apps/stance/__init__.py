"""The stance of posts towards a rumour: support, deny, query or comment."""

from typing import TYPE_CHECKING

from pointproc.apps.stance.names import MODELS as MODELS
from pointproc.utils import lazy

if TYPE_CHECKING:
    from pointproc.apps.stance.evaluation import Evaluation as Evaluation
    from pointproc.apps.stance.evaluation import evaluate as evaluate
    from pointproc.apps.stance.evaluation import score as score
    from pointproc.apps.stance.model import StanceModel as StanceModel
    from pointproc.apps.stance.papers.relevance import telling_features as telling_features
    from pointproc.apps.stance.scores import Scores as Scores

_HOMES = {
    "Evaluation": "evaluation",
    "Scores": "scores",
    "StanceModel": "model",
    "evaluate": "evaluation",
    "score": "evaluation",
    "telling_features": "papers.relevance",
}
__all__ = ["MODELS", "Evaluation", "Scores", "StanceModel", "evaluate", "score", "telling_features"]
__getattr__ = lazy.attributes(__name__, _HOMES)
