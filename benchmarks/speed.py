"""Training and inference against the peers, each at its best, in one run.

Lithoscope is timed as a whole command, from files to results. The peers are timed on the network
alone, with their views ready in memory.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import HAS_BF16, TUNED_ALLOCATOR, Finished, arguments, print_table, read_table, run
from PIL import Image

PEERS = Path(__file__).with_name("peers.py")
AVX2 = {"LITHOSCOPE_ISA": "avx2", "ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def peer(options: argparse.Namespace, words: list[object], environment: dict[str, str]) -> Finished:
    shared = ["--arch", options.arch, "--threads", options.threads]
    return run([sys.executable, PEERS, *words, *shared], TUNED_ALLOCATOR | environment)


def train(options: argparse.Namespace, words: list[object], cap: dict[str, str]) -> Finished:
    shared = ["--arch", options.arch, "--threads", options.threads, "--split", "1:0:0"]
    return run([options.lithoscope, "train", options.photos, *shared, *words], cap)


def training(options: argparse.Namespace, folder: Path, cap: dict[str, str]) -> None:
    words = ["-o", folder, "--overwrite", "--tiles", 0, "--batch", 32, "--epochs", options.epochs]
    words += ["--size", 224, "--weights", options.weights]
    ours = train(options, words, cap)
    speed = sum(int(epoch["views"]) for epoch in read_table(folder / "history.csv")) / ours.seconds
    rows = [["Lithoscope", f"{speed:.1f}", f"{ours.peak_megabytes:.0f}", "", ""]]
    variants: list[list[str]] = [[], ["--bf16"]] if HAS_BF16 and not cap else [[]]
    if options.compile:
        variants += [[*flags, "--compile"] for flags in variants]
    for flags in variants:
        theirs = peer(options, ["pytorch", *flags], cap)
        name = " ".join(["PyTorch", *(flag.strip("-") for flag in flags)])
        figures = [f"{theirs.json():.1f}", f"{theirs.peak_megabytes:.0f}"]
        ratios = [speed / theirs.json(), ours.peak_megabytes / theirs.peak_megabytes]
        rows.append([name, *figures, *(f"{ratio:.2f}" for ratio in ratios)])
    title = f"Training {options.arch}" + (", AVX2 alone" if cap else "")
    print_table([title, "views/s", "peak MB", "our speed, ×", "our memory, ×"], rows)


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


def inference(options: argparse.Namespace, folder: Path) -> None:
    onnx = folder / "network.onnx"
    peer(options, ["export", "--onnx", onnx], {})
    peers = {"ONNX Runtime": ["onnxruntime"], "OpenVINO": ["openvino", *["--bf16"] * HAS_BF16]}
    best = {}
    for name, words in peers.items():
        ways: list[list[object]] = [["--batch", batch] for batch in [32, 4, 1]]
        ways += [["--streams"]] * ("openvino" in words)
        speeds = [peer(options, [*words, "--onnx", onnx, *way], {}).json() for way in ways]
        best[f"{name}, batch 32"], best[f"{name}, at its best"] = speeds[0], max(speeds)
    rows = [[name, f"{speed:.0f}", *[""] * len(best)] for name, speed in best.items()]
    for tiles in [0, "quarters"]:
        train(options, ["-o", folder / f"model-{tiles}", "--tiles", tiles, "--epochs", 1], {})
    originals, small = copy_photos(folder / "model-0", folder, options.passes)
    for name, tiles, photos, views in [
        ("whole photos stored at 224²", 0, small, 1),
        ("whole photos", 0, originals, 1),
        ("whole photos and quarters", "quarters", originals, 5),
    ]:
        command = [options.lithoscope, "predict", folder / f"model-{tiles}", photos, "--json"]
        ours = run([*command, "--threads", options.threads])
        speed = views * len(ours.output.splitlines()) / ours.seconds
        ratios = [f"{speed / theirs:.2f}" for theirs in best.values()]
        rows.append([f"Lithoscope, {name}", f"{speed:.0f}", *ratios])
    print_table([f"Inference {options.arch}", "views/s", *(f"× {name}" for name in best)], rows)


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
