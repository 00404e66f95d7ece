"""Test accuracy of one recipe in Lithoscope and in PyTorch, on one split, over several seeds.

Lithoscope draws the split once. PyTorch then follows the recipe that each run wrote.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from harness import KEEP_FREED_MEMORY, arguments, print_table, read_table, run

TWIN = Path(__file__).with_name("fine_tune.py")


def freeze_split(options: argparse.Namespace, folder: Path) -> Path:
    """Links the photos into train, validation and test folders, so that no seed moves them."""
    trial = ["--epochs", 1, "--weights", "none", "--size", 32, "--split", options.split]
    run([options.lithoscope, "train", options.photos, "-o", folder / "trial", *trial])
    for row in read_table(folder / "trial" / "split.csv"):
        link = folder / "photos" / row["part"] / row["label"] / Path(row["file"]).name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(Path(row["file"]).resolve())
    return folder / "photos"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", default="6:1:3", help="a large test part is less noisy")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as name:
        photos = freeze_split(options, Path(name))
        for seed in options.seeds:
            folder, threads = Path(name) / f"seed-{seed}", ["--threads", options.threads]
            words = ["train", photos, "-o", folder, "--arch", "efficientnet-b0", "--seed", seed]
            ours = run([options.lithoscope, *words, *threads, "--json"])
            theirs = run([sys.executable, TWIN, folder, *threads], KEEP_FREED_MEMORY)
            tested = ours.json()["photos"]
            results.append([tested["accuracy"], theirs.json(), ours.seconds, theirs.seconds])
    means = [statistics.mean(column) for column in zip(*results, strict=True)]
    rows = [
        [name, f"{row[0]:.3f}", f"{row[1]:.3f}", f"{row[2]:.0f}", f"{row[3]:.0f}"]
        for name, row in zip([*options.seeds, "mean"], [*results, means], strict=True)
    ]
    title = f"Seed ({tested['count']} test photos)"
    print_table([title, "Lithoscope", "PyTorch", "Lithoscope, s", "PyTorch, s"], rows)


if __name__ == "__main__":
    main()
