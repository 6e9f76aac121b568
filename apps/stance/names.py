"""The names that options and results take. This module imports nothing, so that the command line's help is quick."""

MODELS = (
    "default",
    "majority",
    "language-model",
    "naive-bayes",
    "maxent",
    "svm",
    "random-forest",
    "crf",
    "gp-target",
    "gp-pooled",
    "gp-icm",
    "hawkes-approx",
    "hawkes-grad",
)
GOALS = ("macro-f1", "accuracy")
UNITS = ("thread", "event", "test")
SHIPPED_NAME = "words"

# Why a post gets no stance.
REPOST = "repost"
DELETED = "deleted"
LANGUAGE = "language"
