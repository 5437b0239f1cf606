"""A vision-language model as a detector."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import loky
import numpy as np
import torch
import transformers

from trainer.detect.detection import Findings
from trainer.detect.windows import Frame, Merger, Window, Windowing, span, windows
from trainer.models.devices import DTYPES, half_precision, own_device
from trainer.models.vlm.backbones import Arrays
from trainer.models.vlm.inputs import sampled
from trainer.models.vlm.loading import load_encoder, load_model, normalised, widen
from trainer.models.vlm.prompt import parse_answer
from trainer.models.vlm.settings import VlmCard
from transitions.errors import EngineError
from transitions.labels import Segment
from transitions.picture import Size, resize, size_of
from transitions.threads import ONE_THREAD, Threads

_PREPARING_THREADS = 3


class Question(NamedTuple):
    window: Window
    tokens: list[int]
    visuals: list[Arrays]


class VlmDetector:
    def __init__(self, folder: Path, card: VlmCard, windows_per_batch: int | None = None) -> None:
        self._card, self._encoder = card, load_encoder(str(folder), card)
        self._windows_per_batch, device = windows_per_batch or card.windows_per_batch, own_device()
        torch.set_num_threads(loky.cpu_count())
        dtype = DTYPES[half_precision()] if device.type == "cuda" else torch.float32
        try:
            self._model = load_model(str(folder), dtype).to(device).eval()
        except torch.OutOfMemoryError:
            raise EngineError(f"{folder} does not fit into the free memory of {device}; try fewer --workers") from None
        widen(self._model, self._encoder.backbone, card.channels)
        end = self._encoder.end_id
        # In place of the folder's own, which may sample.
        self._model.generation_config = transformers.GenerationConfig(
            max_new_tokens=card.max_new_tokens, do_sample=False, use_cache=True, eos_token_id=end, pad_token_id=end
        )

    def input_size(self, shown: Size) -> Size:
        return self._card.frame_size(shown)

    def examine(
        self, frames: Iterable[Frame], windowing: Windowing, problems: list[str], threads: Threads = ONE_THREAD
    ) -> Findings:
        merger, found = Merger(), []
        with closing(self._groups(windows(frames, windowing))) as groups:
            for group in groups:
                for (window, _, _), text in zip(group, self.answers(group)):
                    answer = parse_answer(text)
                    if not answer.readable:
                        seconds = window.frames[0].seconds
                        problems.append(f"unreadable answer for the window at {seconds:.2f} s: {text[:60]!r}")
                    found += merger.push(window, segments_of(answer.spans, window.frames))
        return Findings(found)

    def _groups(self, waiting: Iterable[Window]) -> Generator[list[Question]]:
        """The next group is decoded and prepared while the model answers this one, or a GPU would stand idle."""
        with Threads(_PREPARING_THREADS) as preparing, ThreadPoolExecutor(1) as reading:
            questions = preparing.map(self._question, waiting)

            def next_group() -> list[Question]:
                return list(islice(questions, self._windows_per_batch))

            ahead = reading.submit(next_group)
            while group := ahead.result():
                ahead = reading.submit(next_group)
                yield group

    def _question(self, window: Window) -> Question:
        frames = window.frames
        shown = [frames[number] for number in sampled([frame.seconds for frame in frames], self._card.fps)]
        size = self._card.window_size(size_of(shown[0].picture), len(shown))
        pictures = [resize(frame.picture, size) for frame in shown]
        return Question(
            window, *self._encoder.question(pictures, [frame.seconds - frames[0].seconds for frame in shown])
        )

    def answers(self, questions: Sequence[Question]) -> list[str]:
        """If memory runs out, it goes on with half as many windows at a time."""
        with suppress(torch.OutOfMemoryError):
            return self._answers_at_once(questions)
        if len(questions) == 1:
            raise EngineError(
                f"one window does not fit into the memory of {self._model.device}; try a shorter --window"
            )
        half = self._windows_per_batch = len(questions) // 2
        return self.answers(questions[:half]) + self.answers(questions[half:])

    @torch.inference_mode()
    def _answers_at_once(self, questions: Sequence[Question]) -> list[str]:
        rows = [question.tokens for question in questions]
        visuals = [visual for question in questions for visual in question.visuals]
        batch = {
            name: torch.as_tensor(value, device=self._model.device)
            for name, value in self._encoder.batch(rows, visuals).items()
        }
        output = self._model.generate(**normalised(batch, self._model.dtype))
        return list(self._encoder.tokenizer.decode_batch(output[:, batch["input_ids"].shape[1] :].tolist()))


def segments_of(spans: Iterable[tuple[float, float]], frames: Sequence[Frame]) -> list[Segment]:
    """Times in a window onto its frames. A span of no length is the cut into that frame."""
    times = np.array([frame.seconds - frames[0].seconds for frame in frames])
    segments = []
    for seconds in spans:
        if len(frames) > 1 and seconds[0] <= times[-1]:
            first, last = (int(np.abs(times - each).argmin()) for each in seconds)
            last = max(last, 1)
            segments.append(span(frames[min(first, last - 1)], frames[last]))
    return segments
