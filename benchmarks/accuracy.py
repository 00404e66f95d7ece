"""Test accuracy of one recipe in Lithoscope and in PyTorch, on one split, over several seeds.

PyTorch follows the recipe and the split that each of Lithoscope's runs wrote. Every result is
printed as it comes and kept in the output folder, so the same command goes on after a stop.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from harness import TUNED_ALLOCATOR, arguments, print_table, run

TWIN = Path(__file__).with_name("fine_tune.py")
OVERRIDES = ["epochs", "size", "tiles"]
Scores = dict[str, float]


def train_ours(options: argparse.Namespace, seeds: list[int]) -> tuple[Path, Scores]:
    """Adds the last seed's run to a study, whose first seed decides the split for all."""
    study = options.output / "lithoscope"
    words = ["study", options.photos, "-o", study, "--seed", ",".join(map(str, seeds))]
    words += ["--recipe", options.recipe, "--split", options.split, "--threads", options.threads]
    words += [f"--{key}={vars(options)[key]}" for key in OVERRIDES if vars(options)[key]]
    run([options.lithoscope, *words])
    [folder] = study.glob(f"runs/*_seed{seeds[-1]}")
    metrics = json.loads((folder / "metrics.json").read_text())
    return folder, {key: metrics[key]["accuracy"] for key in ["photos", "views"] if key in metrics}


def train_theirs(options: argparse.Namespace, folder: Path) -> Scores:
    result = options.output / f"pytorch_{folder.name}.json"
    if not result.exists():
        words = [folder, result.with_suffix(""), "--lithoscope", options.lithoscope]
        command = [sys.executable, TWIN, *words, "--threads", options.threads]
        result.write_text(run(command, TUNED_ALLOCATOR).output)
    scores: Scores = json.loads(result.read_text())
    return scores


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--recipe", default="fine-tune")
    for key in OVERRIDES:
        parser.add_argument(f"--{key}", help="in place of the recipe's")
    parser.add_argument("--split", default="6:1:3", help="a large test part is less noisy")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    columns: dict[str, list[float]] = {}
    for count, seed in enumerate(options.seeds, 1):
        folder, ours = train_ours(options, options.seeds[:count])
        print(f"Lithoscope, seed {seed}: {ours}", file=sys.stderr)
        theirs = train_theirs(options, folder)
        print(f"PyTorch, seed {seed}: {theirs}", file=sys.stderr)
        for unit in ours:
            columns.setdefault(f"Lithoscope, {unit}", []).append(ours[unit])
            columns.setdefault(f"PyTorch, {unit}", []).append(theirs[unit])
    cells = [
        [f"{value:.3f}" for value in [*column, statistics.mean(column)]]
        for column in columns.values()
    ]
    print_table(["Seed", *columns], list(zip([*options.seeds, "mean"], *cells, strict=True)))


if __name__ == "__main__":
    main()
