"""Which views a photo should be described by: fewer, more scales, or flips.

timm computes the default recipe's features, and the head is the default's, in PyTorch. Each choice
is scored over several deals of the run's specimens into folds, none of them the run's own.
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import networks
import numpy as np
import torch
from harness import print_table, read_table
from PIL import Image
from sklearn.model_selection import StratifiedGroupKFold
from torch import Tensor, nn
from views import QUARTERS, WHOLE, Region, on_white, pixel_box, plain

SIZE, FOLDS, LANDMARKS, STEPS = 224, 5, 1024, 20
PENALTIES = [0.02, 0.005, 0.001]
TEMPERATURES = [0.1 * 1.15**step for step in range(24)]

CENTRE: Region = (0.25, 0.25, 0.5, 0.5)
NINTHS: list[Region] = [(x / 3, y / 3, 1 / 3, 1 / 3) for y in range(3) for x in range(3)]
REGIONS = [WHOLE, *QUARTERS, CENTRE, *NINTHS]
# The first five regions follow these again, flipped. The default comes first.
CHOICES = {
    "The photo and its quarters": range(5),
    "The photo alone": [0],
    "The photo and its centre": [0, 5],
    "The photo and two quarters": [0, 1, 4],
    "The quarters alone": range(1, 5),
    "The photo and its quarters, each flipped too": [*range(5), *range(15, 20)],
    "The photo, its quarters and its ninths": [*range(5), *range(6, 15)],
}


def cut(photo: Image.Image) -> Tensor:
    views = torch.stack([plain(photo, pixel_box(photo, region), SIZE) for region in REGIONS])
    return torch.cat([views, views[:5].flip(3)])


def describe(model: Any, views: Tensor) -> Tensor:
    blocks = model.get_intermediate_layers(
        networks.normalize(views), [5, 11], return_prefix_tokens=True, norm=True
    )
    return torch.cat([blocks[-1][1][:, 0], *(patches.mean(1) for patches, _ in blocks)], 1)


def likenesses(features: Tensor, learned: Tensor) -> Tensor:
    """Of each view to landmarks from the learned photos, whitened."""
    pool = features[learned].flatten(0, 1)
    landmarks = pool[torch.randperm(len(pool))[:LANDMARKS]]
    mean, deviation = landmarks.mean(0), (landmarks.var(0) + 1e-6).sqrt()
    views, marks = (
        nn.functional.normalize((it - mean) / deviation, dim=-1) for it in (features, landmarks)
    )
    among = (marks @ marks.T - 1).exp() + 1e-3 * torch.eye(len(marks), device=marks.device)
    whitening: Tensor = torch.linalg.cholesky(among).inverse()
    return (views @ marks.T - 1).exp() @ whitening.T


def fits(rows: Tensor, labels: Tensor, learns: Tensor) -> list[Tensor]:
    """For each penalty, logits [photos, views, models, classes]. `learns` is [photos, models]."""
    views, truth = rows.shape[1], nn.functional.one_hot(labels)[:, None, None]
    used = rows[learns[:, -1]].flatten(0, 1)
    curvature = 0.4 * used.T @ used / views
    weights = rows.new_zeros(rows.shape[2], learns.shape[1] * truth.shape[3])
    found = []

    def logits(weights: Tensor) -> Tensor:
        return (rows @ weights).unflatten(2, (learns.shape[1], -1))

    for penalty in PENALTIES:
        bound = (curvature + penalty * torch.eye(len(curvature), device=rows.device)).inverse()
        previous = weights
        for step in range(STEPS):
            ahead = weights + (weights - previous) * step / (step + 3)
            errors = (logits(ahead).softmax(3) - truth) * learns[:, None, :, None] / views
            slope = rows.flatten(0, 1).T @ errors.flatten(2).flatten(0, 1) + penalty * ahead
            previous, weights = weights, ahead - bound @ slope
        found.append(logits(weights))
    return found


def deal(labels: Tensor, specimens: Any, seed: int) -> Tensor:
    folds, dealer = (
        torch.zeros_like(labels),
        StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed),
    )
    for fold, (_, held) in enumerate(dealer.split(specimens, labels.cpu(), specimens)):
        folds[held] = fold
    return folds


def accuracy(features: Tensor, labels: Tensor, folds: Tensor) -> float:
    """The other folds choose the penalty and the temperature for each."""
    right, every = 0, torch.arange(FOLDS + 1, device=folds.device)
    for fold in range(FOLDS):
        learned = folds != fold
        learns = learned[:, None] & (folds[:, None] != every)
        tried = fits(likenesses(features, learned), labels, learns)
        photos = torch.arange(len(labels), device=folds.device)
        held_out = torch.stack([logits[photos, :, folds] for logits in tried])
        scaled = torch.stack([held_out / temperature for temperature in TEMPERATURES], 1)
        probabilities = scaled.softmax(4).mean(3).flatten(0, 1)
        best = probabilities[:, photos, labels][:, learned].log().sum(1).argmax()
        right += int((probabilities[best].argmax(1) == labels)[~learned].sum())
    return right / len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="its split.csv gives the photos and specimens")
    parser.add_argument("--deals", type=int, default=5)
    parser.add_argument("--device", default="cpu", help="such as cuda")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    split = read_table(options.run / "split.csv")
    model = networks.create("dinov2-small", 0, pretrained=True).eval().to(options.device)
    photos = (cut(on_white(row["file"])).to(options.device) for row in split)
    features = torch.stack([describe(model, views) for views in photos])
    _, classes = np.unique([row["label"] for row in split], return_inverse=True)
    labels, specimens = torch.tensor(classes).to(options.device), [row["specimen"] for row in split]
    deals = [deal(labels, specimens, seed) for seed in range(options.deals)]
    scores = {
        title: [accuracy(features[:, list(views)], labels, folds) for folds in deals]
        for title, views in CHOICES.items()
    }
    rows, default = [], next(iter(scores.values()))
    for title, found in scores.items():
        gains = [100 * (ours - theirs) for ours, theirs in zip(found, default, strict=True)]
        gain = f"{fmean(gains):+.1f} ± {stdev(gains):.1f}"
        rows.append([title, len(CHOICES[title]), f"{fmean(found):.3f}", gain])
    print_table(["Choice", "Views", "Accuracy", "Points over the default, by deal"], rows)


if __name__ == "__main__":
    main()
