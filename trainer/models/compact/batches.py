"""Training batches for the compact network: examples laid end to end and cut into rows."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from trainer.models.compact.inputs import SIZE, network_inputs
from trainer.models.compact.steps import CLASSES, CUTS, GRADUALS
from trainer.models.examples import Example
from transitions.effects import family_of
from transitions.picture import Size

_CUT_WEIGHT = 3.0
_SHORT_SPAN_STEPS = 6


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
        weights[steps] = min(_CUT_WEIGHT, max(1, _SHORT_SPAN_STEPS / max(1, end - start)))
    weights[0] = 0  # the seam with the example before
    return allowed, weights


@dataclass(frozen=True)
class CompactBatcher:
    rows: int
    row_frames: int
    flow: bool
    size: Size = SIZE

    def __call__(self, draw: Callable[[int], Example], rng: Random) -> dict[str, np.ndarray]:
        parts, missing = [], self.rows * self.row_frames
        while missing:
            example = draw(min(missing, 2 * self.row_frames))
            parts.append((example.pictures, *targets(example)))
            missing -= len(example.pictures)
        pictures, allowed, weights = (np.concatenate(arrays) for arrays in zip(*parts))
        weights[:: self.row_frames] = 0
        rows = [network_inputs(row, self.flow) for row in np.split(pictures, self.rows)]
        batch = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        return batch | {"allowed": np.stack(np.split(allowed, self.rows)), "weights": weights.reshape(self.rows, -1)}
