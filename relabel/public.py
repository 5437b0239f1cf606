"""A public dataset as its files state it."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

from transitions.dataset.record import TRAINING_SPLITS
from transitions.errors import InputError
from transitions.labels import VideoLabels
from transitions.sources.inputs import VIDEO_SUFFIXES, video_id, walk

_LABEL_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".pickle", ".xlsx", ".xls", ".ods", ".parquet", ".edl")
NOT_READ = "file not read"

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
    ignore: list[tuple[float, float]] = field(default_factory=list)
    """Spans that are neither transitions nor known to be clean."""
    types: list[str | None] = field(default_factory=list)
    """One for each of `spans`, where the format has them."""
    duration: float | None = None

    @property
    def key(self) -> str:
        return f"{self.split}/{self.name}"

    @property
    def is_held_out(self) -> bool:
        return self.split not in TRAINING_SPLITS

    def take(self, labels: VideoLabels) -> Self:
        """Sets its labels from an entry of a label file."""
        self.unit, self.spans = "seconds", [(span.start_time, span.end_time) for span in labels.segments]
        self.types = [span.transition_type for span in labels.segments]
        self.duration = labels.duration
        self.complete = self.complete and labels.complete
        self.ignore = [(span.start_time, span.end_time) for span in labels.ignore]
        return self


@dataclass
class PublicDataset:
    format: str
    videos: list[PublicVideo]
    expected_videos: str
    """Where its videos should be."""
    findings: list[Finding] = field(default_factory=list)


class Folder:
    """The files of a dataset.

    Args:
        root: Where its labels are.
        video_root: Where its videos are, which may be the same.
        videos: All the videos below that.
        only: The one label file to read, if not all below `root`.
    """

    def __init__(self, root: Path, video_root: Path, videos: Sequence[Path], only: Path | None = None) -> None:
        self.root, self.video_root, self.videos, self.only = root, video_root, videos, only
        files = [root / os.path.relpath(only, root)] if only else sorted(walk(root, defaultdict(list)))
        texts = (path for path in files if path.suffix.lower() in _LABEL_SUFFIXES)
        self._texts = {path: Path(str(path.absolute()).lower()) for path in texts}
        self.unread = dict.fromkeys(self._texts, "in no known label format")
        """The files that no reader has taken, each with the reason."""
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in videos:
            for name in {path.name.lower(), path.stem.lower()}:
                self._by_name[name].append(path)
        self._folder_names = {name for path in videos for name in self._folders_of(path)}
        self._folder_splits = set(map(split_named, self._folder_names))

    def files(self, pattern: str, *, take: bool = True) -> list[Path]:
        """Those whose path ends as the lower-case `pattern` says. With `take` they count as read."""
        found = [path for path, lowered in self._texts.items() if lowered.match(pattern)]
        for path in found if take else ():
            self.unread.pop(path, None)
        return found

    def _folders_of(self, video: Path) -> list[str]:
        return [name.lower() for name in video.parts[len(self.video_root.parts) : -1]]

    def video(self, name: str, file: Path, split: str | None = None) -> Path | None:
        """The one video that a label can mean, or None. If it can mean several, that is an error.

        Args:
            name: As the label gives it. It may lack its extension or some folders, or have another letter case.
            file: The label file. Where videos are sorted into folders, those that it lies in count as well.
            split: The label's, if it says.
        """
        wanted = Path(name.replace("\\", "/"))
        found = self._by_name.get(wanted.name.lower()) or self._by_name.get(without_extension(wanted.name.lower()), [])
        named_folders = [part.lower() for part in wanted.parent.parts if part not in ("..", wanted.anchor)]
        hints = named_folders or [part.lower() for part in file.relative_to(self.root).parent.parts]
        required = self._folder_names.intersection(hints)
        found = [path for path in found if self._lies_in(path, named_folders, required)]
        if split and not named_folders:
            found = [path for path in found if self._may_be_of(path, split)]
        exact = {os.path.abspath(base / wanted.parent) for base in (file.parent, self.video_root)}  # noqa: PTH100
        preferences: list[Callable[[Path], bool]] = [
            lambda path: bool(split) and self.named_split(path) == split,
            lambda path: path.parent == file.parent / wanted.parent,
            lambda path: os.path.abspath(path.parent) in exact,  # noqa: PTH100
            lambda path: wanted.name in (path.name, path.stem),
        ]
        for is_preferred in preferences:
            found = list(filter(is_preferred, found)) or found
        if len(found) > 1:
            raise InputError(file, f"'{name}' could be {found[0]} or {found[1]}; name the video with its folder")
        return found[0] if found else None

    def _lies_in(self, video: Path, named_folders: Sequence[str], required: set[str]) -> bool:
        """The two paths must end alike, as far as the shorter one goes."""
        own = self._folders_of(video)
        return required <= set(own) and all(a == b for a, b in zip(reversed(own), reversed(named_folders)))

    def _may_be_of(self, video: Path, split: str) -> bool:
        """A label may hold out a video from a folder called train, unless its split has a folder of its own."""
        own = self.named_split(video)
        return own in (None, split) or (own == "train" and split not in self._folder_splits)

    def id_of(self, video: Path) -> str:
        return video_id(video, self.video_root)

    def named_split(self, video: Path) -> str | None:
        """By the folders below the root that the video lies in."""
        return next(filter(None, map(split_named, reversed(self._folders_of(video)))), None)

    def split_of(self, video: Path | None) -> str:
        """Its `named_split`, or else the root's, or else train."""
        return (video and self.named_split(video)) or split_named(self.video_root.resolve().name) or "train"


def split_named(word: str) -> str | None:
    names = {
        "train": ("train", "training"),
        "val": ("val", "valid", "validation", "dev"),
        "test": ("test", "testing", "eval"),
        "only_gradual": ("only_gradual",),
    }
    return next((split for split, words in names.items() if word.strip().lower() in words), None)


def without_extension(name: str) -> str:
    return name.rpartition(".")[0] if Path(name).suffix.lower() in VIDEO_SUFFIXES else name
