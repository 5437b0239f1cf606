"""Whether `engine detect` stays flat in time and memory on a large corpus, killed and resumed.

python benchmarks/corpus.py WORK_FOLDER [CLIPS] [WORKERS]
"""

import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from measure import print_table

from transitions.picture import Size
from transitions.sources.scenes import Scene
from transitions.video.encoder import Encoding, encode

WORK = Path(sys.argv[1])
CLIPS, WORKERS = int(sys.argv[2]) if sys.argv[2:] else 200_000, sys.argv[3] if sys.argv[3:] else "2"
SIZE = Size(64, 36)


class Sample(NamedTuple):
    results: int
    cpu_seconds: float
    main_bytes: int


def tiny_clip(number: int) -> bytes:
    """Four frames. Every second clip has a cut in its middle."""
    first, second = Scene(SIZE, Random(number)), Scene(SIZE, Random(number + number % 2))
    return encode([first(0), first(0.04), second(0.08), second(0.12)], SIZE, Fraction(25), Encoding())


def make_manifest(rows: int) -> Path:
    """Each clip is a file of its own. Rows past the last clip name files that do not exist."""
    names = [f"clips/{number // 1000}/{number % 1000}.mp4" for number in range(rows)]
    if not (WORK / names[CLIPS - 1]).exists():
        originals = list(map(tiny_clip, range(100)))
        for number, name in enumerate(names[:CLIPS]):
            (WORK / name).parent.mkdir(parents=True, exist_ok=True)
            (WORK / name).write_bytes(originals[number % len(originals)])
    path = WORK / f"manifest-{rows}.parquet"
    pq.write_table(pa.table({"path": names, "caption": [f"A clip called {name}" for name in names]}), path)
    return path


def stored_results(out: Path) -> int:
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{out.parent}/.{out.name}.progress?mode=ro", uri=True)) as db,
    ):
        return int(db.execute("SELECT max(rowid) FROM tasks").fetchone()[0] or 0)
    return 0


def watch(manifest: Path, out: Path, until: Callable[[Sample], bool], pause_seconds: float) -> list[Sample]:
    """Runs the command, and kills it once `until` holds."""
    process = psutil.Popen(
        [sys.executable, "-m", "engine", "detect", manifest, "--out", out, "--workers", WORKERS],
        stderr=subprocess.DEVNULL,
    )
    samples = []
    while process.poll() is None:
        with suppress(psutil.Error):
            cpu_seconds = sum(sum(member.cpu_times()[:2]) for member in (process, *process.children(recursive=True)))
            samples.append(Sample(stored_results(out), cpu_seconds, process.memory_info().rss))
            if until(samples[-1]):
                process.kill()
        time.sleep(pause_seconds)
    return samples


def by_quarter(run: str, samples: list[Sample]) -> list[tuple[object, ...]]:
    rows = []
    for quarter in range(4):
        own = [
            s for s in samples if max(quarter * CLIPS / 4, samples[0].results) < s.results < (quarter + 1) * CLIPS / 4
        ]
        if len(own) > 10:
            cost_ms = 1000 * (own[-1].cpu_seconds - own[0].cpu_seconds) / (own[-1].results - own[0].results)
            rows.append(
                (run, f"{own[0].results:,} to {own[-1].results:,}", cost_ms, max(s.main_bytes for s in own) // 10**6)
            )
    return rows


if __name__ == "__main__":
    million, whole = make_manifest(10**6), make_manifest(CLIPS)
    shutil.rmtree(WORK / "out", ignore_errors=True)
    out, started = WORK / "out" / "first.parquet", time.perf_counter()
    peak_bytes = max(sample.main_bytes for sample in watch(million, out, lambda _: out.exists(), 0.02))
    print(f"A million rows: the first result after {time.perf_counter() - started:.1f} s, in {peak_bytes // 10**6} MB.")
    out = WORK / "out" / "all.parquet"
    killed = watch(whole, out, lambda sample: sample.results >= CLIPS / 2, 1)
    resumed = watch(whole, out, lambda _: False, 1)
    print_table(
        ("Run", "Clips", "CPU ms a clip", "Main process, MB"),
        by_quarter("Killed", killed) + by_quarter("Resumed", resumed),
    )
    replay_seconds = max(sample.cpu_seconds for sample in resumed if sample.results <= resumed[0].results)
    table = pq.read_table(out)
    is_whole = table["path"] == pq.read_table(whole)["path"] and set(table["status"].to_pylist()) == {"ok"}
    print(
        f"\nPassing over the finished half took {replay_seconds:.0f} CPU s. Every row is there, in order: {is_whole}."
    )
    print(f"The main process took at most {max(sample.main_bytes for sample in killed + resumed) // 10**6} MB.")
