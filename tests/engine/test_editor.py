"""`engine label`, from an edit to the stored label."""

import json
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path
from random import Random
from urllib.error import HTTPError

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import engine
from engine.editor.frames import Frames
from tests.editor_client import EditorClient
from tests.media import SIZE, command, edit, ffmpeg, write_video
from tests.servers import listening_addresses
from transitions.errors import EngineError
from transitions.labels import read_label_file
from transitions.picture import solid
from transitions.video.encoder import Encoding, VideoWriter

NAME = "<img src=x onerror=alert(1)>"
GIVEN = {"duration": 4, "segments": [{"start_time": 1.16, "end_time": 1.2}], "mine": "kept"}


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_video(folder / f"{NAME}.mp4", edit(30, 40, 30)[0], crf=20)
    return folder


@pytest.fixture
def videos(footage, here):
    shutil.copytree(footage, "in")
    return "in"


def stored(name=NAME):
    entry = read_label_file(Path("labels.json"))[name]
    return [(s.start_frame, s.end_frame) for s in entry.segments], [s.frames for s in entry.ignore], entry.complete


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, words):
    expect(page.locator("#message")).to_contain_text(words)


def open_in(page, editor):
    page.set_viewport_size({"width": 1280, "height": 800})
    with page.expect_response(
        lambda response: response.url.endswith("proposals") and "curve" in response.json(), timeout=120_000
    ):
        page.goto(editor.url)
    expect(page.locator("#name")).to_have_text(NAME)


def test_labelling_by_keyboard(videos, page):
    with engine.label(videos) as editor:
        open_in(page, editor)
        press(page, "ArrowDown", "a", "a")
        saved(page, "That was the last")
        assert stored() == ([(29, 30), (69, 70)], [], False)
        press(page, "Escape", "Shift+ArrowRight", "i", "Shift+ArrowRight", "o", "5", "w", "g")
        saved(page, "to ignore 81–90")
        assert stored()[:2] == ([(29, 30), (69, 70)], [(81, 90)])
        press(page, "ArrowLeft", "c")
        saved(page, "cannot overlap")
        press(page, "z", "z", "y")
        saved(page, "redo")
        assert read_label_file(Path("labels.json"))[NAME].segments[-1].transition_type == "wipe"
        page.reload()
        expect(page.locator("#state")).to_have_text("3 labels, not finished")
        page.get_by_role("button", name="History").click()
        page.get_by_role("button", name="Revert").last.click()
        saved(page, "revert accept")
        press(page, "f")
        expect(page.locator("#finish")).to_be_enabled()
        press(page, "f")
        saved(page, "finish")
        assert stored() == ([(69, 70), (81, 90)], [], True)


def test_the_keys_go_from_doubt_to_doubt(videos, page):
    with engine.label(videos) as editor:
        open_in(page, editor)
        press(page, "ArrowDown", "x")  # passes over the first proposal
        expect(page.locator("#selected")).to_contain_text("69–70")
        press(page, "a", "Home", "Shift+ArrowDown")
        expect(page.locator("#selected")).to_contain_text("29–30")
        press(page, "Shift+ArrowDown")
        saved(page, "That was the last")
        assert stored() == ([(69, 70)], [], False)


def test_labelling_by_mouse(videos, page):
    Path("labels.json").write_text(json.dumps({NAME: GIVEN, "other": GIVEN}))
    with engine.label(videos) as editor:
        open_in(page, editor)
        box = page.locator("#timeline").bounding_box()

        def point(frame, y=142):
            return box["x"] + 68 + frame / 99 * (box["width"] - 74), box["y"] + y

        def drag(start, end, words):
            page.mouse.move(*point(start))
            page.mouse.down()
            page.mouse.move(*point(end), steps=3)
            page.mouse.up()
            saved(page, words)

        drag(50, 40, "add dissolve 40–50")
        drag(45, 5, "to dissolve 30–40")
        drag(40, 44, "to dissolve 30–44")
        page.mouse.dblclick(*point(69.5, 170))
        saved(page, "accept cut 69–70")
        page.mouse.click(*point(29.5))
        page.get_by_role("button", name="Delete").click()
        saved(page, "delete")
        assert stored() == ([(30, 44), (69, 70)], [], True)
        page.mouse.click(*point(29.5, 194))
        page.get_by_role("button", name="Restore").click()
        saved(page, "restore 1 given")
    entries = json.loads(Path("labels.json").read_text())
    assert (stored()[0][0], entries[NAME]["mine"], entries["other"]) == ((29, 30), "kept", GIVEN)


