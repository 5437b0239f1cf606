import logging
import os
import shutil

import cv2
import pytest
from click.testing import CliRunner
from hypothesis import settings

from engine.cli import main
from tests.media import scene_pictures, tone, write_video

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
cv2.setNumThreads(1)
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a GPU's sums vary from run to run; trainer/test_gpu.py uses one


@pytest.fixture(scope="session", autouse=True)
def _own_caches(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def _usual_log_level():
    """An example in the docs silences the log."""
    yield
    logging.getLogger("engine").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shots(tmp_path_factory):
    """Six 4 s shots, each with its own tone but the last, which is silent."""
    folder = tmp_path_factory.mktemp("shots")
    for number in range(6):
        sound = tone(300 + 200 * number, 4) if number < 5 else None
        write_video(folder / f"{number}.mp4", scene_pictures(f"shot{number}", 100), sound=sound)
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run():
    """Calls the command in this process, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        local = ("file:", "data:", "blob:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(local) or errors.append(request))
        yield page
        assert not errors
