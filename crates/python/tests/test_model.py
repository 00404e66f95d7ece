import json
import os
import signal
import threading
import time

import lithoscope
import numpy as np
import pytest
from PIL import Image


def test_paths_arrays_and_images_get_the_commands_answers(model, photos, command):
    lines = command("predict", model.path, photos, "--json").stdout.splitlines()
    expected = [json.loads(line)["probabilities"]["olivine"] for line in lines]
    table = model.predict(photos)
    assert list(table["label"]) == ["<b>jasper"] * 12 + ["olivine"] * 12
    images = [Image.open(file) for file in table["file"]]
    arrays = np.stack(images)
    mixed = [table["file"][0], *(image.convert("RGBA") for image in images[1:])]
    for given in [photos, table["file"], images, arrays, arrays / 255, mixed]:
        assert list(model.predict(given)["p(olivine)"]) == pytest.approx(expected, abs=1e-6)
    assert len(model.predict(arrays[0])) == 1
    assert [len(files) for files in model.predict(photos, by="specimen")["files"]] == [2] * 12


def test_an_image_is_turned_upright_as_its_file_is(model, photos, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(next(photos.rglob("*.png"))).save(tmp_path / "turned.png", exif=exif)
    file, image = model.embed([tmp_path / "turned.png", Image.open(tmp_path / "turned.png")])
    assert np.array_equal(file, image)
    assert np.linalg.norm(file) == pytest.approx(1)


def test_results_show_themselves_and_names_stay_text(model, photos):
    scores = model.evaluate(photos)
    assert scores.accuracy == model.scores.accuracy == 1
    assert scores.confusion.to_numpy().trace() == scores.classes["count"].sum() > 0
    explanations = model.explain(next(photos.rglob("*.png")), class_name="<b>jasper")
    assert explanations[0].heatmap.shape == (72, 96)
    for shown in [model, scores, explanations]:
        assert "&lt;b&gt;jasper" in shown._repr_html_()
        assert "<b>jasper" not in shown._repr_html_()


def test_errors_are_exceptions_with_the_commands_messages(model, photos, command, tmp_path):
    with pytest.raises(lithoscope.Error) as raised:
        lithoscope.load(tmp_path)
    assert command("predict", tmp_path, photos).stderr == f"error: {raised.value}\n"
    with pytest.raises(lithoscope.Error, match="unknown field `epoch`"):
        lithoscope.train(photos, tmp_path, epoch=3)
    with pytest.raises(lithoscope.Error, match=r"this one is \[3, 40, 40\]"):
        model.predict(np.zeros((3, 40, 40), np.uint8))
    assert "not an image" in model.predict([b"notes"])["error"][0]


def test_other_threads_run_during_a_training_and_ctrl_c_ends_it(photos, briefly, tmp_path, capsys):
    def interrupt():
        while not list(tmp_path.glob("checkpoint-*")):
            time.sleep(0.05)
        time.sleep(1)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        lithoscope.train(photos, tmp_path, **briefly | {"epochs": 100_000})
    assert "Training:" in capsys.readouterr().err


def test_a_model_is_never_scored_as_the_one_that_replaced_it(photos, briefly, tmp_path):
    first = lithoscope.train(photos, tmp_path, **briefly)
    lithoscope.train(photos, tmp_path, **briefly, seed=1, overwrite=True)
    with pytest.raises(lithoscope.Error, match="has changed"):
        first.evaluate(photos)
