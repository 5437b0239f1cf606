"""The detector as an object, for other people's pipelines."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import IO, Any

import numpy as np

from engine.wiring.detection import check_threshold
from trainer.detect.arrays import ArrayFeed
from trainer.detect.detection import Detection, timed_detection
from trainer.detect.segments import THRESHOLD
from trainer.models.choice import ModelChoice
from trainer.models.compact.detector import CompactDetector
from transitions.errors import UsageError, blamed_on
from transitions.sources.places import Place

Source = str | PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | np.ndarray | Iterable[Any]


class Detector:
    """Finds the transitions in one video at a time, in the calling thread.

    It can be pickled, forked and shared between threads. The model loads at the first call in each process.

    Args:
        model: A trained model's folder, or "scenedetect"; by default the bundled detector.
        threshold: The least score of a segment. Lower finds more, and more that are false.
    """

    def __init__(self, model: str | Path | None = None, *, threshold: float = THRESHOLD) -> None:
        folder = ModelChoice(model).folder
        self.model, self.threshold = folder.absolute() if folder else model, check_threshold(threshold)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "threshold": self.threshold}

    @cached_property
    def _choice(self) -> ModelChoice:
        return ModelChoice(self.model)

    def __call__(self, source: Source, *, fps: float | None = None) -> Detection:
        """Returns the `segments`, the video's `score`, and the per-frame `scores`.

        Args:
            source: A path or an address, a file's bytes or a binary file object, or RGB frames: an array of shape
                (frames, height, width, 3) and type uint8, or any iterable of such frames.
            fps: The rate of frames. A file has its own.

        Raises:
            InputError: The video cannot be read. One that can in part has its `damage` listed instead.
        """
        detector, windowing = self._choice.detector, self._choice.windowing()
        if not (isinstance(source, str | PathLike | bytes | bytearray | memoryview) or hasattr(source, "read")):
            feed, problems = ArrayFeed(detector, fps), list[str]()
            found = detector.examine(map(feed.convert, source), windowing, problems)
            return feed.detection(found, problems).at(self.threshold)
        if fps is not None:
            raise UsageError("fps is for frames; a video file has its own times")
        with (place := _place_of(source)).opened() as video, blamed_on(place.name):
            return timed_detection(video, detector, windowing)[0].at(self.threshold)

    def stream(self, fps: float | None = None) -> FrameStream:
        """Starts on a video whose frames come one by one, at the rate `fps` or each with its own time."""
        if not isinstance(detector := self._choice.detector, CompactDetector):
            raise UsageError("only a compact model, such as the bundled one, takes frames one by one")
        return FrameStream(detector, self._choice, fps, self.threshold)


class FrameStream:
    """Made by `Detector.stream`. It holds a few seconds of small pictures, however long the video is."""

    def __init__(self, detector: CompactDetector, choice: ModelChoice, fps: float | None, threshold: float) -> None:
        self._detector, self._threshold = detector, threshold
        self._feed, self._scoring = ArrayFeed(detector, fps), detector.scoring(choice.windowing())
        self._result: Detection | None = None

    def push(self, frame: Any, seconds: float | None = None) -> None:
        """Takes the next RGB `frame`, of shape (height, width, 3) and type uint8, and perhaps its time in `seconds`."""
        if self._result:
            raise UsageError("this video is finished; call stream() for another")
        self._scoring.push(self._feed.convert(frame, seconds))

    def finish(self) -> Detection:
        """Ends the video, and returns what a call of the detector would."""
        if not self._result:
            self._result = self._feed.detection(self._detector.findings(self._scoring.finish()), []).at(self._threshold)
        return self._result


def _place_of(source: Any) -> Place:
    if isinstance(source, str | PathLike):
        return Place(fspath(source))
    data = source.read() if hasattr(source, "read") else bytes(source)
    if not isinstance(data, bytes):
        raise UsageError("open the file in binary mode, with 'rb'")
    return Place(str(getattr(source, "name", "video")), data=data)
