"""One long file: how many cores each command keeps busy, and `split` beside PySceneDetect's `split-video`.

python benchmarks/one_film.py WORK_FOLDER SINGLE_SHOTS_FOLDER [cores] [split]
"""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from films import make_film, pictures_of, psnr_of
from measure import engine, print_table, run

from transitions.io.tables import read_table
from transitions.picture import Picture

WORK, SINGLES = Path(sys.argv[1]), Path(sys.argv[2])


def cores(out: Path) -> None:
    film, rows = make_film(SINGLES, WORK, 360, 600), []
    for command, name in (("detect", "found.json"), ("shots", "shots.csv"), ("split", "clips")):
        costs, contents = [], []
        for workers in (1, 2):
            os.environ["XDG_CACHE_HOME"] = str(folder := out / f"{command}-{workers}")  # so that nothing is remembered
            costs.append(engine(command, film, "--out", folder / name, "--workers", workers))
            files = sorted((folder / name).glob("*.mp4")) or [folder / name]
            contents.append([file.read_bytes() for file in files])
        one, two = costs
        busy, faster = two.cpu_seconds / two.wall_seconds, one.wall_seconds / two.wall_seconds
        rows.append((command, one.wall_seconds, busy, faster, contents[0] == contents[1]))
    print_table(("Command", "On one core, s", "Of two cores, busy", "Times as fast", "The same bytes"), rows)


def beside_source(film: Path, clips: Iterable[tuple[Path, int | None]]) -> Iterator[tuple[Picture, Picture]]:
    """Each clip comes with its first frame in the film, or None if it follows the one before."""
    source = enumerate(pictures_of(film))
    for clip, first_frame in clips:
        own = (picture for number, picture in source if number >= (first_frame or 0))
        yield from zip(pictures_of(clip), own)


def split(out: Path) -> None:
    film = make_film(SINGLES, WORK, 1080, 60)
    peer = (sys.executable, "-m", "scenedetect", "-q", "-i", film, "detect-adaptive", "split-video")
    theirs = run(*peer, "--rate-factor", 17, "--preset", "veryfast", "--output", out / "theirs")
    methods = {"PySceneDetect, CRF 17": (theirs, [(path, None) for path in sorted((out / "theirs").iterdir())])}
    for name, options in (("Ours", ()), ("Ours, `--copy`", ("--copy",))):
        folder = out / f"ours-{len(options)}"
        cost = engine("split", film, "--out", folder, *options)
        rows = read_table(folder / "clips.csv", {"path": "path", "first": "sourcefirstframe"}, ["path"])
        methods[name] = cost, [(folder / row["path"], int(row["first"])) for _, row in rows]
    table = []
    for name, (cost, clips) in methods.items():
        frames = sum(1 for clip, _ in clips for _ in pictures_of(clip))
        quality = "" if "copy" in name else psnr_of(beside_source(film, clips))
        kilobytes = sum(clip.stat().st_size for clip, _ in clips) / max(1, frames) / 1000
        table.append((name, cost.cpu_seconds, cost.cpu_seconds / theirs.cpu_seconds, frames, quality, kilobytes))
    print_table(("Method", "CPU s", "Ratio", "Frames", "PSNR, dB", "kB a frame"), table)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {"cores": cores, "split": split}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[3:] or parts:
            parts[part](Path(scratch))
