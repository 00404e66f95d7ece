"""Training and inference against the peers, each at its best, in one run.

Lithoscope is timed as a whole command, from files to results. The peers are timed on the network
alone, with their views ready in memory, in turns with that command.
"""

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import HAS_BF16, arguments, print_table, read_table, run
from PIL import Image
from rival import PEERS, Rival

AVX2 = {"LITHOSCOPE_ISA": "avx2", "ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def shared(options: argparse.Namespace) -> list[object]:
    return ["--arch", options.arch, "--threads", options.threads]


def train_command(options: argparse.Namespace, *words: object) -> list[object]:
    train = [options.lithoscope, "train", options.photos, "--split", "1:0:0"]
    return [*train, *shared(options), *words]


def training(options: argparse.Namespace, folder: Path, cap: dict[str, str]) -> None:
    words = ["-o", folder, "--overwrite", "--tiles", 0, "--batch", 32, "--epochs", options.epochs]
    words += ["--size", 224, "--weights", options.weights]
    variants: list[list[str]] = [[], ["--bf16"]] if HAS_BF16 and not cap else [[]]
    if options.compile:
        variants += [[*flags, "--compile"] for flags in variants]
    with ExitStack() as stack:
        rivals = [
            stack.enter_context(Rival(["pytorch", *flags, *shared(options)], cap))
            for flags in variants
        ]
        ours = run(train_command(options, *words), cap, [it.take_turn for it in rivals])
    speed = sum(int(epoch["views"]) for epoch in read_table(folder / "history.csv")) / ours.seconds
    rows = [["Lithoscope", f"{speed:.1f}", f"{ours.peak_megabytes:.0f}", "", ""]]
    for flags, theirs in zip(variants, rivals, strict=True):
        name = " ".join(["PyTorch", *(flag.strip("-") for flag in flags)])
        figures = [f"{theirs.speed:.1f}", f"{theirs.peak_megabytes:.0f}"]
        ratios = [speed / theirs.speed, speed / theirs.top_speed]
        rows.append([name, *figures, *(f"{ratio:.2f}" for ratio in ratios)])
    title = f"Training {options.arch}" + (", AVX2 alone" if cap else "")
    print_table([title, "views/s", "peak MB", "our speed, ×", "× its fastest step"], rows)


def copy_photos(run_folder: Path, folder: Path, passes: int) -> tuple[Path, Path]:
    """A run's photos several times over: as they are, and shrunk to one view."""
    originals, small = folder / "originals", folder / "small"
    originals.mkdir()
    small.mkdir()
    for index, row in enumerate(read_table(run_folder / "split.csv")):
        shrunk = Image.open(row["file"]).convert("RGB").resize((224, 224))
        for copy in range(passes):
            shutil.copyfile(row["file"], originals / f"{copy}-{index}{Path(row['file']).suffix}")
            shrunk.save(small / f"{copy}-{index}.jpg", quality=90)
    os.sync()
    return originals, small


def inference_peers() -> dict[str, list[object]]:
    engines = {"ONNX Runtime": ["onnxruntime"], "OpenVINO": ["openvino", *["--bf16"] * HAS_BF16]}
    peers: dict[str, list[object]] = {
        f"{name}, batch {batch}": [*words, "--batch", batch]
        for name, words in engines.items()
        for batch in [32, 4, 1]
    }
    return peers | {"OpenVINO, streams": [*engines["OpenVINO"], "--streams"]}


def inference(options: argparse.Namespace, folder: Path) -> None:
    network = ["--onnx", folder / "network.onnx", *shared(options)]
    run([sys.executable, PEERS, "export", *network])
    for tiles in [0, "quarters"]:
        run(
            train_command(options, "-o", folder / f"model-{tiles}", "--tiles", tiles, "--epochs", 1)
        )
    originals, small = copy_photos(folder / "model-0", folder, options.passes)
    peers, rows = inference_peers(), []
    with ExitStack() as stack:
        rivals = [stack.enter_context(Rival([*words, *network], {})) for words in peers.values()]
        for name, tiles, photos, views in [
            ("Whole photos stored at 224²", 0, small, 1),
            ("Whole photos", 0, originals, 1),
            ("Whole photos and quarters", "quarters", originals, 5),
        ]:
            for rival in rivals:
                rival.seconds_per_view.clear()
            command = [options.lithoscope, "predict", folder / f"model-{tiles}", photos, "--json"]
            ours = run(
                [*command, "--threads", options.threads], {}, [it.take_turn for it in rivals]
            )
            speeds = [views * len(ours.json_lines()) / ours.seconds, *(it.speed for it in rivals)]
            ratio = speeds[0] / max(speeds[1:])
            rows.append([name, *(f"{speed:.1f}" for speed in speeds), f"{ratio:.2f}"])
    print_table([f"{options.arch}, views/s", "Lithoscope", *peers, "× the best"], rows)


def main() -> None:
    parts = ["training", "avx2", "inference"]
    parser = arguments(__doc__)
    parser.add_argument("--arch", default="efficientnet-b0")
    parser.add_argument("--weights", default="pretrained", help="or none, which is as fast")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--passes", type=int, default=4, help="over the photos, in prediction")
    parser.add_argument("--compile", action="store_true", help="try torch.compile too (slow)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "training" in options.only:
            training(options, folder / "run", {})
        if "avx2" in options.only:
            training(options, folder / "run", AVX2)
        if "inference" in options.only:
            inference(options, folder)


if __name__ == "__main__":
    main()
