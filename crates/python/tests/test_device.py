"""`--device`, in a wheel with the feature `gpu`. Mesa's software adapter will do."""

import lithoscope
import numpy as np
import pytest


def test_a_model_from_the_gpu_answers_and_explains_alike_on_both_devices(photos, command, tmp_path):
    flags = "--arch shufflenet-v2 --weights none --size 32 --epochs 1 --tiles 0 --split 1:0:0"
    train = ["train", photos, "-o", tmp_path, "--overwrite", *flags.split()]
    assert "on the CPU: the work is too short" in command(*train).stderr
    trained = command(*train, "--device", "gpu")
    assert trained.returncode == 0, trained.stderr
    assert "Computing on" in trained.stderr and "on the CPU" not in trained.stderr

    photo = min(photos.rglob("*.png"))
    [on_gpu], [on_cpu] = (
        lithoscope.load(tmp_path, precision="f32", device=device).explain(photo, score=False)
        for device in ["gpu", "cpu"]
    )
    assert on_gpu.confidence == pytest.approx(on_cpu.confidence, abs=1e-3)
    np.testing.assert_allclose(on_gpu.heatmap, on_cpu.heatmap, atol=1e-2)


def test_a_missing_driver_is_named(model, photos, command, monkeypatch):
    for drivers in ["VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"]:
        monkeypatch.setenv(drivers, "none")
    refused = command("predict", model.path, photos, "--device", "gpu")
    assert refused.returncode == 1
    assert "found no GPU" in refused.stderr
