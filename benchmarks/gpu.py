"""Training and Score-CAM on a GPU, beside PyTorch's best on the same card. It draws its photos."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import torch
import torchvision
from harness import BUILT, print_table, read_table, run
from torch import nn

ARCHITECTURES = {"efficientnet-b0": "efficientnet_b0", "mobilenet-v2": "mobilenet_v2"}
CLASSES, PHOTOS_PER_CLASS, SIZE = 7, 256, 224


def draw(folder: Path) -> None:
    for label in range(CLASSES):
        (folder / str(label)).mkdir(parents=True)
        for index in range(PHOTOS_PER_CLASS):
            grains = torch.randint(0, 256, (3, 32, 32), dtype=torch.uint8)
            photo = grains.repeat_interleave(8, 1).repeat_interleave(8, 2)
            torchvision.io.write_jpeg(photo, str(folder / str(label) / f"{index}.jpg"))


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The best of three rounds, the first of which also tunes cuDNN."""
    times = []
    for _ in range(3):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / repeats)
    return min(times)


def network(arch: str) -> Any:
    model = torchvision.models.get_model(ARCHITECTURES[arch], num_classes=CLASSES)
    return model.to("cuda", memory_format=torch.channels_last)


def peer_training(arch: str, batch: int) -> float:
    model = network(arch)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    views = torch.randn(batch, 3, SIZE, SIZE, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(CLASSES, (batch,), device="cuda")

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(views), labels)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()

    return batch / seconds(step, 20)


def peer_score_cam() -> float:
    """One view's masked passes, which pytorch-grad-cam repeats for each class."""
    model, view = network("efficientnet-b0").eval(), torch.randn(1, 3, SIZE, SIZE, device="cuda")

    def passes() -> None:
        masks = nn.functional.interpolate(model.features(view), SIZE, mode="bilinear")[0, :, None]
        low, high = masks.amin((2, 3), keepdim=True), masks.amax((2, 3), keepdim=True)
        for some in ((masks - low) / (high - low + 1e-8)).split(256):
            model((view * some).contiguous(memory_format=torch.channels_last))

    with torch.inference_mode(), torch.autocast("cuda", torch.bfloat16):
        return seconds(passes, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lithoscope", type=Path, default=BUILT, help="built with --features gpu")
    parser.add_argument("--batch", type=int, default=32)
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    rows: list[list[object]] = []

    def row(title: str, ours: float, theirs: float) -> None:
        rows.append([title, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"])

    def lithoscope(*words: object) -> float:
        return run([options.lithoscope, *words, "--device", "gpu"]).seconds

    with tempfile.TemporaryDirectory() as name:
        folder, photos = Path(name), Path(name, "photos")
        draw(photos)
        for arch in ARCHITECTURES:
            flags = (
                f"--arch {arch} --weights none --tiles 0 --split 1:0:0 --specimen none --epochs 6"
            )
            lithoscope(
                "train", photos, "-o", folder / arch, *flags.split(), "--batch", options.batch
            )
            epochs = read_table(folder / arch / "history.csv")[1:]
            ours = median(int(it["views"]) / float(it["seconds"]) for it in epochs)
            row(f"Training {arch}", ours, peer_training(arch, options.batch))

        # The difference between few and many photos leaves out starting and compiling.
        files = sorted((photos / "0").iterdir())
        words = ["-o", folder / "why", "--method", "score-cam", "--class", "all", "--no-score"]
        few, many = (
            lithoscope("explain", folder / "efficientnet-b0", *files[:count], *words)
            for count in (2, 42)
        )
        ours, theirs = 40 / (many - few), 1 / peer_score_cam()
        row("Score-CAM, seven classes, a pass for each", ours, theirs / CLASSES)
        row("The same, with PyTorch's passes shared too", ours, theirs)
    print_table(
        [torch.cuda.get_device_name(), "Lithoscope, views/s", "PyTorch, views/s", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
