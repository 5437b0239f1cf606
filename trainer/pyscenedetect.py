"""Our detector inside PySceneDetect."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scenedetect import FrameTimecode, SceneDetector

from trainer.detect.segments import THRESHOLD, segments_of
from trainer.detect.windows import Frame, Merger, Window, Windower, Windowing, span
from trainer.models.compact.detector import CompactDetector
from trainer.models.folders import model_folder
from transitions.labels import Segment
from transitions.picture import from_rgb

_WINDOW_FRAMES = 600
_GLANCE_FRAMES, _GLANCE_STRIDE_FRAMES, _GLANCE_EDGE_FRAMES = 72, 16, 8
_SURE_SCORE = 0.9
_ONE_WINDOW = Windowing(600, 600)


class TransitionDetector(SceneDetector):
    """Our detector for `SceneManager.add_detector`.

    A scene list has only cut points, so a gradual transition is reported at its middle. `segments` keeps the spans.
    PySceneDetect makes no callback for what is reported after the last frame. So a transition that is plain at a
    glance is reported within 24 frames of its end, and only the others wait for the end of their window.

    Args:
        model: A compact model's folder; by default the bundled detector.
    """

    def __init__(self, model: str | Path | None = None) -> None:
        super().__init__()
        self.segments: list[Segment] = []
        self._detector = CompactDetector(model_folder(model))
        self._windower, self._merger = Windower(Windowing(), _WINDOW_FRAMES), Merger()
        self._timecodes: dict[int, FrameTimecode] = {}
        self._recent: deque[Frame] = deque(maxlen=_GLANCE_FRAMES)
        self._frames_seen = 0

    @property
    def event_buffer_length(self) -> int:
        """How many frames late a cut can be reported: a window, and half of a long transition."""
        return _WINDOW_FRAMES * 3 // 2

    def process_frame(self, timecode: FrameTimecode, frame_img: np.ndarray) -> list[FrameTimecode]:
        size = self._detector.card.architecture.size
        picture = from_rgb(cv2.resize(frame_img, size, interpolation=cv2.INTER_AREA)[..., ::-1])
        frame = Frame(timecode.frame_num, timecode.seconds, picture)
        self._timecodes[frame.number] = timecode
        self._recent.append(frame)
        self._frames_seen += 1
        cuts = self._settle(self._windower.push(frame))
        if self._frames_seen % _GLANCE_STRIDE_FRAMES == 0:
            cuts += self._report(self._glance())
        return cuts

    def post_process(self, timecode: FrameTimecode) -> list[FrameTimecode]:
        return self._settle(self._windower.finish())

    def _find(self, frames: Sequence[Frame], threshold: float) -> list[Segment]:
        scores = self._detector.examine(frames, _ONE_WINDOW, []).scores
        assert scores
        found = segments_of(scores, threshold)
        return [
            span(frames[each.frames[0]], frames[each.frames[1]], each.transition_type, each.score) for each in found
        ]

    def _glance(self) -> list[Segment]:
        """The sure transitions that lie well inside the last few frames."""
        first, last = self._recent[_GLANCE_EDGE_FRAMES - 1], self._recent[-_GLANCE_EDGE_FRAMES]
        sure = self._find(self._recent, _SURE_SCORE)
        return [segment for segment in sure if first.number <= segment.frames[0] and segment.frames[1] <= last.number]

    def _settle(self, window: Window | None) -> list[FrameTimecode]:
        if window is None:
            return []
        cuts = self._report(self._merger.push(window, self._find(window.frames, THRESHOLD)))
        starts = [segment.frames[0] for segment in self._merger.pending]
        oldest = min(window.frames[0].number, self._recent[0].number, *starts)
        self._timecodes = {number: kept for number, kept in self._timecodes.items() if number >= oldest}
        return cuts

    def _report(self, segments: Sequence[Segment]) -> list[FrameTimecode]:
        """The cut points of those that have not been reported yet."""
        new = [segment for segment in segments if not any(map(segment.overlaps, self.segments[-_WINDOW_FRAMES:]))]
        self.segments = sorted([*self.segments, *new], key=lambda segment: segment.start_time)
        middles = (sum(segment.frames) / 2 for segment in new)
        return [self._timecodes[min(number for number in self._timecodes if number >= middle)] for middle in middles]
