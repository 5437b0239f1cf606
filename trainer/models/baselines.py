"""Other people's detectors, behind our interface."""

from collections.abc import Iterable

from trainer.detect.detection import Findings
from trainer.detect.second_opinion import Adaptive, adaptive_size
from trainer.detect.windows import Frame, Windowing
from transitions.picture import Size
from transitions.threads import ONE_THREAD, Threads


class SceneDetect:
    """PySceneDetect's adaptive detector."""

    def input_size(self, shown: Size) -> Size:
        return adaptive_size(shown)

    def examine(
        self, frames: Iterable[Frame], windowing: Windowing, problems: list[str], threads: Threads = ONE_THREAD
    ) -> Findings:
        adaptive = Adaptive()
        return Findings([cut for frame in frames for cut in adaptive.push(frame)])
