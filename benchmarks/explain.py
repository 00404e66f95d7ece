"""Heatmaps against pytorch-grad-cam, on the same weights and views: agreement, speed and memory.

Build with `cargo build --release --bins --examples`, and give it photos of seven classes or more.
It fails if a method disagrees in f32.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import TUNED_ALLOCATOR, Finished, arguments, print_table, read_table, run
from PIL import Image

PEER = Path(__file__).with_name("cam_peer.py")
METHODS = ["grad-cam", "score-cam", "ablation-cam", "hires-cam", "grad-cam++", "layer-cam"]
LEAST_CORRELATION = 0.999
B0 = "efficientnet-b0"


def lithoscope(options: argparse.Namespace, *words: object) -> Finished:
    return run([options.lithoscope, *words, "--threads", options.threads])


def peer(options: argparse.Namespace, *words: object) -> Finished:
    return run([sys.executable, PEER, *words, "--threads", options.threads], TUNED_ALLOCATOR)


def trained(options: argparse.Namespace, arch: str) -> tuple[Path, list[Path]]:
    """A briefly trained model, and some of its test photos as views, which need no resizing."""
    folder = options.work / arch
    if not (folder / "model.safetensors").exists():
        words = ["--arch", arch, "--tiles", 0, "--epochs", 1, "--split", "9:0:1"]
        lithoscope(options, "train", options.photos, "-o", folder, *words)
    tested = read_table(folder / "predictions.csv")
    views = [options.work / f"{arch}-{index}.png" for index in range(options.views)]
    for view, row in zip(views, tested[:: len(tested) // len(views)], strict=False):
        Image.open(row["file"]).convert("RGB").resize((224, 224)).save(view)
    return folder / "model.safetensors", views


def correlation(ours: Any, theirs: Any) -> float:
    """Two maps with no evidence agree."""
    if not ours.any() or not theirs.any():
        return float(ours.any() == theirs.any())
    return float(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1])


def agreement(options: argparse.Namespace) -> None:
    columns: dict[str, list[float]] = {}
    for arch in options.arch:
        model, views = trained(options, arch)
        words = ["explain", model, *views, "--method", ",".join(METHODS), "--raw", "--no-score"]
        maps = {}
        for precision in ["f32", "auto"]:
            folder = options.work / f"{arch}-{precision}"
            result = lithoscope(options, *words, "--json", "--precision", precision, "-o", folder)
            (folder / "result.json").write_text(result.output)
            photos = result.json()["photos"]
            maps[precision] = [[Path(it["raw"]) for it in photo["heatmaps"]] for photo in photos]
        peer(options, model, options.work / f"{arch}-f32" / "result.json")
        theirs = [[np.load(raw.with_suffix(".peer.npy")) for raw in row] for row in maps["f32"]]
        for precision, rows in maps.items():
            table = [
                [correlation(np.load(raw), other) for raw, other in zip(row, others, strict=True)]
                for row, others in zip(rows, theirs, strict=True)
            ]
            columns[f"{arch}, {precision}"] = np.min(table, axis=0).tolist()
    lines = zip(METHODS, *columns.values(), strict=True)
    print_table(
        [f"Least correlation in {options.views} photos", *columns],
        [[method, *(f"{value:.5f}" for value in values)] for method, *values in lines],
    )
    exact = [value for name, values in columns.items() if "f32" in name for value in values]
    if not all(value >= LEAST_CORRELATION for value in exact):
        raise SystemExit(f"a method's correlation in f32 is under {LEAST_CORRELATION}")


def speed(options: argparse.Namespace) -> None:
    model, views = trained(options, B0)
    timer = options.lithoscope.parent / "examples" / "time_heatmaps"
    threads = {"RAYON_NUM_THREADS": str(options.threads)}
    rows = []
    for method in ["grad-cam", "ablation-cam", "score-cam"]:
        words = [model, views[0], "--method", method, "--batches", *options.batches]
        peer_f32, peer_bf16 = peer(options, *words).json()
        # The peer repeats all its work for each class.
        for classes in [1, 7]:
            row = [method, str(classes)]
            for precision, each in [("f32", peer_f32), ("auto", min(peer_f32, peer_bf16))]:
                ours = run([timer, model, views[0], method, classes, precision], threads).json()
                theirs = each * classes
                row += [f"{1000 * theirs:.1f}", f"{1000 * ours:.1f}", f"{theirs / ours:.1f}"]
            rows.append(row)
    header = ["peer f32, ms", "ours f32", "×", "peer's best of f32 and bf16", "ours auto", "×"]
    print_table(["Method", "Classes", *header], rows)


def memory(options: argparse.Namespace) -> None:
    model, views = trained(options, B0)
    rows = []
    for count in options.counts:
        with tempfile.TemporaryDirectory(dir=options.work) as name:
            for index in range(count):
                os.link(views[index % len(views)], Path(name) / f"{index}.png")
            ours = lithoscope(options, "explain", model, name, "-o", name, "--no-score", "--json")
            pages = [page.stat().st_size for page in Path(name).rglob("*.html")]
        figures = [ours.seconds, ours.peak_megabytes, len(pages), max(pages) / 1000]
        rows.append([count, *(f"{figure:.0f}" for figure in figures)])
    print_table(["Photos", "seconds", "peak MB", "pages", "largest page, kB"], rows)


def main() -> None:
    parts = {"speed": speed, "memory": memory, "agreement": agreement}
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--arch", nargs="+", default=[B0, "resnet-18"], help="for the agreement")
    parser.add_argument("--views", type=int, default=2)
    parser.add_argument("--batches", type=int, nargs="+", default=[8, 16], help="the peer's")
    parser.add_argument("--counts", type=int, nargs="+", default=[500, 10_000])
    parser.add_argument("--work", type=Path, help="a folder that keeps the models for next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        options.work = options.work or Path(name)
        for part in options.only:
            parts[part](options)


if __name__ == "__main__":
    main()
