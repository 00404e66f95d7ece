"""Maps of TIFFs that another library wrote, and logs that another library reads."""

import lasio
import lithoscope
import numpy as np
import pytest
import tifffile
from PIL import Image


def row_of(photos, name):
    return np.hstack([np.asarray(Image.open(it)) for it in sorted((photos / name).iterdir())[:4]])


@pytest.fixture(scope="module")
def mosaic(photos):
    return np.vstack([row_of(photos, name) for name in ["olivine", "olivine", "<b>jasper"]])


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (80, 112), "compression": "zlib"},
        {"tile": (64, 64), "bigtiff": True, "byteorder": ">"},
        {"rowsperstrip": 50},
        {"tile": (80, 112), "planarconfig": "separate"},
        {"tile": (64, 64), "dtype": "uint16"},
    ],
)
def test_every_kind_of_tiff_gives_the_map_of_its_pixels(model, mosaic, tmp_path, options):
    stored = mosaic.astype(np.uint16) * 257 if "dtype" in options else mosaic
    stored = stored.transpose(2, 0, 1) if "planarconfig" in options else stored
    tifffile.imwrite(tmp_path / "scan.tif", stored, photometric="rgb", **options)
    Image.fromarray(mosaic).save(tmp_path / "scan.png")
    for kind in ["tif", "png"]:
        mapped = model.map(tmp_path / f"scan.{kind}", tmp_path / kind, steps=1)
    assert (tmp_path / "tif/cells.csv").read_text() == (tmp_path / "png/cells.csv").read_text()
    assert mapped.fractions["olivine"] == pytest.approx(2 / 3)
    assert "<b>jasper" not in mapped._repr_html_()


def test_an_ome_pyramid_is_read_at_the_level_of_the_models_scale(model, mosaic, tmp_path):
    # The finest level is blank, so only the right one gives any rock.
    finest = np.full((4 * len(mosaic), 4 * mosaic.shape[1], 3), 250, np.uint8)
    with tifffile.TiffWriter(tmp_path / "scan.ome.tif") as file:
        file.write(finest, tile=(64, 64), subifds=1, metadata={"PhysicalSizeX": 0.5})
        file.write(mosaic, tile=(64, 64), subfiletype=1)
    mapped = model.map(tmp_path / "scan.ome.tif", tmp_path / "map", photo_microns=2, steps=1)
    assert (mapped.result["microns"], mapped.result["window"]) == (0.5, [384, 288])
    assert mapped.fractions["olivine"] == pytest.approx(2 / 3)
    with pytest.raises(lithoscope.Error, match="too little of the detail"):
        model.map(tmp_path / "scan.ome.tif", tmp_path / "map", photo_microns=0.01)


def test_lasio_reads_a_log_back(model, mosaic, tmp_path):
    Image.fromarray(mosaic).save(tmp_path / "DH 1_4_30_33.png")
    log = model.log(tmp_path / "DH 1_4_30_33.png", tmp_path / "log", rows=3, min_thickness=1)
    assert log.intervals[["from", "to", "class"]].values.tolist() == [
        [30, 32, "olivine"],
        [32, 33, "<b>jasper"],
    ]
    curves = lasio.read(log.result["curves"][0])
    assert (curves.well["WELL"].value, curves.curves["DEPT"].unit) == ("DH 1", "M")
    assert curves.curves["P2"].descr == "Probability of olivine"
    assert curves.df().loc[[31.0, 32.5], "CLASS"].tolist() == [2, 1]
