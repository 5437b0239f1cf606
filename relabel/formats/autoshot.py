"""AutoShot's kuaishou_v2.txt: blocks of a header and transition pairs, in three dialects and with many slips."""

import pickletools
import re
from dataclasses import dataclass, field
from pathlib import Path

from relabel.formats.std import std_id
from relabel.public import Finding, Folder, Pair, PublicDataset, PublicVideo
from transitions.errors import InputError
from transitions.io.files import read_text
from transitions.labels import read_label_file

UNSPLIT = "unsplit"
_HEADER = re.compile(r"(\S+?)\.mp4(\.png)?(?:\s+(\d{1,9}))?", re.IGNORECASE)
_CLEAN_LINE = re.compile(r"\d+[, ]\d+|\[\d+, ?\d+\]|\S+\.mp4( \d+)?")
_PAIR_LINE = re.compile(r"[\d\s,.;\[\]]+")


@dataclass
class _Block:
    name: str
    line: int
    frame_count: int | None
    pairs: list[Pair] = field(default_factory=list)


def read(folder: Folder) -> PublicDataset | None:
    if not (files := folder.files("kuaishou_v2.txt")):
        return None
    folder.unread |= dict.fromkeys(files[1:], f"only {files[0]} is read")
    dataset = PublicDataset("AutoShot", [], f"{folder.video_root}, in any subfolder, as <digits>.mp4")
    blocks: dict[str, _Block] = {}
    for block in _blocks(files[0], dataset.findings):
        if (first := blocks.setdefault(block.name, block)) is not block:
            if first.pairs != block.pairs:
                raise InputError(files[0], f"lines {first.line} and {block.line} label {block.name}.mp4 differently")
            dataset.findings.append(Finding(f"{files[0]}:{block.line}", "repeated block", f"same as line {first.line}"))
    test_names = _test_names(folder, list(blocks))
    if test_names is None:
        advice = f"possible ones go to '{UNSPLIT}', which is not trained on; add gt_scenes_dict_baseline_v2.pickle"
        dataset.findings.append(Finding(str(files[0]), "no list of test videos", advice))
    for name, block in blocks.items():
        # All 200 test videos are in the dialect that has frame counts.
        split = ("test" if name in test_names else "train") if test_names else UNSPLIT if block.frame_count else "train"
        path = folder.video(f"{name}.mp4", files[0])
        dataset.videos.append(PublicVideo(name, split, path, list(block.pairs), "frames", block.frame_count))
    return dataset


def _blocks(path: Path, findings: list[Finding]) -> list[_Block]:
    blocks: list[_Block] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line:
            continue
        if header := _HEADER.fullmatch(line.strip()):
            blocks.append(_Block(header[1], number, int(header[3]) if header[3] else None))
            reading = f"the header of {header[1]}.mp4"
        elif not line.strip():
            reading = "a blank line"
        elif blocks and (pairs := _pairs(line)):
            blocks[-1].pairs += pairs
            reading = " and ".join(map(str, pairs))
        else:
            raise InputError(
                path, f"line {number}: {line[:60]!r} is neither a video's header nor a pair of frames under one"
            )
        if not _CLEAN_LINE.fullmatch(line):
            findings.append(Finding(f"{path}:{number}", "stray line", f"{line!r} read as {reading}"))
    return blocks


def _pairs(line: str) -> list[Pair]:
    numbers = re.findall(r"\d+", line) if _PAIR_LINE.fullmatch(line) and len(line) < 100 else []
    if len(numbers) == 3:  # a lost line break: "622 623654 655"
        first, joined, last = numbers
        splits = [[first, joined[:at], joined[at:], last] for at in range(1, len(joined))]
        rising = [split for split in splits if list(map(int, split)) == sorted(map(int, split))]
        numbers = rising[0] if len(rising) == 1 else []
    if len(numbers) % 2 or any(len(number) > 9 for number in numbers):
        return []
    return list(zip(map(int, numbers[::2]), map(int, numbers[1::2])))


def _test_names(folder: Folder, names: list[str]) -> set[str] | None:
    for path in folder.files("gt_scenes_dict_baseline_v2.pickle"):
        try:  # reads the pickle's strings without running it
            texts = {text for _, text, _ in pickletools.genops(path.read_bytes()) if isinstance(text, str)}
        except ValueError as error:
            raise InputError(path, f"damaged: {error}") from None
        return {name for name in names if name in texts or f"{name}.mp4" in texts} or None
    for path in folder.files("autoshot_test/ground_truth.json"):
        ids = read_label_file(path)
        return {name for name in names if std_id(name) in ids} or None
    return None
