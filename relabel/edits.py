"""A person's edits to one video's labels, kept in a log that only ever grows.

An edit removes some marks and adds others. So two people can work on one video, and clash only over the same mark.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from transitions.errors import EngineError, InputError
from transitions.io.config import describe
from transitions.io.files import digest, shortened
from transitions.labels import Segment, VideoLabels

_SLACK_SECONDS = 1e-6


class Clash(EngineError):
    """An edit does not fit the labels as they now are."""


class Mark(BaseModel):
    """A label or an ignore span."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    span: Segment
    is_ignored: bool = False
    is_checked: bool = False
    """A person has placed or confirmed it."""

    def overlaps(self, other: Mark) -> bool:
        start, end = max(self.span.start_time, other.span.start_time), min(self.span.end_time, other.span.end_time)
        return start < end - _SLACK_SECONDS


def marks_of(labels: VideoLabels) -> list[Mark]:
    return [*(Mark(span=span) for span in labels.segments), *(Mark(span=s, is_ignored=True) for s in labels.ignore)]


class Edit(BaseModel):
    """One line of a log."""

    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1] = 1
    action: str = Field(max_length=200)
    """In words, for the history."""
    remove: list[Mark] = []
    add: list[Mark] = []
    finished: bool | None = None
    """True once a person has been through the video from end to end."""
    is_import: bool = False
    """The marks come from the label file or the dataset, and are nobody's decision."""
    is_complete: bool = False
    """Of an import: its source says that it lacks no transition."""
    saved: str = ""
    """On a line of its own: the digest of the label file's entry, as it was then read or written."""
    fingerprint: str = ""
    """Of the video. The edit holds for that content alone."""
    by: str = ""
    at: str = ""


@dataclass
class Review:
    """Where a video's labels stand after some edits."""

    marks: list[Mark] = field(default_factory=list)
    is_finished: bool = False
    imported: list[Mark] = field(default_factory=list)
    """The marks that the person began with."""
    saved: str = ""
    edits: list[Edit] = field(default_factory=list)

    @classmethod
    def after(cls, edits: Iterable[Edit]) -> Self:
        review = cls()
        for edit in edits:
            review.take(edit)
        return review

    def take(self, edit: Edit) -> None:
        self.saved = edit.saved or self.saved
        if edit.saved and not edit.is_import:
            return
        removed = set(edit.remove)
        kept = [mark for mark in self.marks if mark not in removed]
        self.marks = sorted([*kept, *edit.add], key=lambda mark: (mark.span.start_time, mark.span.end_time))
        self.is_finished = self.is_finished if edit.finished is None else edit.finished
        self.imported = list(self.marks) if edit.is_import else self.imported
        self.edits.append(edit)

    def check(self, edit: Edit) -> None:
        """Refuses an `edit` that was made to other marks, or that would make two overlap."""
        removed = set(edit.remove)
        if not removed <= set(self.marks):
            raise Clash("That label has been changed since, perhaps in another tab. Nothing was lost.")
        added = sorted(edit.add, key=lambda mark: mark.span.start_time)
        kept = [mark for mark in self.marks if mark not in removed]
        if any(a.overlaps(b) for a, b in pairwise(added)) or any(a.overlaps(b) for a in added for b in kept):
            raise Clash("Labels cannot overlap.")

    @property
    def is_edited(self) -> bool:
        return any(not edit.is_import for edit in self.edits)

    @property
    def deleted(self) -> list[Mark]:
        """Those that the person began with and has taken away or changed."""
        present = set(self.marks)
        return [mark for mark in self.imported if mark not in present]

    def spans(self, *, ignored: bool) -> list[Segment]:
        return [mark.span for mark in self.marks if mark.is_ignored == ignored]


class EditLog:
    """The log of the video with the id `name`, below `folder`. Any number of processes may use it."""

    def __init__(self, folder: Path, name: str) -> None:
        stem = shortened(name.replace("/", "-").replace("\\", "-").lstrip(".")[:60])
        self.path = folder / f"{stem}-{digest(name)}.jsonl"

    def read(self, fingerprint: str | None = None) -> Review:
        """With a `fingerprint`, only the edits that were made to that content."""
        return Review.after(edit for edit in self._edits() if fingerprint in (None, edit.fingerprint))

    def _edits(self) -> Iterator[Edit]:
        lines = self.path.read_bytes().split(b"\n") if self.path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                yield from [Edit.model_validate_json(line)] if line.strip() else ()
            except ValidationError as error:
                if error.errors()[0]["type"] != "json_invalid":  # or else a line that a power cut left unfinished
                    raise InputError(self.path, f"line {number}: {describe(error)}") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held from reading to appending. One lock serves the folder, since an edit takes milliseconds."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(".lock")):
            yield

    def append(self, edits: Sequence[Edit], fingerprint: str, by: str) -> None:
        stamp = {"fingerprint": fingerprint, "by": by, "at": datetime.now(UTC).isoformat(timespec="seconds")}
        lines = (edit.model_copy(update=stamp).model_dump_json(exclude_none=True) for edit in edits)
        with self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + "".join(f"{line}\n" for line in lines).encode())
            file.flush()
            os.fsync(file.fileno())
