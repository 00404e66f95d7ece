"""A recipe's views and their augmentation, with Pillow and torchvision."""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from harness import run
from PIL import Image, ImageOps
from torch import Tensor, nn
from torchvision.transforms import v2

Recipe = dict[str, Any]
# Left, top, width and height, as fractions of a photo.
Region = tuple[float, float, float, float]
# Left, top, right and bottom, in pixels.
Box = tuple[float, float, float, float]

WHOLE: Region = (0, 0, 1, 1)
QUARTERS: list[Region] = [(x, y, 0.5, 0.5) for y in (0, 0.5) for x in (0, 0.5)]


@dataclass
class Photo:
    image: Image.Image
    label: int
    # An answer is the mean over the first; an epoch draws one view from each of the second.
    answered: list[Box]
    learned: list[Box]


def on_white(file: str | Path) -> Image.Image:
    photo = ImageOps.exif_transpose(Image.open(file)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo).convert("RGB")


def pixel_box(image: Image.Image, region: Region) -> Box:
    (x, y, width, height), (across, down) = region, image.size
    return x * across, y * down, min(x + width, 1) * across, min(y + height, 1) * down


def read_tiles(lithoscope: Path, files: list[str], recipe: Recipe) -> dict[str, list[Region]]:
    with tempfile.TemporaryDirectory() as folder:
        words = ["-o", folder, "--tiles", recipe["tiles"], "--size", recipe["size"], "--json"]
        photos = run([lithoscope, "tiles", *files, *words]).json()["photos"]
    kept = {
        photo["file"]: [tile["region"] for tile in photo["tiles"] if tile["kept"]]
        for photo in photos
    }
    return {
        file: [(each["x"], each["y"], each["width"], each["height"]) for each in regions]
        for file, regions in kept.items()
    }


def read_photos(lithoscope: Path, labels: dict[str, int], recipe: Recipe) -> dict[str, Photo]:
    fixed = {0: [WHOLE], "quarters": [WHOLE, *QUARTERS]}.get(recipe["tiles"])
    tiles = {} if fixed else read_tiles(lithoscope, list(labels), recipe)
    photos = {}
    for file, label in labels.items():
        image = on_white(file)
        boxes = [pixel_box(image, region) for region in fixed or tiles[file]]
        photos[file] = Photo(image, label, boxes, boxes[:1] if fixed else boxes)
    return photos


def plain(image: Image.Image, box: Box, size: int) -> Tensor:
    view: Tensor = v2.functional.pil_to_tensor(
        image.resize((size, size), Image.Resampling.BILINEAR, box)
    )
    return view


def turned(image: Image.Image, box: Box, size: int, angle: float) -> Tensor:
    """Turned about its centre. The corners show the ground around it, mirrored at the edges."""
    start, end = torch.tensor(box, dtype=torch.float64).view(2, 2)
    centre, side = (start + end) / 2, end - start
    first = (centre - side / math.sqrt(2)).clamp(min=0)
    last = (centre + side / math.sqrt(2)).minimum(torch.tensor(image.size))
    pixels = ((last - first) / side * size).round().int().tolist()
    patch = image.resize(pixels, Image.Resampling.LANCZOS, (*first.tolist(), *last.tolist()))
    sin, cos = math.sin(angle), math.cos(angle)
    turn = torch.tensor([[cos, -sin], [sin, cos]]) * (side / (last - first))[:, None]
    shift = 2 * (centre - first) / (last - first) - 1
    matrix = torch.column_stack([turn, shift]).float()
    grid = nn.functional.affine_grid(matrix[None], [1, 3, size, size], align_corners=False)
    source = v2.functional.pil_to_tensor(patch)[None].float()
    view = nn.functional.grid_sample(source, grid, padding_mode="reflection", align_corners=False)
    return view[0].round().byte()


def augmented(image: Image.Image, box: Box, recipe: Recipe) -> Tensor:
    if recipe["min_area"] < 1:
        left, top, right, bottom = box
        shape = torch.empty(0, int(bottom - top), int(right - left))
        scale, ratio = [recipe["min_area"], 1], [3 / 4, 4 / 3]
        y, x, height, width = v2.RandomResizedCrop.get_params(shape, scale, ratio)
        box = (left + x, top + y, left + x + width, top + y + height)
    if recipe["rotate"]:
        view = turned(image, box, recipe["size"], math.tau * float(torch.rand(())))
    else:
        view = plain(image, box, recipe["size"])
    return view.flip([axis for axis in (1, 2) if recipe["flip"] and torch.rand(()) < 0.5])
