"""`map` and `log` on mosaics and strips of a run's test photos, whose truth is known."""

import argparse
import io
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lasio
import numpy as np
import tifffile
from harness import BUILT, Finished, print_table, read_table, run
from PIL import Image

COLUMNS = 10
TILE = 512
PHOTOS_PER_BED = 4
PHOTOS_PER_ROW, ROWS = 6, 2
METRES_PER_PHOTO = 0.1


def lithoscope(options: argparse.Namespace, command: str, *words: object) -> Finished:
    return run([options.lithoscope, command, options.run, *words, "--json"])


def grid(photos: list[Any], columns: int) -> Any:
    rows = range(0, len(photos), columns)
    return np.vstack([np.hstack(photos[first : first + columns]) for first in rows])


def measure_fractions(options: argparse.Namespace, photos: dict[str, Any]) -> None:
    files = list(photos)[: len(photos) // COLUMNS * COLUMNS]
    answers = Counter(line["label"] for line in lithoscope(options, "predict", *files).json_lines())
    classes = sorted(answers)
    rows: list[list[object]] = [
        ["`predict`", *(f"{answers[it] / len(files):.3f}" for it in classes), ""]
    ]
    layouts = [("By class", files, 0), ("Shuffled", random.Random(0).sample(files, len(files)), 0)]
    for title, order, margin in [*layouts, ("By class, on glass", files, 400)]:
        mosaic = grid([photos[file] for file in order], COLUMNS)
        mosaic = np.pad(mosaic, [(margin, margin), (margin, margin), (0, 0)], constant_values=240)
        scan = options.output / "mosaic.tif"
        tifffile.imwrite(scan, mosaic, tile=(TILE, TILE), photometric="rgb")
        result = lithoscope(options, "map", scan, "-o", options.output / "map").json()
        shares = (f"{result['fractions'][name]:.3f}" for name in classes)
        rows.append([title, *shares, f"{result['unfamiliar']:.3f}"])
    print_table([f"{len(files)} photos", *classes, "Unfamiliar"], rows)


def measure_contacts(
    options: argparse.Namespace, photos: dict[str, Any], labels: dict[str, str]
) -> None:
    """Only photos that `predict` names rightly are used, so that errors are the log's own."""
    lines = lithoscope(options, "predict", *photos).json_lines()
    sound = [
        it["file"] for it in lines if it["label"] == labels[it["file"]] and not it["unfamiliar"]
    ]
    classes = [[it for it in sound if labels[it] == name] for name in sorted(set(labels.values()))]
    starts = range(0, 3 * PHOTOS_PER_BED, PHOTOS_PER_BED)
    beds = [files[start : start + PHOTOS_PER_BED] for start in starts for files in classes]
    core = [file for bed in beds for file in bed]
    each = PHOTOS_PER_ROW * ROWS
    core = core[: len(core) // each * each]
    folder = options.output / "core"
    folder.mkdir(exist_ok=True)
    for first in range(0, len(core), each):
        tray = grid([photos[file] for file in core[first : first + each]], PHOTOS_PER_ROW)
        top, bottom = (f"{METRES_PER_PHOTO * at:.1f}" for at in (first, first + each))
        Image.fromarray(tray).save(folder / f"A1_{first // each}_{top}_{bottom}.jpg", quality=95)
    log = lithoscope(options, "log", folder, "-o", options.output / "log", "--rows", ROWS).json()

    pairs = enumerate(itertools.pairwise(labels[file] for file in core), 1)
    contacts = [METRES_PER_PHOTO * at for at, (above, below) in pairs if above != below]
    found = [interval["from"] for interval in log["intervals"][1:]]
    worst = max(min(abs(depth - true) for depth in found) for true in contacts) / log["window"]
    curves = lasio.read(log["curves"][0])
    print_table(
        ["True contacts", "Found", "Worst miss, in windows", "Samples that lasio reads"],
        [[len(contacts), len(found), f"{worst:.2f}", len(curves["CLASS"])]],
    )


def measure_speed(options: argparse.Namespace, photos: dict[str, Any]) -> None:
    def tiles() -> Iterator[bytes]:
        for photo in photos.values():
            file = io.BytesIO()
            Image.fromarray(photo).resize((TILE, TILE)).save(file, "JPEG", quality=85)
            yield file.getvalue()

    side, scan = options.side, options.output / "large.tif"
    count = (-(-side // TILE)) ** 2
    tifffile.imwrite(
        scan,
        itertools.islice(itertools.cycle(tiles()), count),
        shape=(side, side, 3),
        dtype="uint8",
        tile=(TILE, TILE),
        compression="jpeg",
        photometric="ycbcr",
        bigtiff=True,
    )
    mapped = lithoscope(options, "map", scan, "-o", options.output / "large", "--steps", 1)
    views = mapped.json()["views"]
    predicted = lithoscope(
        options, "predict", *(it["file"] for it in read_table(options.run / "split.csv"))
    )
    per_photo = views / mapped.json()["windows"]
    rate = len(predicted.json_lines()) * per_photo / predicted.seconds
    print_table(
        ["Side", "Seconds", "Peak MB", "Views/s", "`predict`, views/s"],
        [
            [
                side,
                *(
                    f"{it:.0f}"
                    for it in [mapped.seconds, mapped.peak_megabytes, views / mapped.seconds, rate]
                ),
            ]
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="with a test part, of photos of one size")
    parser.add_argument("output", type=Path, help="a folder for the mosaics, maps and logs")
    parser.add_argument(
        "--side", type=int, help="time a tiled TIFF of so many pixels each way instead"
    )
    parser.add_argument("--lithoscope", type=Path, default=BUILT)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    rows = sorted(read_table(options.run / "split.csv"), key=lambda row: row["label"])
    labels = {row["file"]: row["label"] for row in rows if row["part"] == "test"}
    size = Counter(Image.open(file).size for file in labels).most_common(1)[0][0]
    photos = {file: np.asarray(Image.open(file).convert("RGB").resize(size)) for file in labels}
    if options.side:
        measure_speed(options, photos)
    else:
        measure_fractions(options, photos)
        measure_contacts(options, photos, labels)


if __name__ == "__main__":
    main()
