"""Repeats a run's recipe and split with PyTorch, and prints the test accuracy."""

import argparse
import copy
import math
import tomllib
from pathlib import Path
from typing import Any

import networks
import torch
from harness import read_table
from PIL import Image, ImageOps
from torch import Tensor, nn
from torchvision.transforms import v2

Photos = list[tuple[Image.Image, int]]


def answer_views(photo: Image.Image, size: int) -> Tensor:
    """The whole photo and its four quarters."""
    width, height = photo.width / 2, photo.height / 2
    quarters = [(x, y, x + width, y + height) for y in (0, height) for x in (0, width)]
    views = [
        photo.resize((size, size), Image.Resampling.BILINEAR, box) for box in [None, *quarters]
    ]
    return networks.normalize(torch.stack([v2.functional.pil_to_tensor(view) for view in views]))


@torch.no_grad()
def accuracy(model: nn.Module, photos: Photos, size: int) -> float:
    model.eval()
    answers = [model(answer_views(photo, size)).softmax(1).mean(0).argmax() for photo, _ in photos]
    right = sum(int(answer) == label for answer, (_, label) in zip(answers, photos, strict=True))
    return right / len(photos)


def rate(recipe: dict[str, Any], step: int, steps: int) -> float:
    warmup = round(recipe["warmup"] * steps)
    if step < warmup:
        return float((step + 1) / warmup)
    return 0.5 * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup)))


def train(model: nn.Module, recipe: dict[str, Any], parts: dict[str, Photos]) -> None:
    """Leaves the model at its best validation epoch, the later on a tie."""
    crop = v2.RandomResizedCrop(recipe["size"], scale=(recipe["min_area"], 1))
    flips = [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]
    augment = v2.Compose([crop, *flips, v2.PILToTensor()])
    optimizer = torch.optim.AdamW(
        model.parameters(), recipe["lr"], weight_decay=recipe["weight_decay"], fused=True
    )
    batches = math.ceil(len(parts["train"]) / recipe["batch"])
    steps = batches * recipe["epochs"]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate(recipe, step, steps))
    best, kept = -1.0, model.state_dict()
    for _ in range(recipe["epochs"]):
        model.train()
        for indices in torch.randperm(len(parts["train"])).tensor_split(batches):
            photos, labels = zip(*(parts["train"][index] for index in indices), strict=True)
            logits = model(networks.normalize(torch.stack([augment(photo) for photo in photos])))
            loss = nn.functional.cross_entropy(
                logits, torch.tensor(labels), label_smoothing=recipe["label_smoothing"]
            )
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        score = accuracy(model, parts["validation"], recipe["size"])
        if score >= best:
            best, kept = score, copy.deepcopy(model.state_dict())
    model.load_state_dict(kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    recipe = tomllib.loads((options.run / "recipe.toml").read_text())
    torch.set_num_threads(options.threads)
    torch.manual_seed(recipe["seed"])

    rows = read_table(options.run / "split.csv")
    classes = sorted({row["label"] for row in rows})
    parts: dict[str, Photos] = {"train": [], "validation": [], "test": []}
    for row in rows:
        photo = ImageOps.exif_transpose(Image.open(row["file"])).convert("RGB")
        parts[row["part"]].append((photo, classes.index(row["label"])))

    model = networks.create(recipe["arch"], len(classes), pretrained=True)
    for parameter in model.get_submodule("classifier").parameters():
        nn.init.zeros_(parameter)
    train(model, recipe, parts)
    print(accuracy(model, parts["test"], recipe["size"]))


if __name__ == "__main__":
    main()
