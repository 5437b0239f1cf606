"""The compact detector at run time, on ONNX Runtime."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from trainer.detect.detection import Findings
from trainer.detect.scores import Scores
from trainer.detect.segments import segments_of
from trainer.detect.windows import Frame, Windowing
from trainer.models.compact.inputs import network_inputs
from trainer.models.compact.passes import Scoring
from trainer.models.compact.settings import ONNX_FILE, read_card
from transitions.errors import InputError
from transitions.picture import Size
from transitions.threads import ONE_THREAD, Threads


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
        return self.card.architecture.size

    def probabilities(self, frames: Sequence[Frame]) -> np.ndarray:
        """The network's answer for one window, of shape (frames, classes)."""
        fps = (len(frames) - 1) / max(frames[-1].seconds - frames[0].seconds, 1e-3)
        inputs = network_inputs(np.stack([frame.picture for frame in frames]), fps, self.card)
        return np.asarray(self._session.run(None, {name: value[None] for name, value in inputs.items()})[0][0])

    def scoring(self, windowing: Windowing, threads: Threads = ONE_THREAD) -> Scoring:
        """Starts on a video whose frames are to be pushed one by one."""
        return Scoring(self.probabilities, self.card, windowing, threads)

    def examine(
        self, frames: Iterable[Frame], windowing: Windowing, problems: list[str], threads: Threads = ONE_THREAD
    ) -> Findings:
        scoring = self.scoring(windowing, threads)
        for frame in frames:
            scoring.push(frame)
        return self.findings(scoring.finish())

    @staticmethod
    def findings(scores: Scores) -> Findings:
        return Findings(segments_of(scores, 0), scores)
