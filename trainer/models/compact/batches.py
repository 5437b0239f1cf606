"""Training batches for the compact network: rows of examples laid end to end."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from trainer.detect.scores import CLASSES, CUTS, GRADUALS
from trainer.models.compact.inputs import network_inputs
from trainer.models.compact.settings import ModelCard
from trainer.models.examples import Example
from transitions.effects import family_of
from transitions.picture import Size

_CUT_WEIGHT = 3.0
_SHORT_SPAN_STEPS, _LONG_SPAN_STEPS = 6, 50
_LEAST_SEEN_OF_BLEND, _LEAST_SEEN_OF_MOVE = 0.2, 0.6
_MOST_ZOOM = 1.25
_RATE_JITTER = 1.3


def targets(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the classes that would be right, and its weight in the loss."""
    allowed = np.zeros((len(example.pictures), len(CLASSES)), bool)
    allowed[:, 0] = True
    weights = np.full(len(allowed), float(example.complete), np.float32)
    for start, end in (span.frames for span in example.ignore):
        weights[max(0, start + 1) : max(0, end + 1)] = 0
    for segment in example.segments:
        start, end = segment.frames
        steps, kinds = slice(max(0, start + 1), max(0, end + 1)), CUTS if end - start == 1 else GRADUALS
        family = family_of(segment.transition_type) if example.exact_types else None
        allowed[steps] = False
        allowed[steps, CLASSES.index(family) if family and family in CLASSES[kinds] else kinds] = True
        # A short span is as much of a transition as a long one, with fewer steps to say so.
        length = max(1, end - start)
        weights[steps] = min(_CUT_WEIGHT, max(1, _SHORT_SPAN_STEPS / length), _LONG_SPAN_STEPS / length)
        # The start of a slide is just motion, and a model that is taught otherwise takes passing cars for slides.
        is_blend = (family or segment.transition_type) in ("dissolve", "fade")
        if len(weights[steps]) < length * (_LEAST_SEEN_OF_BLEND if is_blend else _LEAST_SEEN_OF_MOVE):
            weights[steps] = 0
    weights[0] = 0  # the seam with the example before
    return allowed, weights


def _reframed(pictures: np.ndarray, size: Size, rng: Random) -> np.ndarray:
    """At `size`, perhaps cropped, upside down or in other hues, so that a small set is not memorised."""
    count, rows, width = pictures.shape
    luma, chroma = pictures[:, : rows * 2 // 3], pictures[:, rows * 2 // 3 :].reshape(count, 2, -1, width // 2)
    if rng.random() < 0.2:
        luma, chroma = luma[:, ::-1], chroma[:, :, ::-1]
    if rng.random() < 0.25:
        chroma = chroma[:, ::-1]
    kept = rng.choice((1, 1 / rng.uniform(1, _MOST_ZOOM)))
    left, top = (rng.uniform(0, 1 - kept) for _ in range(2))

    def shrunk(planes: np.ndarray, to: Size) -> np.ndarray:
        height, width = planes.shape[-2:]
        part = planes[..., round(top * height) :, round(left * width) :][
            ..., : round(kept * height), : round(kept * width)
        ]
        # Each plane covers whole rows of the result, so the stack can be averaged as one tall image.
        tall = np.ascontiguousarray(part).reshape(-1, part.shape[-1])
        small = cv2.resize(tall, (to.width, len(tall) // part.shape[-2] * to.height), interpolation=cv2.INTER_AREA)
        return small.reshape(count, -1, size.width)

    return np.concatenate([shrunk(luma, size), shrunk(chroma, size.scaled(0.5))], 1)


@dataclass(frozen=True)
class CompactBatcher:
    rows: int
    row_frames: int
    card: ModelCard

    @property
    def size(self) -> Size:
        """Larger than the network's, so that a zoom is not always a blur."""
        return self.card.architecture.size.scaled(2)

    @property
    def rates(self) -> list[float]:
        """Mostly the network's own. The rest teach it slow videos, and its slow pass."""
        most, slow = self.card.architecture.max_fps, self.card.architecture.slow_fps
        return [most] * 17 + ([15, 15, 8] + [slow] * 6 if slow else [])

    def __call__(self, draw: Callable[[int], Example], rng: Random) -> dict[str, np.ndarray]:
        rows: list[dict[str, np.ndarray]] = []
        parts, missing = [], self.row_frames
        while len(rows) < self.rows:
            example = draw(min(missing + (self.rows - len(rows) - 1) * self.row_frames, self.row_frames))
            pictures = _reframed(example.pictures, self.card.architecture.size, rng)
            fps, used = example.fps * _RATE_JITTER ** rng.uniform(-1, 1), 0
            while used < len(pictures):
                stop = min(used + missing, len(pictures))
                parts.append((pictures[used:stop], np.full(stop - used, fps), *targets(example.part(used, stop))))
                missing, used = missing - (stop - used), stop
                if not missing:
                    shown, rates, allowed, weights = (np.concatenate(arrays) for arrays in zip(*parts))
                    rows.append(network_inputs(shown, rates, self.card) | {"allowed": allowed, "weights": weights})
                    parts, missing = [], self.row_frames
        return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
