"""Drawn photos, and a model trained on them. These tests need the wheel to be installed."""

import subprocess
import sys
from pathlib import Path

import lithoscope
import numpy as np
import pytest
from PIL import Image

COLOURS = {"<b>jasper": (210, 40, 40), "olivine": (40, 200, 50)}


@pytest.fixture(scope="session")
def briefly():
    return {"weights": "none", "size": 32, "epochs": 2, "batch": 4, "split": "2:1:1"}


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for specimen, (name, colour) in enumerate(list(COLOURS.items()) * 6):
        (folder / name).mkdir(exist_ok=True)
        for light in ["PPL", "XPL"]:
            grains = chance.uniform(0.3, 1.2, (12, 16, 1)) * colour
            photo = Image.fromarray(grains.astype(np.uint8)).resize((96, 72), Image.NEAREST)
            photo.save(folder / name / f"KM{specimen}_{light}.png")
    return folder


@pytest.fixture(scope="session")
def model(photos, briefly, tmp_path_factory):
    flags = briefly | {"epochs": 20, "arch": "resnet-18"}
    return lithoscope.train(photos, tmp_path_factory.mktemp("run"), **flags)


@pytest.fixture(scope="session")
def command():
    program = Path(sys.executable).with_name("lithoscope")
    return lambda *words: subprocess.run([program, *words], capture_output=True, text=True)
