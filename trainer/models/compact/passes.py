"""Scores for every frame of a video of any rate, from a network that sees only some of the frames."""

from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

import cv2
import numpy as np

from trainer.detect.scores import CLASSES, CUTS, GRADUALS, Scores
from trainer.detect.windows import Frame, Window, Windower, Windowing, runs
from trainer.models.compact.settings import ModelCard
from transitions.picture import mean_difference, planes
from transitions.threads import ONE_THREAD, Threads

Network = Callable[[Sequence[Frame]], np.ndarray]

_SLOW_WINDOWS = Windowing(80, 64)
_SLOW_SECONDS, _VERY_SLOW_SECONDS = 2.4, 5
"""The slow pass speaks only for transitions that last this long. From the second length on, it always does."""
_SLOW_ODDS = 0.4
"""Slow transitions are far commoner in its training than in real video, so its odds are scaled down."""
_SLOW_CORE, _SLOW_EDGE, _FOUND_SHARE, _SURE_CUT = 0.3, 0.45, 0.7, 0.9
_JOLT_LEVELS, _JOLT_RATIO = 10, 3
_BLANK_SPREAD_LEVELS, _STILL_LEVELS = 2.5, 1.0


class _Pass:
    """Runs the network in sliding windows over frames that are at most `max_fps` to a second."""

    def __init__(self, network: Network, max_fps: float, windowing: Windowing, threads: Threads) -> None:
        self._network, self._step_seconds, self._windower = network, 1 / max_fps - 1e-4, Windower(windowing)
        self._last_seconds = -np.inf
        self._numbers = array("q")
        self._answers: list[Future[np.ndarray]] = []
        self._answered, self._threads = 0, threads

    def push(self, frame: Frame, is_needed: bool = False) -> None:
        if is_needed or frame.seconds - self._last_seconds >= self._step_seconds:
            self._last_seconds = frame.seconds
            self._numbers.append(frame.number)
            self._examine(self._windower.push(frame))

    def _examine(self, window: Window | None) -> None:
        if window:
            unanswered = self._numbers[self._answered]
            own = [each.number >= unanswered and each.seconds <= window.own_end_seconds for each in window.frames]
            self._answers.append(self._threads.submit(lambda frames: self._network(frames)[own], window.frames))
            self._answered += sum(own)
            wait(
                self._answers[-2 * self._threads.count - 1 : -2 * self._threads.count]
            )  # so that windows do not pile up

    def finish(self, last: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the frames that it saw, and its probabilities for the step into each."""
        if self._numbers[-1] != last.number:
            self.push(last, is_needed=True)
        self._examine(self._windower.finish())
        return np.array(self._numbers), np.concatenate([answer.result() for answer in self._answers])


class Scoring:
    """Takes one video's frames in order. It holds a window of small pictures, and a few numbers for each frame."""

    def __init__(self, network: Network, card: ModelCard, windowing: Windowing, threads: Threads = ONE_THREAD) -> None:
        self._card, slow_fps = card, card.architecture.slow_fps
        self._main = _Pass(network, card.architecture.max_fps, windowing, threads)
        self._slow = _Pass(network, slow_fps, _SLOW_WINDOWS, threads) if slow_fps else None
        self._times, self._differences, self._spreads = array("d"), array("f"), array("f")
        self._last: Frame | None = None

    def push(self, frame: Frame) -> None:
        frame = frame._replace(number=len(self._times))
        difference = mean_difference(frame.picture, (self._last or frame).picture)
        # A shot of one frame must not fall between the frames that the network sees.
        is_jolt = difference > max(_JOLT_LEVELS, _JOLT_RATIO * max(self._differences[-4:], default=0))
        self._main.push(frame, is_jolt)
        if self._slow:
            self._slow.push(frame)
        self._times.append(frame.seconds)
        self._differences.append(difference)
        self._spreads.append(cv2.meanStdDev(planes(frame.picture)[0])[1].item())
        self._last = frame

    def finish(self) -> Scores:
        times, probabilities = np.array(self._times), np.zeros((0, len(CLASSES)), np.float32)
        if self._last:
            probabilities = self._for_every_frame(*self._main.finish(self._last))
            if self._slow and times[-1] - times[0] > _SLOW_SECONDS:
                _add_slow_transitions(probabilities, self._for_every_frame(*self._slow.finish(self._last)), times)
            probabilities[0] = 0  # nothing leads to the first frame
            probabilities[:, 0] = 1 - probabilities[:, 1:].sum(1)
        is_held = (np.array(self._spreads) <= _BLANK_SPREAD_LEVELS) & (np.array(self._differences) < _STILL_LEVELS)
        return Scores(times, probabilities.clip(0, 1), is_held, self._card.calibration)

    def _for_every_frame(self, numbers: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """A step over several frames is gradual in all of them, but a cut only in the one that changes most."""
        steps = np.searchsorted(numbers, np.arange(len(self._times)))
        by_step_and_change = np.lexsort((np.array(self._differences), steps))
        every: np.ndarray = probabilities[steps]
        every[:, CUTS] = 0
        every[by_step_and_change[numbers], CUTS] = probabilities[:, CUTS]
        return every


def _add_slow_transitions(probabilities: np.ndarray, slow: np.ndarray, times: np.ndarray) -> None:
    """Where the main pass saw only parts of a long transition, or none of it, the slow pass's view is taken."""
    raw = slow[:, GRADUALS].sum(1)
    seen = raw * _SLOW_ODDS / (_SLOW_ODDS * raw + 1 - raw)
    cut, gradual = probabilities[:, CUTS].sum(1), probabilities[:, GRADUALS].sum(1)
    for start, stop in runs((raw >= _SLOW_EDGE) & (cut < _SURE_CUT)):
        core = start + np.flatnonzero(seen[start:stop] >= _SLOW_CORE)
        seconds = times[core[-1]] - times[core[0]] if len(core) else 0
        if seconds < _SLOW_SECONDS or (seconds < _VERY_SLOW_SECONDS and np.mean(gradual[core] >= 0.5) >= _FOUND_SHARE):
            continue
        # Its faint ends are raised to half of its peak, so that they become part of its segment.
        levels = np.maximum(seen[start:stop], seen[core].max() / 2)
        is_surer = levels > gradual[start:stop]
        steps = start + np.flatnonzero(is_surer)
        scale = levels[is_surer] / raw[steps] * (1 - cut[steps])
        probabilities[steps, GRADUALS] = slow[steps, GRADUALS] * scale[:, None]
