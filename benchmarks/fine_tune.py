"""Fine-tunes with PyTorch on a run's split or folds, and prints the test accuracies as JSON."""

import argparse
import copy
import json
import math
import re
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import networks
import torch
import views
from harness import BUILT, read_table
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from views import Photo, Recipe

OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
UNSUPPORTED = ["patience", "class_weights", "stochastic_depth"]
RECIPES = Path(__file__).parent.parent / "crates" / "core" / "recipes"


def recompute(block: nn.Module) -> None:
    """Makes a block compute its values again for the backward pass: the same, in less memory."""
    norms = [module for module in block.modules() if isinstance(module, nn.BatchNorm2d)]

    @contextmanager
    def statistics_kept() -> Iterator[None]:
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.momentum = 0.0
        try:
            yield
        finally:
            for norm, momentum in zip(norms, momenta, strict=True):
                norm.momentum = momentum

    block.forward = partial(  # type: ignore[method-assign]
        checkpoint,
        block.forward,
        use_reentrant=False,
        context_fn=lambda: (nullcontext(), statistics_kept()),
    )


def logits(model: nn.Module, batch: Tensor) -> Tensor:
    device = next(model.parameters()).device
    scores: Tensor = model(networks.normalize(batch.to(device)))
    return scores.cpu()


def score(model: nn.Module, photos: list[Photo], size: int) -> dict[str, float]:
    """Accuracy by photo, from the mean over its views, and by view."""
    model.eval()
    right_photos = right_views = 0
    for photo in photos:
        batch = torch.stack([views.plain(photo.image, box, size) for box in photo.answered])
        with torch.no_grad():
            probabilities = logits(model, batch).softmax(1)
        right_photos += int(probabilities.mean(0).argmax() == photo.label)
        right_views += int((probabilities.argmax(1) == photo.label).sum())
    return {
        "photos": right_photos / len(photos),
        "views": right_views / sum(len(photo.answered) for photo in photos),
    }


def rate(recipe: Recipe, step: int, steps: int) -> float:
    warmup: int = round(recipe["warmup"] * steps)
    if step < warmup:
        return (step + 1) / warmup
    done = (step - warmup) / (steps - warmup)
    shares = {"constant": 1.0, "lambda": 1 - done, "cosine": 0.5 * (1 + math.cos(math.pi * done))}
    return shares[recipe["schedule"]]


def train(model: nn.Module, recipe: Recipe, parts: dict[str, list[Photo]], log: Path) -> None:
    """Leaves the model at its best validation epoch, the later on a tie. Goes on after a stop."""
    optimizer = OPTIMIZERS[recipe["optimizer"]](
        model.parameters(), recipe["lr"], weight_decay=recipe["weight_decay"], fused=True
    )
    sources = [(photo, box) for photo in parts["train"] for box in photo.learned]
    batches = math.ceil(len(sources) / recipe["batch"])
    steps = batches * recipe["epochs"]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate(recipe, step, steps))
    best, kept = -1.0, model.state_dict()
    history = ["epoch,views,train_loss,validation_accuracy,processor_seconds\n"]
    saved, draft = log.with_suffix(".pt"), log.with_suffix(".draft")
    changing: list[Any] = [model, optimizer, schedule]
    if saved.exists():
        best, kept, history, random, states = torch.load(saved)
        torch.set_rng_state(random)
        for each, state in zip(changing, states, strict=True):
            each.load_state_dict(state)
    for epoch in range(len(history), recipe["epochs"] + 1):
        model.train()
        total_loss, start = 0.0, time.process_time()
        for indices in torch.randperm(len(sources)).tensor_split(batches):
            drawn = [sources[index] for index in indices]
            batch = torch.stack([views.augmented(photo.image, box, recipe) for photo, box in drawn])
            loss = nn.functional.cross_entropy(
                logits(model, batch),
                torch.tensor([photo.label for photo, _ in drawn]),
                label_smoothing=recipe["label_smoothing"],
            )
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
            total_loss += loss.item() * len(drawn)
        validated = parts["validation"]
        accuracy = score(model, validated, recipe["size"])["photos"] if validated else 0.0
        if accuracy >= best:
            best, kept = accuracy, copy.deepcopy(model.state_dict())
        figures = [total_loss / len(sources), accuracy, time.process_time() - start]
        history.append(f"{epoch},{len(sources)},{','.join(f'{x:.4f}' for x in figures)}\n")
        log.write_text("".join(history))
        states = [each.state_dict() for each in changing]
        torch.save([best, kept, history, torch.get_rng_state(), states], draft)
        draft.replace(saved)
    model.load_state_dict(kept)


def read_recipe(options: argparse.Namespace) -> Recipe:
    chosen = RECIPES / f"{options.recipe}.toml" if options.recipe else options.run / "recipe.toml"
    recipe: Recipe = {}
    for text in [(RECIPES / "fine-tune.toml").read_text(), chosen.read_text(), *options.set]:
        recipe |= tomllib.loads(text)
    if (
        (recipe["arch"], recipe["weights"]) != ("efficientnet-b0", "pretrained")
        or recipe["optimizer"] not in OPTIMIZERS
        or any(recipe[key] for key in UNSUPPORTED)
    ):
        raise SystemExit(f"this needs a pretrained B0, Adam or AdamW, and none of {UNSUPPORTED}")
    return {**recipe, "size": 224} if recipe["size"] == "native" else recipe


def create(recipe: Recipe, classes: int) -> nn.Module:
    torch.manual_seed(recipe["seed"])
    model = networks.create(recipe["arch"], classes, pretrained=True, drop=recipe["dropout"])
    for parameter in model.get_submodule("classifier").parameters():
        nn.init.zeros_(parameter)
    if recipe["batch"] * recipe["size"] ** 2 > 64 * 224**2:
        # These hold most of an EfficientNet's values. With them, 104 views of 224² took 14.6 GB.
        for name, block in model.named_modules():
            if re.fullmatch(r"blocks\.[012]\.\d+", name):
                recompute(block)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("output", type=Path, help="a folder for each training's history and state")
    parser.add_argument("--recipe", help="a built-in one, in place of the run's")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--lithoscope", type=Path, default=BUILT, help="it chooses the tiles")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu", help="such as cuda")
    parser.add_argument("--folds", nargs="+", help="these alone, so that several can run at once")
    options = parser.parse_args()
    recipe = read_recipe(options)
    torch.set_num_threads(options.threads)
    options.output.mkdir(parents=True, exist_ok=True)

    rows = read_table(options.run / "split.csv")
    classes = sorted({row["label"] for row in rows})
    labels = {row["file"]: classes.index(row["label"]) for row in rows}
    photos = views.read_photos(options.lithoscope, labels, recipe)
    scores, tested, seconds = [], [], 0.0
    for fold in options.folds or sorted({row.get("fold", "1") for row in rows}):
        parts: dict[str, list[Photo]] = {"train": [], "validation": [], "test": []}
        for row in rows:
            parts["test" if row.get("fold") == fold else row["part"]].append(photos[row["file"]])
        log = options.output / f"history-{fold}.csv"
        model = create(recipe, len(classes)).to(options.device)
        train(model, recipe, parts, log)
        scores.append(score(model, parts["test"], recipe["size"]))
        tested.append(len(parts["test"]))
        seconds += sum(float(epoch["processor_seconds"]) for epoch in read_table(log))
    means = {unit: fmean([each[unit] for each in scores], tested) for unit in scores[0]}
    print(json.dumps({**means, "tested": sum(tested), "processor_seconds": seconds}))


if __name__ == "__main__":
    main()
