import json
import re
from pathlib import Path

import lithoscope
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

onnxruntime.disable_telemetry_events()
DOCS = Path(__file__).parents[3] / "docs/deploying.md"
ARCHITECTURES = [f"efficientnet-b{number}" for number in range(8)]
ARCHITECTURES += ["resnet-18", "vgg-16", "googlenet", "mobilenet-v2", "shufflenet-v2"]
ARCHITECTURES += ["dinov2-small", "dinov2-base"]


def shake(file):
    """Brief training leaves residual branches near zero, where a wrong one would not show."""
    with safe_open(file, "np") as opened:
        card = json.loads(opened.metadata()["lithoscope"])
    tensors, chance = load_file(file), np.random.default_rng(0)
    del tensors["checksum"]
    for name, tensor in tensors.items():
        if name.endswith("running_var") and not name.startswith("head."):
            tensor[:] = chance.uniform(0.8, 1.2, tensor.shape)
        elif tensor.ndim == 1 and not name.startswith("head."):
            gain = 0.0 if name.endswith(("bias", "mean")) else 0.9
            tensor[:] = chance.normal(gain, 0.1, tensor.shape)
        elif tensor.shape[:1] == (2,) and tensor.ndim == 2:
            tensor[:] = chance.normal(0, tensor.shape[1] ** -0.5, tensor.shape)
    save_file(tensors, file, {"lithoscope": json.dumps(card | {"temperature": 0.5})})


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_onnx_runtime_gives_our_probabilities(arch, photos, tmp_path):
    flags = {"size": 70} if "dinov2" in arch else {"size": 70, "epochs": 1, "lr": 1e-6}
    few = sorted(photos.rglob("*.png"))[::6]
    lithoscope.train(few, tmp_path, arch=arch, weights="none", tiles=0, split="1:0:0", **flags)
    shake(tmp_path / "model.safetensors")
    model = lithoscope.load(tmp_path, precision="f32")
    file = model.export(tmp_path / "model.onnx")
    onnx.checker.check_model(file, full_check=True)
    views = np.stack([Image.open(file).resize((70, 70)) for file in few])
    [theirs] = onnxruntime.InferenceSession(file).run(None, {"views": views})
    ours = model.predict(views).filter(like="p(").to_numpy()
    assert np.abs(theirs - ours).max() < 1e-3
    # Far finer than that, in log odds, and against how much the photos differ in them.
    ours, theirs = (np.log(each[:, 0] / each[:, 1]) for each in (ours, theirs))
    assert np.abs(theirs - ours).max() < 2e-5 + 0.01 * np.ptp(ours)
    for large in tmp_path.glob("model.*"):
        large.unlink()


def test_the_lines_in_the_docs_answer_as_predict_does(model, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.export("rocks.onnx")
    first, last = (Image.open(file) for file in sorted(photos.rglob("*.png"))[::23])
    # Its quarters disagree, so they have to be cut and joined rightly.
    first.paste(last.crop((0, 0, 48, 72)))
    first.save("rock.jpg", quality=100, subsampling=0)
    found = {}
    exec(re.search(r"```python\n(.*?onnxruntime.*?)```", DOCS.read_text(), re.S)[1], found)
    ours = lithoscope.load(model.path, precision="f32").predict("rock.jpg")["p(olivine)"][0]
    assert 0.1 < ours < 0.9
    assert found["answer"]["olivine"] == pytest.approx(ours, abs=0.01)
