"""The workbench's three screens, in headless Chromium. Run `cargo build` first."""

import base64
import csv
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

PROGRAM = os.environ.get("LITHOSCOPE", Path(__file__).parents[2] / "target/debug/lithoscope")
# If a name were ever markup, this one would set `window.ran`.
MARKUP = "<img src=x onerror=ran=1>"
COLOURS = {"jasper": "#d02020", "olivine": "#30c030", MARKUP: "#2040e0"}
WRONG = "rocks/olivine/sample_99_PP_1.png"
expect.set_options(timeout=90_000)


def draw(path, colour, seed):
    chance = random.Random(seed)
    photo = Image.new("RGB", (240, 180), "#777")
    for _ in range(120):
        x, y, radius = chance.randrange(240), chance.randrange(180), chance.randrange(6, 18)
        fill = colour if chance.random() < 0.4 else (chance.randrange(60, 220),) * 3
        ImageDraw.Draw(photo).regular_polygon((x, y, radius), 5, chance.randrange(72), fill, "#222")
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for specimen, (name, colour) in enumerate(list(COLOURS.items()) * 10):
        draw(folder / "rocks" / name / f"sample_{specimen}_PP_1.png", colour, specimen)
    draw(folder / WRONG, COLOURS["jasper"], 99)
    draw(folder / "rocks/unlabelled/new.png", COLOURS["olivine"], 100)
    (folder / "nothing").mkdir()
    return folder


@pytest.fixture(scope="module")
def url(folder, tmp_path_factory):
    environment = {**os.environ, "LITHOSCOPE_CACHE": str(tmp_path_factory.mktemp("features"))}
    words = [PROGRAM, "serve", "--port", "0", "--json"]
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())["url"]
        server.kill()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, url):
    context, faults = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(url)
    yield page
    assert faults == []
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src=x]").count() == 0
    context.close()


def inspect(page, name):
    page.get_by_role("link", name="Train", exact=True).click()
    page.locator("#crumbs button").first.click()
    page.locator("#folders").get_by_text(name, exact=True).click()
    expect(page.locator("#crumbs")).to_contain_text(name)
    page.get_by_text("Use this folder").click()


@pytest.fixture(scope="module")
def trained(browser, url):
    page = browser.new_page()
    page.goto(url)
    expect(page.get_by_text("First, teach it your rocks")).to_be_visible()
    inspect(page, "rocks")
    page.get_by_text("Start training").click()
    expect(page.locator("#progress")).to_contain_text("runs/rocks-1")
    # The training is the server's, so another tab sees it end.
    page.close()
    page = browser.new_page()
    page.goto(url + "#train")
    expect(page.locator("#progress")).to_contain_text("Finished runs/rocks-1")
    page.close()


def test_train_shows_a_collection_its_curves_and_its_report(trained, page):
    inspect(page, "nothing")
    expect(page.locator("#collection .problem")).to_contain_text("nothing")
    inspect(page, "rocks")
    expect(page.locator("#collection")).to_contain_text("31photos31specimens3classes")
    expect(page.locator("#collection")).to_contain_text(MARKUP)

    page.locator("#recipe").select_option("demo")
    page.locator("#epochs").fill("1000")
    page.get_by_text("Start training").click()
    expect(page.locator("#progress polyline")).to_have_count(4)
    expect(page.locator("#progress")).to_contain_text(re.compile(r"about \d+ (s|min) left"))
    page.get_by_text("Cancel", exact=True).click()
    expect(page.locator("#progress")).to_contain_text("Cancelled")

    with page.expect_popup() as opened:
        page.locator("#runs").get_by_text("Report").last.click()
    expect(opened.value.locator("h1")).to_contain_text("of 31 photos")


