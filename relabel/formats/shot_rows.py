"""Formats with a shot on each line, as its first and last frame: BBC, RAI and TransNetV2's scenes text."""

import re
from itertools import pairwise
from pathlib import Path

from relabel.public import Folder, PublicDataset, PublicVideo
from transitions.errors import InputError
from transitions.io.files import read_text

_ROW = re.compile(r"(\d{1,9})[\s,;]+(\d{1,9})[\s,;]*")


def between(shots: list[tuple[int, int]]) -> list[tuple[float, float]]:
    return [(outgoing[1], incoming[0]) for outgoing, incoming in pairwise(sorted(shots))]


def _read_pairs(path: Path, shift: int = 0) -> list[tuple[float, float]]:
    shots = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if row := _ROW.fullmatch(line.strip()):
            shots.append((int(row[1]) + shift, int(row[2]) + shift))
        elif line.strip(" \t,;") and (shots or re.match(r"\s*-?\d", line)):  # words above the rows are a title
            raise InputError(path, f"line {number}: expected a shot's first and last frame, not {line[:60]!r}")
    if not shots:
        raise InputError(path, "lists no shots; expected a shot's first and last frame on each line")
    return between(shots)


def read_bbc(folder: Folder) -> PublicDataset | None:
    # The original files are one frame early, as TransNetV2's loader has it. Zenodo's are used as they are.
    for pattern, shift in (("fixed/[0-9][0-9]-scenes.txt", 0), ("shots/[0-9][0-9]*.txt", 1)):
        if files := {f"bbc_{path.name[:2]}": path for path in folder.files(pattern)}:
            videos = [
                PublicVideo(n, "test", folder.video(n, path), _read_pairs(path, shift)) for n, path in files.items()
            ]
            return PublicDataset("BBC", videos, f"{folder.video_root}, as bbc_01.mp4 to bbc_11.mp4")
    return None


def read_rai(folder: Folder) -> PublicDataset | None:
    files = {path.name[: -len("_gt.txt")]: path for path in folder.files("[0-9]*_gt.txt")}
    if not files:
        for path in folder.files("scenes_[0-9]*.txt"):
            raise InputError(
                path, "RAI's scene files group shots into stories; expected its shot files, labels/<n>_gt.txt"
            )
        return None
    videos = [PublicVideo(name, "test", folder.video(name, path), _read_pairs(path)) for name, path in files.items()]
    return PublicDataset("RAI", videos, f"{folder.video_root}, as 1.mp4 to 10.mp4")


def read_scenes_text(folder: Folder) -> PublicDataset | None:
    """<video>.scenes.txt, or annotations/<video>.txt as in PySceneDetect's copy of AutoShot."""
    names = {path: path.stem for path in folder.files("annotations/*.txt")}
    names |= {path: path.name[: -len(".scenes.txt")] for path in folder.files("*.scenes.txt")}
    videos = []
    for file, name in names.items():
        path = folder.video(name, file)
        # That copy holds AutoShot's test videos only.
        split = "test" if "autoshot" in folder.root.resolve().name.lower() else folder.split_of(path)
        videos.append(PublicVideo(folder.id_of(path) if path else name, split, path, _read_pairs(file)))
    return PublicDataset("TransNetV2 scenes text", videos, "") if videos else None
