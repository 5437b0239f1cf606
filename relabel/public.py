"""A public dataset as its files state it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from transitions.sources.listing import VIDEO_SUFFIXES, printable, walk

Pair = tuple[int, int]
"""The outgoing shot's last frame and the incoming one's first."""


class Finding(NamedTuple):
    """Something wrong with the input, and what was done about it."""

    place: str
    kind: str
    detail: str


@dataclass
class PublicVideo:
    name: str
    """Its id in label files."""
    split: str
    path: Path | None
    spans: list[tuple[float, float]] | None
    """As given: unsorted, perhaps reversed. None if nobody labelled the video."""
    unit: Literal["frames", "seconds"] = "frames"
    frame_count: int | None = None
    complete: bool = True
    ignore_seconds: list[tuple[float, float]] = field(default_factory=list)


@dataclass
class PublicDataset:
    format: str
    videos: list[PublicVideo]
    expected_videos: str
    """Where its videos should be."""
    findings: list[Finding] = field(default_factory=list)


class Folder:
    """The files of a dataset, with its videos perhaps kept elsewhere."""

    def __init__(self, root: Path, video_root: Path | None = None, without: Path | None = None) -> None:
        self.root, self.video_root, self._without = root, video_root or root, without

    @cached_property
    def videos(self) -> list[Path]:
        return walk(self.video_root, VIDEO_SUFFIXES, self._without)

    @cached_property
    def _texts(self) -> list[Path]:
        return walk(self.root, frozenset({".txt", ".csv", ".tsv", ".json", ".pickle"}), self._without)

    def files(self, pattern: str) -> list[Path]:
        """Those whose path ends as the lower-case pattern says, in any letter case."""
        return [path for path in self._texts if Path(str(path.absolute()).lower()).match(pattern)]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in self.videos:
            for name in {path.name.lower(), path.stem.lower()}:
                by_name[name].append(path)
        return by_name

    def matches(self, name: str) -> list[Path]:
        """The videos that a name may mean. It may lack its extension, or have another."""
        wanted = Path(name.lower().replace("\\", "/"))
        found = self._by_name.get(wanted.name) or self._by_name.get(without_extension(wanted.name), [])
        folders = tuple(part for part in wanted.parts[:-1] if part != "..")
        inside = [
            path for path in found if folders and Path(str(path).lower()).parts[-1 - len(folders) : -1] == folders
        ]
        return inside or found

    def video(self, name: str, near: Path | None = None) -> Path | None:
        """Of several videos with this name, the one that shares the most folders with `near`."""
        parts = set((near or Path()).parts)
        return max(self.matches(name), key=lambda path: (len(parts & set(path.parts)), -len(path.parts)), default=None)

    def id_of(self, video: Path) -> str:
        return printable(video.relative_to(self.video_root).with_suffix("").as_posix())

    def split_of(self, video: Path | None) -> str:
        """By the folders that it lies in."""
        folders = (self.video_root.resolve().name, *video.relative_to(self.video_root).parts[:-1]) if video else ()
        return next((split for folder in reversed(folders) if (split := split_named(folder))), "train")


def split_named(word: str) -> str | None:
    names = {
        "train": ("train", "training"),
        "val": ("val", "valid", "validation", "dev"),
        "test": ("test", "testing", "eval"),
    }
    return next((split for split, words in names.items() if word.strip().lower() in words), None)


def without_extension(name: str) -> str:
    return name.rpartition(".")[0] if Path(name).suffix.lower() in VIDEO_SUFFIXES else name
