"""Train a rock classifier on your own photos, measure it on new specimens, and see its evidence."""

from ._model import Model, load
from ._native import VERSION, Error
from ._results import Explanation, Explanations, Scores, Study
from ._training import study, train

__all__ = [
    "Error",
    "Explanation",
    "Explanations",
    "Model",
    "Scores",
    "Study",
    "load",
    "study",
    "train",
]
__version__ = VERSION
