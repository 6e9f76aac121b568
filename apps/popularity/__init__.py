"""Rumour popularity: forecast how many posts each thread will get, and compare models that do so."""

from pointproc.apps.popularity.arrivals import ArrivalScores, evaluate_arrivals
from pointproc.apps.popularity.evaluation import MODELS, CountScores, evaluate
from pointproc.apps.popularity.model import PopularityModel, forecast, suggest_horizon
from pointproc.apps.popularity.popular import evaluate_popular
from pointproc.apps.popularity.result import PopularityForecast
from pointproc.apps.popularity.scores import Comparison, ThreadScores

__all__ = [
    "MODELS",
    "ArrivalScores",
    "Comparison",
    "CountScores",
    "PopularityForecast",
    "PopularityModel",
    "ThreadScores",
    "evaluate",
    "evaluate_arrivals",
    "evaluate_popular",
    "forecast",
    "suggest_horizon",
]
