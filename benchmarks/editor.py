"""How long the editor takes, in Chromium, from a key to its picture in a long video, and to list many videos.

python benchmarks/editor.py LONG_VIDEO SHORT_VIDEO

The detector works in the background throughout, as it does when a folder is first opened.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np
from measure import print_table
from playwright.sync_api import Page, sync_playwright

import engine

MANY_VIDEOS = 10_000
TIME_TO_FRAME = """async ([frame, key]) => {
  const started = performance.now();
  if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  else Object.assign(document.getElementById("frame"), { value: frame }).dispatchEvent(new Event("change"));
  while (document.getElementById("picture").dataset.frame != frame) await new Promise((done) => setTimeout(done, 1));
  return performance.now() - started;
}"""


@contextmanager
def opened(videos: Path, labels: Path, rows: list[tuple[object, ...]]) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, started = browser.new_page(viewport={"width": 1280, "height": 800}), time.perf_counter()
        with engine.label(videos, labels=labels) as editor:
            page.goto(editor.url)
            page.wait_for_selector("#picture[data-frame]", timeout=300_000)
            rows.append(row(f"Opening {videos.name}", [1000 * (time.perf_counter() - started)]))
            yield page


def row(name: str, milliseconds: list[float]) -> tuple[object, ...]:
    return name, len(milliseconds), *(round(np.percentile(milliseconds, share)) for share in (50, 95, 100))


def in_a_long_video(page: Page) -> list[tuple[object, ...]]:
    frames, rng = page.evaluate("import('./state.js').then((module) => module.lastFrame())"), Random(0)
    jumps, steps = [], {"ArrowRight": [], "ArrowLeft": []}
    for _ in range(20):
        jumps.append(page.evaluate(TIME_TO_FRAME, [frame := rng.randrange(30, frames - 30), None]))
        time.sleep(1)  # a person looks first
        key, direction = rng.choice((("ArrowRight", 1), ("ArrowLeft", -1)))
        for step in range(1, 21):
            steps[key].append(page.evaluate(TIME_TO_FRAME, [frame + direction * step, key]))
            time.sleep(0.1)
    return [row("A jump", jumps), row("A frame on", steps["ArrowRight"]), row("A frame back", steps["ArrowLeft"])]


def listing(page: Page) -> tuple[object, ...]:
    timed = "async () => { const t = performance.now(); await fetch('videos'); return performance.now() - t; }"
    return row("The list, brought up to date", [page.evaluate(timed) for _ in range(10)])


if __name__ == "__main__":
    long_video, short_video, rows = Path(sys.argv[1]), Path(sys.argv[2]), []
    with tempfile.TemporaryDirectory() as scratch:
        with opened(long_video, Path(scratch, "long.json"), rows) as page:
            rows += in_a_long_video(page)
        (folder := Path(scratch, f"{MANY_VIDEOS:,} videos")).mkdir()
        for number in range(MANY_VIDEOS):
            (folder / f"{number}.mp4").symlink_to(short_video.resolve())
        with opened(folder, Path(scratch, "many.json"), rows) as page:
            rows.append(listing(page))
    print_table(("Action", "Times", "Median, ms", "95%", "Longest"), rows)
