"""Times `lithoscope audit` against CleanVision on one folder, or on ever larger collections."""

import random
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path

from harness import Finished, arguments, print_table, run
from PIL import Image

CLEANVISION = """
import sys, time
from cleanvision import Imagelab

start = time.perf_counter()
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues(n_jobs=int(sys.argv[2]), verbose=False)
print("\\n", len(lab.issues), time.perf_counter() - start)
"""
BATCH = 5_000
BATCHES = 10
CLASSES = 10
FRAMES = 5
QUARTER = (160, 120)


def audit(program: Path, folder: Path, threads: int) -> Finished:
    return run([program, "audit", folder, "--json", "--threads", threads])


def compare(program: Path, folder: Path, threads: int, repeats: int) -> None:
    """The best of each, in turns. CleanVision's time leaves out Python's start and its imports."""
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(audit(program, folder, threads))
        peer = run([sys.executable, "-c", CLEANVISION, folder, threads], {"OMP_NUM_THREADS": "1"})
        photos, seconds = peer.output.split()[-2:]
        theirs.append(float(seconds))
    best = min(finished.seconds for finished in ours)
    print_table(
        ["Folder", "Lithoscope", "CleanVision", "Ratio"],
        [
            [
                folder.name,
                f"{ours[0].json()['photos']} photos in {best:.2f} s",
                f"{photos} photos in {min(theirs):.2f} s",
                f"{min(theirs) / best:.1f}×",
            ]
        ],
    )


def write_batch(batch: int, sources: list[Path], folder: Path) -> None:
    """Mosaics of four random crops, named as frames of specimens. One in a hundred is a copy."""
    draw = random.Random(batch)
    photos = [Image.open(file).convert("RGB") for file in draw.choices(sources, k=100)]
    width, height = QUARTER
    mosaic = Image.new("RGB", (2 * width, 2 * height))
    for number in range(batch * BATCH, (batch + 1) * BATCH):
        if number % 100 == 99:
            mosaic = mosaic.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        else:
            for corner in [(0, 0), (width, 0), (0, height), (width, height)]:
                photo = draw.choice(photos)
                x = draw.randint(0, max(photo.width - width, 0))
                y = draw.randint(0, max(photo.height - height, 0))
                mosaic.paste(photo.crop((x, y, x + width, y + height)), corner)
        specimen, frame = divmod(number, FRAMES)
        file = folder / f"batch{batch}" / f"rock{specimen % CLASSES}" / f"TS{specimen}_{frame}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        mosaic.save(file, quality=85)


def scale(program: Path, source: Path, threads: int) -> None:
    sources = sorted(file for file in source.rglob("*") if file.suffix in {".jpg", ".png", ".webp"})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Pool(threads) as pool:
            pool.starmap(write_batch, [(batch, sources, folder) for batch in range(BATCHES)])
        runs = [audit(program, photos, threads) for photos in [folder / "batch0", folder]]
    print_table(
        ["Photos", "Seconds", "Times the first", "Peak memory", "Copies found"],
        [
            [
                finished.json()["photos"],
                f"{finished.seconds:.1f}",
                f"{finished.seconds / runs[0].seconds:.1f}",
                f"{finished.peak_megabytes:.0f} MB",
                sum(finding["kind"] == "duplicate" for finding in finished.json()["findings"]),
            ]
            for finished in runs
        ],
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--scale", action="store_true", help="audit 5,000 and 50,000 mosaics of the photos"
    )
    options = parser.parse_args()
    if options.scale:
        scale(options.lithoscope, options.photos, options.threads)
    else:
        compare(options.lithoscope, options.photos, options.threads, options.repeats)


if __name__ == "__main__":
    main()
