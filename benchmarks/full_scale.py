"""A long synthesis job, killed twice: whether its cost per video and its memory grow.

python benchmarks/full_scale.py SHOTS OUT [N]
"""

import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from measure import print_table

SHARD_VIDEOS = 250
KILLED_AT_SHARES = (0.12, 0.2)
"""Early, so that the last run is long enough for any growth to show."""


class Reading(NamedTuple):
    videos: int
    cpu_seconds: float
    main_mb: float
    all_mb: float


def watch(call: list[str], out: Path, kill_at_videos: float) -> list[Reading]:
    """A reading as each shard appears."""
    process, readings = psutil.Popen(call), list[Reading]()
    while process.poll() is None:
        videos = SHARD_VIDEOS * len(list(out.glob("train/*.tar")))
        if not readings or videos > readings[-1].videos:
            try:
                members = [process, *process.children(recursive=True)]
                sizes_mb = [member.memory_info().rss / 1e6 for member in members]
                cpu_seconds = sum(sum(member.cpu_times()[:4]) for member in members)
            except psutil.Error:
                continue
            readings.append(Reading(videos, cpu_seconds, sizes_mb[0], sum(sizes_mb)))
            print(readings[-1], file=sys.stderr, flush=True)
        if videos >= kill_at_videos:
            process.kill()
        time.sleep(0.2)
    return readings


def row(readings: list[Reading], first: float, last: float) -> tuple[object, ...]:
    inside = [reading for reading in readings if first <= reading.videos <= last]
    cpu_ms = 1000 * (inside[-1].cpu_seconds - inside[0].cpu_seconds) / (inside[-1].videos - inside[0].videos)
    memory_mb = np.median([(reading.main_mb, reading.all_mb) for reading in inside], axis=0)
    return f"{first:,.0f} to {last:,.0f}", cpu_ms, *(round(size) for size in memory_mb)


if __name__ == "__main__":
    shots, out, n = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 100_000
    call = [sys.executable, "-m", "engine", "synth", "--effects", "all", "--n", str(n), "--size", "64x36"]
    call += ["--shots", shots, "--out", str(out)]
    runs = [watch(call, out, share * n) for share in (*KILLED_AT_SHARES, 2)]
    print(f"{sum(run[-1].cpu_seconds for run in runs) / 60:.1f} CPU minutes in all")
    print_table(
        ("Videos", "CPU ms per video", "Main process, MB", "All processes, MB"),
        [row(runs[0], 0.05 * n, 0.1 * n), row(runs[-1], 0.95 * n, n)],
    )
