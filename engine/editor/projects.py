"""What is being labelled: videos with a label file, or a relabelled dataset."""

import getpass
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from pydantic import ValidationError

from relabel.edits import Edit, EditLog, Review, marks_of
from relabel.review import EDITS_FOLDER, QUEUE_FILE, Note, Queued
from transitions.errors import InputError, UsageError
from transitions.io.config import describe
from transitions.io.files import digest, file_stamp, read_json, read_text, write_text
from transitions.labels import Segment, VideoLabels, read_label_file
from transitions.sources.fingerprint import quick_fingerprint

_NO_ENTRY = "none"


@dataclass
class Video:
    id: str
    path: Path
    given: list[Segment] | None = None
    """The dataset's own labels, where those are not what the person begins with."""
    notes: list[Note] = field(default_factory=list)


class Project:
    """Videos, and their logs in `folder`. Subclasses say where labels come from, and where they go."""

    def __init__(self, title: str, videos: list[Video], folder: Path) -> None:
        self.title, self.videos, self.folder = title, videos, folder
        self.has_changed = False
        self._by = getpass.getuser()

    def log_of(self, video: Video) -> EditLog:
        return EditLog(self.folder, video.id)

    def entry_of(self, video: Video) -> VideoLabels | None:
        """The labels that the video has outside its log."""
        raise NotImplementedError

    def fingerprint_of(self, video: Video) -> str:
        raise NotImplementedError

    def _catch_up(self, video: Video, review: Review) -> list[Edit]:
        """What the log lacks: the labels to begin with."""
        entry = self.entry_of(video)
        return [] if review.edits else [Edit(action="given", add=marks_of(entry) if entry else [], is_import=True)]

    def _publish(self, video: Video, review: Review, duration: float) -> list[Edit]:
        """Writes the labels where they go, and returns what the log should note of that."""
        return []

    def review(self, video: Video) -> Review:
        """Looking writes nothing."""
        review = self.log_of(video).read(self.fingerprint_of(video))
        for edit in self._catch_up(video, review):
            review.take(edit)
        return review

    def edit(self, video: Video, edit: Edit | None, duration: float) -> Review:
        """Stores the `edit`, or with None only publishes what is stored."""
        log, fingerprint = self.log_of(video), self.fingerprint_of(video)
        with log.locked():
            review = log.read(fingerprint)
            edits = self._catch_up(video, review)
            for each in edits:
                review.take(each)
            if edit:
                review.check(edit)
                review.take(edit)
                self.has_changed = True
            log.append([*edits, *([edit] if edit else [])], fingerprint, self._by)
            log.append(self._publish(video, review, duration), fingerprint, self._by)
        return review


class LabelFile(Project):
    """The `files`, by id, with the label file at `path`. Entries and keys that nobody edits stay as they are."""

    def __init__(self, files: Mapping[str, Path], path: Path) -> None:
        super().__init__(path.name, [Video(*each) for each in files.items()], path.with_name(f"{path.stem}.edits"))
        self._path = path
        self._stamp: object = None
        self._entries: dict[str, Any] = {}
        if path.suffix.lower() != ".json" or path.is_dir():
            raise UsageError(f"{path}: a label file ends in .json")
        if self._read() and not read_label_file(path).keys() & files.keys():
            raise UsageError(f"{path} names none of these videos, such as '{next(iter(files))}'")

    def _read(self) -> dict[str, Any]:
        stamp = file_stamp(self._path) if self._path.exists() and self._path.stat().st_size else None
        if stamp != self._stamp:
            self._entries, self._stamp = read_json(self._path) if stamp else {}, stamp
        return self._entries

    def entry_of(self, video: Video) -> VideoLabels | None:
        entry = self._read().get(video.id)
        try:
            return None if entry is None else VideoLabels.model_validate(entry)
        except ValidationError as error:
            raise InputError(self._path, f"{video.id}: {describe(error)}") from None

    def fingerprint_of(self, video: Video) -> str:
        return quick_fingerprint(video.path)

    def _digest_of(self, video: Video) -> str:
        return digest(self._read()[video.id]) if video.id in self._read() else _NO_ENTRY

    def _catch_up(self, video: Video, review: Review) -> list[Edit]:
        """An entry that was changed in the file itself wins, and the log keeps what it replaced."""
        entry, saved = self.entry_of(video), self._digest_of(video)
        if review.edits and (saved in (review.saved, _NO_ENTRY) or (entry and _says_the_same(entry, review))):
            return []
        action = "changed in the label file" if review.edits else "given"
        added, is_complete = (marks_of(entry), entry.complete) if entry else ([], False)
        facts: dict[str, Any] = {"is_import": True, "is_complete": is_complete, "saved": saved}
        return [Edit(action=action, remove=review.marks, add=added, finished=False, **facts)]

    def is_behind(self, video: Video) -> bool:
        """Whether its log has edits that the label file lacks, as after a kill between the two."""
        review, entry = self.review(video), self.entry_of(video)
        return review.is_edited and not (entry and _says_the_same(entry, review))

    def _publish(self, video: Video, review: Review, duration: float) -> list[Edit]:
        old = self._read().get(video.id)
        was_complete = [edit for edit in review.edits if edit.is_import][-1].is_complete
        labels = VideoLabels(
            duration=duration,
            segments=review.spans(ignored=False),
            ignore=review.spans(ignored=True),
            complete=review.is_finished or was_complete,
        )
        others = {key: value for key, value in (old or {}).items() if key not in ("ignore", "complete")}
        entries = self._read() | {video.id: others | labels.model_dump(exclude_defaults=True)}
        lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
        write_text(self._path, "{\n" + ",\n".join(lines) + "\n}\n")
        self._entries, self._stamp = entries, file_stamp(self._path)
        return [Edit(action="saved", saved=self._digest_of(video))]


def _says_the_same(entry: VideoLabels, review: Review) -> bool:
    has_same_spans = (entry.segments, entry.ignore) == (review.spans(ignored=False), review.spans(ignored=True))
    return has_same_spans and (entry.complete or not review.is_finished)


class Relabelled(Project):
    """The relabelled dataset whose local files are in `home`. `engine relabel` takes the edits from their logs."""

    def __init__(self, title: str, home: Path) -> None:
        queue = [Queued.model_validate_json(line) for line in read_text(home / QUEUE_FILE).splitlines()]
        self._queue = {each.key: each for each in queue}
        super().__init__(
            title,
            [Video(q.key, Path(os.fsdecode(unquote_to_bytes(q.path))), q.given, q.notes) for q in queue],
            home / EDITS_FOLDER,
        )

    def entry_of(self, video: Video) -> VideoLabels:
        return self._queue[video.id].labels

    def fingerprint_of(self, video: Video) -> str:
        fingerprint = self._queue[video.id].fingerprint
        if not fingerprint.startswith(quick_fingerprint(video.path)):
            raise InputError(video.path, "has changed since it was relabelled; run `engine relabel` again")
        return fingerprint
