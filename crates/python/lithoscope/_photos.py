"""Paths, arrays and images, as the files that the library reads."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

    Photo: TypeAlias = str | os.PathLike[str] | bytes | NDArray[Any] | Image
    Photos: TypeAlias = Photo | Iterable[Photo]

Given: TypeAlias = tuple[str, bytes | None]
# Photos in memory are copied as they are passed on, so they go a few at a time.
IN_MEMORY_AT_ONCE = 64


def batches(photos: Photos) -> Iterator[list[Given]]:
    """Those in memory are named by their position."""
    if isinstance(photos, str | os.PathLike | bytes) or is_picture(photos):
        photos = [photos]  # type: ignore[list-item]
    paths: list[Any] = []
    numbered = enumerate(photos)  # type: ignore[arg-type, var-annotated]
    while some := list(islice(numbered, IN_MEMORY_AT_ONCE)):
        batch: list[Given] = []
        for position, photo in some:
            if isinstance(photo, str | os.PathLike):
                paths.append(photo)
            else:
                batch += [*found(paths), (str(position), encoded(photo))]
                paths = []
        if batch:
            yield batch
    if paths:
        yield found(paths)


def is_picture(value: Any) -> bool:
    """An array of names, or of several pictures, is none."""
    is_numeric = getattr(getattr(value, "dtype", None), "kind", "O") in "buif"
    return hasattr(value, "getbands") or is_numeric and value.ndim < 4


def found(paths: list[Any]) -> list[Given]:
    files, problems = _native.find_photos(paths) if paths else ([], [])
    for problem in problems:
        warnings.warn(problem, stacklevel=4)
    return [(file, None) for file in files]


def encoded(photo: Any) -> bytes:
    """As a plain TIFF, so that transparency and colour profiles are treated as in any file."""
    from PIL import Image, ImageOps

    if isinstance(photo, bytes):
        return photo
    if not isinstance(photo, Image.Image):
        photo = Image.fromarray(levels(photo))
    photo, file = ImageOps.exif_transpose(photo), io.BytesIO()
    if photo.has_transparency_data:
        photo = photo.convert("RGBA")
    photo.save(file, "TIFF", compression="raw")
    return file.getvalue()


def levels(pixels: Any) -> Any:
    import numpy as np

    array = np.asarray(pixels)
    if array.ndim >= 2 and array.size > 0 and array.shape[2:] in [(), (3,), (4,)]:
        if array.dtype == np.uint8:
            return array
        if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
            return (255 * array).round().astype(np.uint8)
    raise _native.Error(
        "an array must be [height, width] or [height, width, 3 or 4] in RGB order, of uint8 or of "
        f"floats from 0 to 1; this one is {list(array.shape)}, of {array.dtype}"
    )
