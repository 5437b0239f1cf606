"""Other people's detectors, behind our interface."""

from collections.abc import Iterable, Iterator

from trainer.detect.second_opinion import Adaptive, adaptive_size
from trainer.detect.windows import Window
from transitions.labels import Segment
from transitions.picture import Size


class SceneDetect:
    """PySceneDetect's adaptive detector."""

    def input_size(self, shown: Size) -> Size:
        return adaptive_size(shown)

    def examine(self, windows: Iterable[Window], problems: list[str]) -> Iterator[tuple[Window, list[Segment]]]:
        """It sees each frame once, so windows do not change what it finds."""
        adaptive, seen = Adaptive(), -1
        cuts: list[Segment] = []
        for window in windows:
            cuts = [cut for cut in cuts if cut.start_time >= window.frames[0].seconds]
            cuts += [cut for frame in window.frames if frame.number > seen for cut in adaptive.push(frame)]
            seen = window.frames[-1].number
            yield window, cuts
