"""The default recipe beside a linear probe in scikit-learn, on the same folds by specimen.

It also times a second training with 5% of the labels swapped, counts the swaps that head the list
of probably mislabelled photos, and asks the model about blank frames and other collections.
"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import TUNED_ALLOCATOR, Finished, arguments, print_table, read_table, run
from PIL import Image

PEER = Path(__file__).with_name("linear_probe.py")
SWAPPED_SHARE = 0.05
FOREIGN_PHOTOS = 200
Split = list[dict[str, str]]


def train(options: argparse.Namespace, folder: Path, name: str, *flags: object) -> Finished:
    words = ["train", options.photos, "-o", folder / name, "--overwrite", "--json", *flags]
    cache = {"LITHOSCOPE_CACHE": str(folder / "features")}
    return run([options.lithoscope, *words, "--threads", options.threads], cache)


def our_row(title: str, finished: Finished) -> list[str]:
    accuracy, calibration = finished.json()["photos"]["accuracy"], finished.json()["calibration"]
    error = f"{calibration['error']:.3f} ({calibration['noise']:.3f})"
    return [title, f"{accuracy:.3f}", f"{finished.seconds:.0f}", error]


def peer_rows(options: argparse.Namespace, split: Path) -> list[list[str]]:
    command = [sys.executable, PEER, options.photos, split, "--threads", options.threads]
    return [
        [f"timm and scikit-learn, {title}", f"{accuracy:.3f}", f"{seconds:.0f}", ""]
        for title, (accuracy, seconds) in run(command, TUNED_ALLOCATOR).json().items()
    ]


def swap_rows(options: argparse.Namespace, folder: Path, split: Split) -> list[list[str]]:
    chance, classes = random.Random(0), sorted({row["label"] for row in split})
    swapped = {row["file"] for row in chance.sample(split, round(SWAPPED_SHARE * len(split)))}
    with (folder / "swapped.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "specimen"])
        for row in split:
            others = [name for name in classes if name != row["label"]]
            label = chance.choice(others) if row["file"] in swapped else row["label"]
            table.writerow([Path(row["file"]).relative_to(options.photos), label, row["specimen"]])
    again = train(options, folder, "swapped", "--labels", folder / "swapped.csv")
    listed = [suspect["file"] in swapped for suspect in again.json()["mislabelled"]]
    count = len(swapped)
    return [
        ["Training again after relabelling", f"{again.seconds:.1f} s"],
        [f"Swaps among the first {count} listed", f"{sum(listed[:count])} of {count}"],
        [f"Swaps among all {len(listed)} listed", f"{sum(listed)} of {count}"],
    ]


def draw_blanks(folder: Path) -> Path:
    """Black to white, and the tints of an empty slide, each with and without sensor noise."""
    folder.mkdir(exist_ok=True)
    chance = np.random.default_rng(0)
    colours = [(level,) * 3 for level in range(0, 256, 51)] + [(235, 225, 200), (90, 130, 220)]
    for index, colour in enumerate(colours):
        for noise in (0, 2, 6):
            pixels = chance.normal(colour, noise, (480, 640, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"{index}-{noise}.jpg", quality=90)
    return folder


def unfamiliar_row(options: argparse.Namespace, model: Path, photos: Path) -> list[str]:
    files = sorted(path for path in photos.rglob("*") if path.is_file())
    files = random.Random(0).sample(files, min(len(files), FOREIGN_PHOTOS))
    words = ["predict", model, *files, "--json", "--threads", options.threads]
    lines = run([options.lithoscope, *words]).json_lines()
    flags = [line["unfamiliar"] for line in lines if "error" not in line]
    return [f"Unfamiliar in {photos.name}", f"{sum(flags)} of {len(flags)}"]


def measure(options: argparse.Namespace, folder: Path) -> None:
    if (folder / "features").exists():
        raise SystemExit(f"{folder} holds features, which would flatter the time; give a new one")
    ours = train(options, folder, "default")
    split = read_table(folder / "default" / "split.csv")
    rows = [our_row("Lithoscope", ours), *peer_rows(options, folder / "default" / "split.csv")]
    for recipe in options.recipes:
        other = train(options, folder, recipe, "--recipe", recipe, "--folds", 5)
        assert read_table(folder / recipe / "split.csv") == split
        rows.append(our_row(f"Lithoscope, `{recipe}`", other))
    print_table([options.photos.name, "Accuracy", "Seconds", "Calibration error (noise)"], rows)

    flagged = (ours.json()["unfamiliar"] or {"count": 0})["count"]
    checks = swap_rows(options, folder, split)
    checks.append(["Unfamiliar among held-out photos", f"{flagged} of {len(split)}"])
    for photos in [draw_blanks(folder / "blank-frames"), *options.foreign]:
        checks.append(unfamiliar_row(options, folder / "default", photos))
    print_table(["Check", "Result"], checks)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--foreign", type=Path, nargs="*", default=[], help="other collections")
    parser.add_argument("--recipes", nargs="*", default=[], help="to run on the same folds")
    parser.add_argument("-o", "--output", type=Path, help="a new folder that keeps the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        measure(options, options.output or Path(name))


if __name__ == "__main__":
    main()
