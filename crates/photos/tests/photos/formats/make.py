"""Saves one small drawn picture in every way that the tests of decoding read.

Needs Pillow, pillow-heif, tifffile, imagecodecs and NumPy. The files are committed.
"""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms

Samples = Any  # A NumPy array, whose package CI does not install.

HERE = Path(__file__).parent
ORIENTATION = 274


def draw() -> Samples:
    """Smooth, so that codecs lose little, and with no symmetry, so that a wrong turn shows."""
    y, x = np.mgrid[0:24, 0:40]
    blob = np.exp(-((x - 10) ** 2 + (y - 7) ** 2) / 60)
    return np.dstack([40 + 5 * x, 60 + 6 * y, 40 + 180 * blob]).astype(np.uint8)


def save_with_pillow(rgb: Samples) -> None:
    picture = Image.fromarray(rgb)
    picture.save(HERE / "reference.png")
    picture.save(HERE / "exact.bmp")
    picture.save(HERE / "exact.webp", lossless=True)
    picture.convert("CMYK").save(HERE / "exact-cmyk.tif", compression="tiff_lzw")
    picture.save(HERE / "lossy.webp", quality=95)
    picture.save(HERE / "lossy-progressive.jpg", quality=95, progressive=True)
    picture.convert("CMYK").save(HERE / "lossy-cmyk.jpg", quality=95)
    picture.save(HERE / "lossy-rgb-jpeg.tif", compression="jpeg", quality=95)
    picture.save(HERE / "lossy.heic", quality=90)
    picture.convert("L").save(HERE / "grey.jpg", quality=95)
    picture.convert("LA").save(HERE / "grey-alpha.tif", compression="tiff_lzw")
    for name in ["lossy.gif", "lossy-palette.png", "lossy-palette.tif"]:
        picture.quantize(256).save(HERE / name)

    exif = Image.Exif()
    exif[ORIENTATION] = 6
    on_its_side = picture.transpose(Image.Transpose.ROTATE_90)
    for name in ["exact-turned.png", "lossy-turned.jpg", "lossy-turned.heic"]:
        on_its_side.save(HERE / name, exif=exif.tobytes(), quality=95)
    on_its_side.save(HERE / "exact-turned.webp", exif=exif, lossless=True)


def save_with_tifffile(rgb: Samples) -> None:
    def save(name: str, samples: Samples, **options: object) -> None:
        options = {"photometric": "rgb", "compression": "deflate", **options}
        tifffile.imwrite(HERE / name, samples, metadata=None, **options)

    def widened(bits: int) -> Samples:
        return np.round(rgb / 255 * (2**bits - 1)).astype(np.uint16)

    save("exact-lzw.tif", rgb, compression="lzw", predictor=True)
    save("exact-tiled-big.tif", rgb, tile=(16, 16), bigtiff=True, byteorder=">")
    save("exact-planar.tif", rgb.transpose(2, 0, 1), planarconfig="separate")
    planes = widened(16).transpose(2, 0, 1)
    save("exact-planar-tiles.tif", planes, planarconfig="separate", tile=(16, 16))
    save("exact-float.tif", (rgb / 255).astype(np.float32))
    save("exact-turned.tif", np.rot90(rgb), extratags=[(ORIENTATION, "H", 1, 6)])
    for bits in [10, 12, 14, 16]:
        save(f"exact-{bits}-bit.tif", widened(bits), predictor=True)
    save("packed-12-bit.tif", widened(12), bitspersample=12, compression=None)
    (HERE / "exact-16-bit.png").write_bytes(imagecodecs.png_encode(widened(16)))
    jpeg = {"compression": "jpeg", "compressionargs": {"level": 95}}
    save("lossy-ycbcr-tiles.tif", rgb, tile=(16, 16), **jpeg)
    save("lossy-ycbcr-strips.tif", rgb, rowsperstrip=16, **jpeg)

    indexed = Image.fromarray(rgb).quantize(256)
    palette = np.array(indexed.getpalette(), np.uint16).reshape(-1, 3).T * 257
    options = {"photometric": "palette", "colormap": palette, "bigtiff": True}
    save("lossy-palette-big.tif", np.array(indexed), byteorder=">", **options)
    grey = np.array(Image.fromarray(rgb).convert("L"))
    save("grey-inverted.tif", 255 - grey, photometric="miniswhite")


def save_with_profile(rgb: Samples) -> None:
    """Colours converted by Little CMS to a wide gamut, with the profile that undoes it."""
    wide = imagecodecs.cms_profile("adobergb")
    source, target = ImageCms.createProfile("sRGB"), ImageCms.core.profile_frombytes(wide)
    picture = ImageCms.profileToProfile(Image.fromarray(rgb), source, target)
    for extension in ["jpg", "png", "tif", "webp", "heic"]:
        options = {"compression": "tiff_lzw"} if extension == "tif" else {"quality": 95}
        picture.save(HERE / f"lossy-profile.{extension}", icc_profile=wide, **options)


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    for save_all in [save_with_pillow, save_with_tifffile, save_with_profile]:
        save_all(draw())
