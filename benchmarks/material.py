"""Collections, scans and core of any size, pieced together from crops of real photos."""

import random
from multiprocessing import Pool
from pathlib import Path

from PIL import Image

FRAMES = 8
VIEW, CAMERA, TRAY = (224, 224), (4908, 3264), (3000, 1000)
# Each folder's photos, classes and size.
COLLECTIONS = {
    "one": (1, 1, VIEW),
    "one-large": (1, 1, CAMERA),
    "few": (120, 3, VIEW),
    "large": (48, 3, CAMERA),
    "2000": (2000, 108, VIEW),
    "20000": (20_000, 108, VIEW),
    # Only the models that the cases use learn from these.
    "learned-3": (96, 3, VIEW),
    "learned-108": (864, 108, VIEW),
}
SCANS = {"scan-small.tif": 3200, "scan-large.tif": 10_120}
CORES = {"core-small": 3, "core-large": 30}


def mosaic(photos: list[Image.Image], size: tuple[int, int], draw: random.Random) -> Image.Image:
    """Crops, since an enlarged photo would have less detail to decode."""
    whole, side = Image.new("RGB", size), min(400, size[0] // 2)
    for left in range(0, size[0], side):
        for top in range(0, size[1], side):
            photo = draw.choice(photos)
            x, y = (draw.randint(0, max(length - side, 0)) for length in photo.size)
            whole.paste(photo.crop((x, y, x + side, y + side)), (left, top))
    return whole


def write(name: str, sources: list[Path], folder: Path) -> None:
    draw, target = random.Random(name), folder / name
    photos = [Image.open(file).convert("RGB") for file in sources]
    if name in SCANS:
        import numpy as np
        import tifffile

        pixels = np.asarray(mosaic(photos, (SCANS[name],) * 2, draw))
        tifffile.imwrite(target, pixels, tile=(512, 512), compression="jpeg", photometric="rgb")
    elif name in CORES:
        target.mkdir()
        for tray in range(CORES[name]):
            file = target / f"DDH1_{tray}_{4 * tray}_{4 * tray + 4}.jpg"
            mosaic(photos, TRAY, draw).save(file, quality=90)
    else:
        count, classes, size = COLLECTIONS[name]
        for number in range(count):
            specimen, frame = divmod(number, FRAMES)
            label = specimen % classes
            code = "L" if name.startswith("learned") else "TS"
            file = target / f"rock {label}" / f"{code}{specimen}_{frame}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            mosaic(photos[label::classes], size, draw).save(file, quality=90)


def prepare(source: Path, folder: Path) -> None:
    """In other processes, since a child's peak memory starts at its parent's."""
    files = sorted(file for file in source.rglob("*") if file.suffix in {".jpg", ".png", ".webp"})
    sources = random.Random(0).choices(files, k=216)
    missing = [name for name in [*COLLECTIONS, *SCANS, *CORES] if not (folder / name).exists()]
    with Pool() as pool:
        pool.starmap(write, [(name, sources, folder) for name in missing], chunksize=1)