def test_identify_answers_joins_frames_and_downloads(trained, page, tmp_path):
    frames = [draw(tmp_path / f"KM7_{it}.png", COLOURS["jasper"], it) for it in ["PPL", "XPL"]]
    Image.new("RGB", (240, 180)).save(tmp_path / "blank.png")
    (tmp_path / "broken.jpg").write_text("no photo")
    expect(page.locator("#drop")).to_be_visible()
    page.locator("#photo-input").set_input_files([*frames, *tmp_path.glob("b*")])
    expect(page.locator(".specimen > p")).to_contain_text(re.compile("jasper.*KM7, from 2 frames"))
    expect(page.locator("#details h1")).to_have_text("jasper")
    expect(page.locator("#details figcaption")).to_have_count(6)

    for control, choice in [("#class", "olivine"), ("#method", "layer-cam")]:
        before = page.locator("#heatmap").get_attribute("src")
        with page.expect_response(re.compile(f"explain.*{choice}")):
            page.locator(control).select_option(choice)
        expect(page.locator("#heatmap")).to_have_attribute("src", re.compile("^data:"))
    page.locator("#class").select_option("jasper")
    expect(page.locator("#heatmap")).to_have_attribute("src", re.compile("^data:"))
    assert page.locator("#heatmap").get_attribute("src") != before
    page.locator("#opacity").fill("20")
    expect(page.locator("#heatmap")).to_have_css("opacity", "0.2")
    page.locator("#stage").get_by_label("Zoom in").click()
    expect(page.locator("#stage .layers")).to_have_css("transform", re.compile(r"^matrix\(1\.6"))

    page.locator(".answer", has_text="blank.png").click()
    expect(page.locator("#details h1")).to_have_text("Unfamiliar")
    page.locator(".answer", has_text="broken.jpg").click()
    expect(page.locator("#details .problem")).to_contain_text("Not an image")
    with page.expect_download() as download:
        page.get_by_text("CSV", exact=True).click()
    rows = list(csv.DictReader(download.value.path().open()))
    assert [row["label"] for row in rows[:2]] == ["jasper"] * 2
    assert rows[2]["unfamiliar"] == "true"

    page.locator("#together").check()
    with page.expect_download() as download:
        page.get_by_text("CSV", exact=True).click()
    assert [row["photos"] for row in csv.DictReader(download.value.path().open())] == ["3"]
    page.get_by_text("Clear", exact=True).click()
    expect(page.locator("#together")).not_to_be_checked()


@pytest.mark.parametrize("gesture", ["drop", "paste"])
def test_identify_takes_a_dropped_or_pasted_photo_on_a_phone(trained, page, tmp_path, gesture):
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("#drop")).to_be_visible()
    photo = base64.b64encode(draw(tmp_path / "a.png", COLOURS[MARKUP], 7000).read_bytes()).decode()
    page.evaluate(
        """([gesture, photo, name]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(photo), (c) => c.charCodeAt(0))], name));
            dispatchEvent(gesture === "drop" ? new DragEvent("drop", {dataTransfer: data})
                : new ClipboardEvent("paste", {clipboardData: data}));
        }""",
        [gesture, photo, f"{MARKUP}.png"],
    )
    expect(page.locator("#details .share").first).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_review_corrects_by_keyboard_undoes_and_trains_again(trained, page, folder):
    photos = {file: file.read_bytes() for file in folder.rglob("*.png")}
    table = folder / "rocks/corrections.csv"

    def press(key):
        with page.expect_response("**/api/corrections*"):
            page.keyboard.press(key)
        return table.read_text().splitlines()[1:]

    page.get_by_role("link", name="Review").click()
    expect(page.locator("#choices h2")).to_have_text("Labelled olivine, but looks like jasper")
    assert press("x") == ["olivine/sample_99_PP_1.png,"]
    assert press("u") == []
    assert press("1") == ["olivine/sample_99_PP_1.png,jasper"]
    page.get_by_role("button", name="Unlabelled").click()
    expect(page.locator("#choices")).to_contain_text("new.png")
    page.keyboard.type("/Olivine")
    assert press("Enter")[1] == "unlabelled/new.png,Olivine"
    page.get_by_role("button", name="Probably wrong").click()
    assert press("u") == ["unlabelled/new.png,Olivine"]
    assert len(press("1")) == 2

    page.get_by_text("Train again", exact=True).click()
    expect(page.locator("#progress")).to_contain_text("Finished runs/rocks-2")
    expect(page.locator("#progress")).to_contain_text("of 1 photo; the cache held those of 31")
    expect(page.locator("#progress .caution")).to_contain_text("also change the test")
    for box in page.locator("#runs input").all():
        box.check()
    expect(page.locator("#comparison tr", has_text="Photos tested")).to_contain_text("3231")
    assert f"{WRONG},jasper" in (folder / "runs/rocks-2/split.csv").read_text()
    assert photos == {file: file.read_bytes() for file in folder.rglob("*.png")}
