"""PySceneDetect's adaptive detector, fed one frame at a time."""

from collections import deque

import cv2
from scenedetect import AdaptiveDetector, FrameTimecode

from trainer.detect.feed import Meter
from trainer.detect.windows import Frame, span
from transitions.labels import Segment
from transitions.picture import Size
from transitions.video.normalise import Normaliser

_WIDTH_PIXELS = 256
"""What PySceneDetect's own SceneManager scales to."""


def adaptive_size(shown: Size) -> Size:
    """The size at which it wants a video that a player shows at `shown`."""
    return shown.scaled(min(1, _WIDTH_PIXELS / max(shown)))


class Adaptive:
    """Finds hard cuts that are at least `min_shot_frames` apart."""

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


def cut_meter(shown: Size) -> Meter:
    """Reads its cuts, a little late, from pictures of the size that it wants."""
    normalise, adaptive = Normaliser(adaptive_size(shown), fit="stretch", draft=True), Adaptive(min_shot_frames=1)
    return lambda timed, frame: adaptive.push(frame._replace(picture=normalise(timed)))
