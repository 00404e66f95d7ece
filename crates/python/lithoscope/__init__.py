"""Train a rock classifier on your own photos, measure it on new specimens, and see its evidence."""

from ._model import Model, load
from ._native import VERSION, Error
from ._results import ClassMap, Explanation, Explanations, Log, Scores, Study
from ._training import study, train

__all__ = [
    "ClassMap",
    "Error",
    "Explanation",
    "Explanations",
    "Log",
    "Model",
    "Scores",
    "Study",
    "load",
    "study",
    "train",
]
__version__ = VERSION
