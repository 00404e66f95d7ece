"""The default's peer: DINOv2-small's features from timm, and scikit-learn's logistic regression.

As a program, it prints its accuracy and its seconds on a run's folds, for each choice of tokens.
"""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networks
import numpy as np
import timm
import torch
from harness import HAS_BF16, read_table
from PIL import Image, UnidentifiedImageError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from torchvision.transforms.v2.functional import pil_to_tensor
from views import on_white

CHECKPOINT = "vit_small_patch14_dinov2.lvd142m"
SIZE = 224
FORMAT = torch.bfloat16 if HAS_BF16 else torch.float32
STRENGTHS = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
INNER_FOLDS = 3


@dataclass
class Features:
    # By each photo's path below the folder: [views, class token and mean patch token, channels].
    tokens: dict[str, Any]
    seconds: float


def five_views(photo: Image.Image) -> Any:
    width, height = photo.width / 2, photo.height / 2
    quarters = [(x, y, x + width, y + height) for y in (0, height) for x in (0, width)]
    views = [
        photo.resize((SIZE, SIZE), Image.Resampling.BILINEAR, box) for box in [None, *quarters]
    ]
    return networks.normalize(torch.stack([pil_to_tensor(view) for view in views]))


def compute(folder: Path) -> Features:
    start = time.perf_counter()
    model = timm.create_model(CHECKPOINT, pretrained=True, num_classes=0, img_size=SIZE)
    model = model.eval().to(FORMAT)
    tokens = {}
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        try:
            views = five_views(on_white(file))
        except UnidentifiedImageError:
            continue
        with torch.inference_mode():
            output = model.forward_features(views.to(FORMAT)).float()
        both = torch.stack([output[:, 0], output[:, 1:].mean(1)], 1)
        tokens[str(file.relative_to(folder))] = both.numpy()
    return Features(tokens, time.perf_counter() - start)


def answers(learned: Any, labels: Any, tested: Any, strengths: list[float]) -> list[Any]:
    """For each C, the tested photos' classes, from the mean of their views' probabilities."""
    _, views, channels = learned.shape
    scaler = StandardScaler().fit(learned.reshape(-1, channels))
    rows, asked = (scaler.transform(each.reshape(-1, channels)) for each in (learned, tested))
    model = LogisticRegression(max_iter=1000, tol=1e-3, warm_start=True)
    found = []
    for strength in strengths:
        model.set_params(C=strength).fit(rows, labels.repeat(views))
        probabilities = model.predict_proba(asked).reshape(len(tested), views, -1).mean(1)
        found.append(model.classes_[probabilities.argmax(1)])
    return found


def tuned_answers(learned: Any, labels: Any, specimens: Any, tested: Any) -> Any:
    """With C chosen by folds of the learned specimens."""
    right = np.zeros(len(STRENGTHS))
    for inner, held in GroupKFold(INNER_FOLDS).split(learned, groups=specimens):
        found = answers(learned[inner], labels[inner], learned[held], STRENGTHS)
        right += [(each == labels[held]).sum() for each in found]
    return answers(learned, labels, tested, [STRENGTHS[right.argmax()]])[0]


def cross_validate(views: Any, split: list[dict[str, str]]) -> float:
    """The accuracy over a run's folds. As the run does, it then fits a model to every photo."""
    labels, specimens, folds = (
        np.array([row[column] for row in split]) for column in ("label", "specimen", "fold")
    )
    right = 0
    for fold in set(folds):
        rest, held = folds != fold, folds == fold
        found = tuned_answers(views[rest], labels[rest], specimens[rest], views[held])
        right += int((found == labels[held]).sum())
    tuned_answers(views, labels, specimens, views[:1])
    return right / len(split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("split", type=Path, help="the run's split.csv")
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    split, features = read_table(options.split), compute(options.photos)
    names = (str(Path(row["file"]).relative_to(options.photos)) for row in split)
    tokens = np.stack([features.tokens[name] for name in names])
    choices = {"class token": tokens[:, :, 0], "both tokens": tokens.reshape(len(split), 5, -1)}
    results = {}
    for title, views in choices.items():
        start = time.perf_counter()
        accuracy = cross_validate(views, split)
        results[title] = [accuracy, features.seconds + time.perf_counter() - start]
    print(json.dumps(results))


if __name__ == "__main__":
    main()
