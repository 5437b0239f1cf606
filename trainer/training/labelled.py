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
from transitions.io.files import digest
from transitions.labels import VideoLabels
from transitions.sources.fingerprint import Content


class MissingSplit(InputError):
    """The dataset has no sample of the split asked for."""


class VideoFacts(NamedTuple):
    name: str
    labels: VideoLabels
    complete: bool = True
    synthetic: bool = False


class LabelledVideos(Protocol):
    """Videos by their number, from 0."""

    tiers: np.ndarray
    seconds: np.ndarray
    fingerprints: set[str]
    """Of the footage that the videos show, and of what that was cut from."""
    identity: str
    """Changes when any video or label does."""

    def describe(self, number: int) -> VideoFacts: ...
    def answers(self, number: int) -> VideoLabels | None:
        """What to score against, which is never a detector's output; None if there is nothing else."""

    def video(self, number: int) -> Path | bytes: ...


class DatasetSplit:
    """One split of the dataset in a folder."""

    def __init__(self, folder: Path, split: str) -> None:
        self._dataset = Dataset(folder)
        index, splits = self._dataset.index, TRAINING_SPLITS if split == "train" else [split]
        self._rows = np.flatnonzero(pc.is_in(index["split"], pa.array(splits)))
        if not len(self._rows):
            others = ", ".join(index["split"].unique().to_pylist())
            raise MissingSplit(folder, f"has no '{split}' split, only: {others}")
        self.tiers, self.seconds = (index[column].to_numpy()[self._rows] for column in ("tier", "duration"))
        self.fingerprints = set(pc.list_flatten(index["fingerprints"].take(self._rows)).unique().to_pylist())
        self.identity = digest(index["json_sha256"].take(self._rows).to_pylist())

    def describe(self, number: int) -> VideoFacts:
        row = self._dataset.row(self._rows.item(number))
        return VideoFacts(row["key"], labels_of(row), row["complete"], row["source"] == "synth")

    def answers(self, number: int) -> VideoLabels | None:
        return self._dataset.record(self._dataset.row(self._rows.item(number))).answers

    def video(self, number: int) -> bytes:
        return self._dataset.sample_at(self._rows.item(number)).mp4


class LabelledFiles:
    """Loose videos. `labels`, which must have durations, and `paths` go by id."""

    def __init__(
        self, labels: Mapping[str, VideoLabels], paths: Mapping[str, Path], contents: Mapping[Path, Content]
    ) -> None:
        self._names, self._labels, self._paths = sorted(labels), labels, paths
        self.tiers = np.ones(len(labels), int)
        self.seconds = np.array([labels[name].duration for name in self._names])
        self.fingerprints = {fingerprint for name in labels for fingerprint in contents[paths[name]]}
        self.identity = digest([(contents[paths[name]], labels[name].model_dump()) for name in self._names])

    def describe(self, number: int) -> VideoFacts:
        return VideoFacts(self._names[number], self.answers(number), self.answers(number).complete)

    def answers(self, number: int) -> VideoLabels:
        return self._labels[self._names[number]]

    def video(self, number: int) -> Path:
        return self._paths[self._names[number]]
