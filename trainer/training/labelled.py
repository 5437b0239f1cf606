"""Stored videos with labels, to train on or to evaluate with."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transitions.dataset.reader import Dataset, labels_of
from transitions.dataset.record import TRAINING_SPLITS
from transitions.errors import InputError
from transitions.files import fingerprint
from transitions.labels import VideoLabels, read_label_file
from transitions.sources.listing import videos_by_id
from transitions.video.reader import duration_seconds


class MissingSplit(InputError):
    """The dataset has no sample of the split asked for."""


class LabelledVideo(NamedTuple):
    name: str
    labels: VideoLabels
    complete: bool = True
    synthetic: bool = False


class LabelledVideos(Protocol):
    tiers: np.ndarray
    seconds: np.ndarray

    def describe(self, number: int) -> LabelledVideo: ...
    def truth(self, number: int) -> VideoLabels:
        """To score against. Relabelling leans on our detector, so where a dataset had labels of its own, those."""

    def video(self, number: int) -> Path | bytes: ...
    def fingerprints(self) -> set[str]:
        """Of the footage that the videos show."""


class DatasetSplit:
    def __init__(self, folder: Path, split: str) -> None:
        self._dataset = Dataset(folder)
        index = self._dataset.index
        self._rows = np.flatnonzero(
            pc.is_in(index["split"], pa.array(TRAINING_SPLITS if split == "train" else [split]))
        )
        if not len(self._rows):
            raise MissingSplit(
                folder, f"has no '{split}' split, only: {', '.join(index['split'].unique().to_pylist())}"
            )
        self.tiers, self.seconds = (index[column].to_numpy()[self._rows] for column in ("tier", "duration"))

    def describe(self, number: int) -> LabelledVideo:
        row = self._dataset.row(self._rows[number])
        return LabelledVideo(row["key"], labels_of(row), row["complete"], row["source"] == "synth")

    def truth(self, number: int) -> VideoLabels:
        record = self._dataset.record(self._dataset.row(self._rows[number]))
        if record.labels_from == "dataset":
            return VideoLabels(duration=record.duration, segments=record.spans("given"))
        return record.labels

    def video(self, number: int) -> bytes:
        return self._dataset.sample_at(self._rows[number]).mp4

    def fingerprints(self) -> set[str]:
        return set(pc.list_flatten(self._dataset.index["fingerprints"].take(self._rows)).unique().to_pylist())


class LabelledFolder:
    """The videos that a label file names; others in the folder are left alone."""

    def __init__(self, folder: Path, label_file: Path) -> None:
        self._labels: Mapping[str, VideoLabels] = read_label_file(label_file)
        self._names, self._paths = sorted(self._labels), videos_by_id([folder])
        if not self._names:
            raise InputError(label_file, "names no videos")
        if missing := [name for name in self._names if name not in self._paths]:
            raise InputError(label_file, f"{len(missing)} of its videos are not in {folder}, such as '{missing[0]}'")
        self.tiers = np.ones(len(self._names), int)
        self.seconds = np.array(
            [self._labels[name].duration or duration_seconds(self._paths[name]) for name in self._names]
        )

    def describe(self, number: int) -> LabelledVideo:
        return LabelledVideo(self._names[number], self.truth(number))

    def truth(self, number: int) -> VideoLabels:
        return self._labels[self._names[number]]

    def video(self, number: int) -> Path:
        return self._paths[self._names[number]]

    def fingerprints(self) -> set[str]:
        return {fingerprint(self._paths[name]) for name in self._names}