def test_two_people_lose_nothing_and_a_change_to_the_file_wins(videos):
    with engine.label(videos) as first, engine.label(videos) as second:
        one, other = EditorClient(first.url), EditorClient(second.url)
        seen = one.edit(NAME, add=[(5, 6)])["marks"]
        other.edit(NAME, remove=seen, add=[(5, 9)])
        with pytest.raises(HTTPError, match="409"):
            one.edit(NAME, remove=seen)
        one.edit(NAME, add=[(20, 21)])
        assert stored()[0] == [(5, 9), (20, 21)]
        Path("labels.json").write_text(json.dumps({NAME: GIVEN}))
        review = one.edit(NAME, add=[(50, 51)])
    assert [(mark["start"], mark["end"]) for mark in review["marks"]] == [(29, 30), (50, 51)]
    assert [len(step["remove"]) for step in review["history"] if step["is_import"]] == [2]


def test_a_kill_loses_no_edit_and_the_server_is_private(videos):
    process = psutil.Popen(command("label", videos, "--no-browser"), stdout=subprocess.PIPE, text=True)
    try:
        page = EditorClient(process.stdout.readline().strip())
        assert listening_addresses(process) == {"127.0.0.1"}
        page.edit(NAME, add=[(5, 6)])
        for client, path, headers in (
            (page, "videos", {"Host": "example.test"}),
            (EditorClient(page.url[:-2] + "/"), "videos", {}),
            (page, "..%2Fapp.py", {}),
            (page, "videos/1", {}),
        ):
            with pytest.raises(HTTPError, match=r"40[04]"):
                client.fetch(path, **headers)
    finally:
        process.kill()
        process.wait()
    Path("labels.json").unlink()
    with next(Path("labels.edits").glob("*.jsonl")).open("a") as log:
        log.write('{"action": "cut sh')
    with engine.label(videos) as editor:
        assert stored() == ([(5, 6)], [], False)
        EditorClient(editor.url).edit(NAME, add=[(7, 8)])
    assert stored()[0] == [(5, 6), (7, 8)]
    with pytest.raises(EngineError, match="no clean shot"):
        engine.shots(videos, labels="labels.json")


@pytest.mark.parametrize("name", ["v.mp4", "v.ts", "v.webm"])
def test_any_frame_is_exact_at_a_variable_rate(here, name):
    with VideoWriter(Path("source.mp4"), SIZE, Fraction(50), Encoding(crf=0)) as writer:
        for number in range(70):
            writer.write(solid(SIZE, (16 + 3 * number, 128, 128)), number * 0.02 + max(0, number - 30) * 0.1)
    codec = ["-c:v", "libvpx", "-crf", 4, "-qmax", 4] if name.endswith("webm") else ["-c:v", "libx264", "-crf", 1]
    ffmpeg("-i", "source.mp4", "-fps_mode", "passthrough", *codec, "-g", 12, name)
    frames = Frames(Path(name), kept_pixels=0)
    assert len(frames.times) == 70
    for number in Random(0).choices(range(70), k=60):
        level = cv2.imdecode(np.frombuffer(frames.jpeg(number, 64), np.uint8), cv2.IMREAD_GRAYSCALE).mean()
        assert round(level * 219 / 255 / 3) == number
