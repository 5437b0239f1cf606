"""PySceneDetect as a baseline and second opinion, and our detector inside PySceneDetect."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode, SceneDetector

from trainer.compact.detector import CompactDetector
from trainer.compact.inputs import SIZE
from trainer.models import model_folder
from trainer.windows import Frame, Merger, Window, Windower, Windowing, span
from transitions.labels import Segment
from transitions.picture import Size, from_rgb

_WIDTH = 256
"""What PySceneDetect's own SceneManager scales to."""


class Adaptive:
    """PySceneDetect's adaptive detector, fed one frame at a time."""

    def __init__(self, min_shot_frames: int = 15) -> None:
        self._detector = AdaptiveDetector(min_scene_len=min_shot_frames)
        self._recent: deque[Frame] = deque(maxlen=self._detector.event_buffer_length + 2)

    def push(self, frame: Frame) -> list[Segment]:
        self._recent.append(frame)
        # It only counts frames, so any rate will do. Its cuts come late, and name the new shot's first frame.
        cuts = self._detector.process_frame(
            FrameTimecode(frame.number, 25.0), cv2.cvtColor(frame.picture, cv2.COLOR_YUV2BGR_I420)
        )
        places = (cut.frame_num - self._recent[0].number for cut in cuts)
        return [span(self._recent[place - 1], self._recent[place], "cut", 1.0) for place in places if place > 0]


class Baseline:
    @staticmethod
    def input_size(shown: Size) -> Size:
        return shown.scaled(min(1, _WIDTH / max(shown)))

    def examine(self, windows: Iterable[Window], problems: list[str]) -> Iterator[tuple[Window, list[Segment]]]:
        """It sees each frame once, so windows do not change what it finds."""
        adaptive, seen = Adaptive(), -1
        cuts: list[Segment] = []
        for window in windows:
            cuts = [cut for cut in cuts if cut.start_time >= window.frames[0].seconds]
            cuts += [cut for frame in window.frames if frame.number > seen for cut in adaptive.push(frame)]
            seen = window.frames[-1].number
            yield window, cuts


class TransitionDetector(SceneDetector):
    """Our detector for `SceneManager.add_detector`.

    A scene list has only cut points, so a gradual transition is reported at its middle. `segments` keeps the spans.
    """

    def __init__(self, model: str | Path | None = None) -> None:
        super().__init__()
        self.segments: list[Segment] = []
        self._detector = CompactDetector(model_folder(model))
        self._windower, self._merger = Windower(Windowing()), Merger()
        self._timecodes: dict[int, FrameTimecode] = {}

    def process_frame(self, timecode: FrameTimecode, frame_img: np.ndarray) -> list[FrameTimecode]:
        self._timecodes[timecode.frame_num] = timecode
        picture = from_rgb(cv2.resize(frame_img, SIZE, interpolation=cv2.INTER_AREA)[..., ::-1])
        window = self._windower.push(Frame(timecode.frame_num, timecode.seconds, picture))
        if window is None:
            return []
        cuts = self._cuts(self._merger.push(window, self._detector.predict(window.frames)))
        oldest = min([window.frames[0].number, *(segment.frames[0] for segment in self._merger.pending)])
        self._timecodes = {number: kept for number, kept in self._timecodes.items() if number >= oldest}
        return cuts

    def post_process(self, timecode: FrameTimecode) -> list[FrameTimecode]:
        window = self._windower.finish()
        return self._cuts(self._merger.push(window, self._detector.predict(window.frames))) if window else []

    def _cuts(self, segments: Sequence[Segment]) -> list[FrameTimecode]:
        self.segments += segments
        middles = (sum(segment.frames) / 2 for segment in segments)
        return [self._timecodes[min(number for number in self._timecodes if number >= middle)] for middle in middles]
