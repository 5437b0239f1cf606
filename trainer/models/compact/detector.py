"""The compact detector at run time, on ONNX Runtime."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from trainer.detect.windows import Frame, Window, span
from trainer.models.compact.inputs import SIZE, network_inputs
from trainer.models.compact.settings import ONNX_FILE, read_card
from trainer.models.compact.steps import decode
from transitions.errors import InputError
from transitions.labels import Segment
from transitions.picture import Size


class CompactDetector:
    def __init__(self, folder: Path) -> None:
        self.card = read_card(folder)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every window length
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(folder / ONNX_FILE, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(folder / ONNX_FILE, f"not a usable model: {error}") from None

    def input_size(self, shown: Size) -> Size:
        return SIZE

    def probabilities(self, frames: Sequence[Frame]) -> np.ndarray:
        """Of shape (frames, classes), for the step into each frame."""
        inputs = network_inputs(np.stack([frame.picture for frame in frames]), self.card.flow)
        return np.asarray(self._session.run(None, {name: value[None] for name, value in inputs.items()})[0][0])

    def segments(self, frames: Sequence[Frame], probabilities: np.ndarray) -> list[Segment]:
        found = decode(probabilities, self.card.cut_threshold, self.card.gradual_threshold)
        return [span(frames[start], frames[end], family, score) for start, end, family, score in found]

    def predict(self, frames: Sequence[Frame]) -> list[Segment]:
        return self.segments(frames, self.probabilities(frames))

    def examine(self, windows: Iterable[Window], problems: list[str]) -> Iterator[tuple[Window, list[Segment]]]:
        return ((window, self.predict(window.frames)) for window in windows)
