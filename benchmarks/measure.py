"""Timing shared by the benchmarks."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import imageio_ffmpeg
import psutil

FFMPEG = imageio_ffmpeg.get_ffmpeg_exe()


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int = 0
    """Of the largest process."""


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def timed(work: Callable[[], object]) -> Cost:
    """Counts this process and its workers, whose time is known only once they have ended."""
    cpu, wall = _cpu_seconds(), time.perf_counter()
    work()
    wall_seconds = time.perf_counter() - wall
    while multiprocessing.active_children():  # an idle worker waits a few seconds for another job
        time.sleep(0.5)
    return Cost(_cpu_seconds() - cpu, wall_seconds)


def run(*command: object) -> Cost:
    """A whole command, start-up included."""
    started, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        for member in (process, *process.children(recursive=True)):
            try:
                peak_bytes = max(peak_bytes, member.memory_info().rss)
            except psutil.Error:
                continue
        time.sleep(min(0.5, 0.005 + (time.perf_counter() - started) / 100))
    if ended[1]:
        raise RuntimeError(f"failed: {command}")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, time.perf_counter() - started, peak_bytes)


def engine(*arguments: object) -> Cost:
    return run(sys.executable, "-m", "engine", *arguments)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|-" * len(header) + "|")
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )
