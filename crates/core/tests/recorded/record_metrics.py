"""Record scikit-learn's metrics on small cases, for `metrics.rs` to compare with.

Needs NumPy, SciPy and scikit-learn. It rewrites `metrics.json` beside itself.
"""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics

# Probabilities are whole numbers of sixteenths: exact in any float, and often tied.
SIXTEENTHS = 16


def draw(
    seed: int, photos: int, classes: int, labels: list[int], answers: list[int]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Labels drawn from `labels`, and scores that lean to them but stay in `answers`."""
    random = np.random.default_rng(seed)
    truth = random.choice(labels, photos)
    leaning = np.isin(range(classes), answers) * (1 + 0.6 * np.eye(classes)[truth])
    shares = leaning / leaning.sum(axis=1, keepdims=True)
    return truth, random.multinomial(SIXTEENTHS, shares)


def record(truth: NDArray[np.int64], scores: NDArray[np.int64]) -> dict[str, object]:
    classes = list(range(scores.shape[1]))
    predicted = scores.argmax(axis=1)
    one_hot = np.eye(len(classes))[truth]
    aucs = [
        metrics.roc_auc_score(truth == c, scores[:, c])
        if 0 < (truth == c).sum() < len(truth)
        else None
        for c in classes
    ]
    scored = [c for c in classes if aucs[c] is not None]
    precision, recall, f1, count = metrics.precision_recall_fscore_support(
        truth, predicted, labels=classes, zero_division=0
    )
    macro = metrics.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )
    right = stats.binomtest(int((truth == predicted).sum()), len(truth))
    return {
        "truth": truth.tolist(),
        "sixteenths": scores.tolist(),
        "metrics": {
            "count": len(truth),
            "accuracy": metrics.accuracy_score(truth, predicted),
            "accuracy_interval": list(right.proportion_ci(method="wilson")),
            "macro_precision": macro[0],
            "macro_recall": macro[1],
            "macro_f1": macro[2],
            "macro_auc": metrics.roc_auc_score(one_hot[:, scored], scores[:, scored])
            if scored
            else None,
            "micro_auc": metrics.roc_auc_score(one_hot, scores, average="micro"),
            "classes": {
                str(c): {
                    "count": int(count[c]),
                    "predicted": int((predicted == c).sum()),
                    "precision": precision[c],
                    "recall": recall[c],
                    "f1": f1[c],
                    "auc": aucs[c],
                }
                for c in classes
            },
            "confusion": metrics.confusion_matrix(truth, predicted, labels=classes).tolist(),
        },
    }


def main() -> None:
    cases = {
        "two classes": draw(1, 30, 2, [0, 1], [0, 1]),
        "uneven classes": draw(2, 60, 4, [0, 0, 0, 1, 1, 2, 3], [0, 1, 2, 3]),
        "a class that is only an answer": draw(3, 40, 4, [0, 1, 3], [0, 1, 2, 3]),
        "a class that is only a label": draw(4, 30, 3, [0, 1, 2], [0, 2]),
        "a class that is neither": draw(5, 30, 4, [0, 2, 3], [0, 2, 3]),
        "one label": draw(6, 10, 3, [1], [0, 1, 2]),
        "one photo": draw(7, 1, 3, [2], [0, 1, 2]),
        "all tied": (np.array([0, 1, 2, 3, 3]), np.full((5, 4), 4)),
        "all right": (np.array([0, 1, 1]), np.array([[16, 0], [0, 16], [7, 9]])),
    }
    lines = [f'"{name}": {json.dumps(record(*case))}' for name, case in cases.items()]
    target = Path(__file__).with_name("metrics.json")
    target.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
