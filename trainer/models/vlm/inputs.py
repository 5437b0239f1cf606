"""From windows of pictures to a batch of model inputs, the same in training and in detection. No torch."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from tokenizers import Tokenizer

from trainer.models.examples import Example
from trainer.models.flow import backward_flow, colour_wheel
from trainer.models.vlm.backbones import Arrays, Backbone
from trainer.models.vlm.prompt import format_answer
from trainer.models.vlm.settings import Feeding
from transitions.errors import UsageError
from transitions.picture import Picture, Size, planes, size_of, to_rgb

NO_LOSS = -100
_MAX_DRAWS = 200


def sampled(times: Sequence[float], fps: float) -> list[int]:
    """The frames nearest to each tick of the model's rate, with no repeats.

    The last frame is always among them: at a low rate, a cut after the last tick would otherwise go unseen.
    """
    middles = (np.array(times[:-1]) + times[1:]) / 2
    return sorted({*np.searchsorted(middles, np.arange(times[0], times[-1], 1 / fps)).tolist(), len(times) - 1})


def colour_and_flow(pictures: Sequence[Picture], with_flow: bool) -> np.ndarray:
    """Of shape (frames, 6 or 3, height, width): RGB, then the flow's colour-wheel picture."""
    width, height = size_of(pictures[0])
    video = np.empty((len(pictures), 6 if with_flow else 3, height, width), np.uint8)
    for frame, picture in zip(video, pictures):
        cv2.split(to_rgb(picture), list(frame[:3]))
    if with_flow:
        flow = backward_flow(
            np.stack([planes(picture)[0] for picture in pictures]), finest_scale=2 if height >= 128 else 1
        )
        for frame, colours in zip(video, colour_wheel(flow, sign=-1)):
            cv2.split(colours, list(frame[3:]))
    return video


@dataclass(frozen=True)
class Encoder:
    feeding: Feeding
    backbone: Backbone
    tokenizer: Tokenizer

    def question(self, pictures: Sequence[Picture], times: Sequence[float]) -> tuple[list[int], list[Arrays]]:
        """`times` count from the window's start."""
        video = colour_and_flow(pictures, self.feeding.flow)
        streams = np.split(video, video.shape[1] // self.feeding.channels, axis=1)
        texts, inputs = zip(
            *(self.backbone.show(np.ascontiguousarray(s), times, self.feeding.time_decimals) for s in streams)
        )
        opening, closing = self.backbone.turn
        return self._tokens(f"{opening}{''.join(texts)}{self.feeding.prompt}{closing}"), list(inputs)

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def answer(self, spans: Sequence[tuple[float, float]]) -> list[int]:
        return self._tokens(format_answer(spans) + self.backbone.end_token)

    @property
    def end_id(self) -> int:
        return self._tokens(self.backbone.end_token)[0]

    def batch(self, rows: Sequence[Sequence[int]], visuals: Sequence[Arrays]) -> Arrays:
        """Padded on the left, so that every row's answer is at the end."""
        ids, mask = _right_aligned(rows, self.end_id), _right_aligned([[1] * len(row) for row in rows], 0)
        inputs = {
            name: np.concatenate([visual[name] for visual in visuals]) if len(visuals) > 1 else visuals[0][name]
            for name in visuals[0]
        }
        return self.backbone.finish(inputs, ids == self._tokens(self.backbone.video_token)[0]) | {
            "input_ids": ids,
            "attention_mask": mask,
        }


def _right_aligned(rows: Sequence[Sequence[int]], filler: int) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([[filler] * (width - len(row)) + list(row) for row in rows], np.int64)


def lesson(example: Example, fps: float) -> tuple[list[int], list[tuple[float, float]]]:
    """The frames to show, and the spans with their ends moved outward onto those frames."""
    shown = sampled((np.arange(len(example.pictures)) / example.fps).tolist(), fps)
    spans: list[tuple[int, int]] = []
    for start, end in sorted(segment.frames for segment in example.segments):
        first, last = shown[max(0, bisect_right(shown, start) - 1)], shown[min(bisect_left(shown, end), len(shown) - 1)]
        if spans and first < spans[-1][1]:  # the frames between them are not shown
            first = spans.pop()[0]
        if first < last:
            spans.append((first, last))
    return shown, [(first / example.fps, last / example.fps) for first, last in spans]


@dataclass(frozen=True)
class VlmBatcher:
    encoder: Encoder
    rows: int
    size: Size
    rates: tuple[float] = (math.inf,)
    """It samples frames itself."""

    def __call__(self, draw: Callable[[int], Example], rng: Random) -> Arrays:
        rows, visuals, answers = [], [], []
        for _ in range(self.rows):
            example = self._window(draw, rng)
            shown, spans = lesson(example, self.encoder.feeding.fps)
            question, inputs = self.encoder.question(
                list(example.pictures[shown]), [frame / example.fps for frame in shown]
            )
            answers.append(self.encoder.answer(spans))
            rows.append(question + answers[-1])
            visuals += inputs
        return self.encoder.batch(rows, visuals) | {"answers": _right_aligned(answers, NO_LOSS)}

    def _window(self, draw: Callable[[int], Example], rng: Random) -> Example:
        """An answer claims to list every transition, so a window with unknown stretches cannot be taught."""
        seconds = self.encoder.feeding.window_seconds
        for _ in range(_MAX_DRAWS):
            example = draw(round(seconds * 120))
            example = example.cropped(max(2, round(seconds * example.fps)), rng)
            if example.complete and not example.ignore:
                return example
        raise UsageError("the training data has hardly any window whose labels are known to be complete")
