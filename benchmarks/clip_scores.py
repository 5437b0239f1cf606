"""How well a clip's score tells clean clips from those with a transition.

python benchmarks/clip_scores.py VIDEOS_FOLDER LABELS [MODEL]

Besides the whole videos, it cuts clips from their shots: clean, with one stray frame at an end, or with the last third
of a gradual transition.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from measure import print_table

import engine
from engine.wiring.labelled import read_labelled
from trainer.detect.feed import small_frames
from transitions.labels import VideoLabels
from transitions.picture import Size, to_rgb
from transitions.video.reader import VideoReader

CAUGHT_SHARE, CLIP_SECONDS, LEAST_TAIL_FRAMES, MOST_PER_VIDEO = 0.98, 3, 4, 6


def cut_clips(labels: VideoLabels, times: np.ndarray, fps: float) -> Iterator[tuple[str, slice]]:
    """A clean clip and a spoilt one from beside each of a few transitions, after one and before the next in turn."""

    def frame_at(seconds: float) -> int:
        return int(np.abs(times - seconds).argmin())

    spans = sorted(
        (frame_at(s.start_time), frame_at(s.end_time), s in labels.segments) for s in (*labels.segments, *labels.ignore)
    )
    shots = list(pairwise([(0, 0, False), *spans, (len(times) - 1, 0, False)]))
    for number, (before, after) in enumerate(shots[:: math.ceil(len(shots) / MOST_PER_VIDEO)]):
        start, end, is_true = after if number % 2 else before
        first, last = (
            frame + side * 3 * (span[1] - span[0] > 1)
            for frame, side, span in ((before[1], 1, before), (after[0], -1, after))
        )
        length, spoilt = min(last - first + 1, round(CLIP_SECONDS * fps)), 1 if end - start == 1 else (end - start) // 3
        if length >= fps and is_true and (spoilt >= LEAST_TAIL_FRAMES or end - start == 1):
            kind = "One stray frame" if end - start == 1 else "The tail of a transition"
            yield "Clean", slice(last + 1 - length, last + 1) if number % 2 else slice(first, first + length)
            yield (
                kind,
                slice(last + 1 - length, start + 1 + spoilt) if number % 2 else slice(end - spoilt, first + length),
            )


def row(name: str, dirty: list[float], clean: list[float]) -> tuple[object, ...]:
    threshold = sorted(dirty)[math.floor((1 - CAUGHT_SHARE) * len(dirty))]
    return name, len(dirty), len(clean), threshold, float(np.mean(np.array(clean) < threshold))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detector, scores = engine.Detector(*sys.argv[3:]), defaultdict(list)
    labelled = read_labelled(sys.argv[1], Path(sys.argv[2]))
    for name, labels in labelled.labels.items():
        with VideoReader(labelled.paths[name], draft=True) as reader:
            frames, fps = list(small_frames(reader.frames(), Size(64, 36))), float(reader.fps)
        pixels = np.stack([to_rgb(frame.picture) for frame in frames])
        if labels.segments or not labels.ignore:
            scores["Whole" if labels.segments else "Whole and clean"].append(detector(pixels, fps=fps).score)
        for kind, part in cut_clips(labels, np.array([frame.seconds for frame in frames]), fps):
            scores[kind].append(detector(pixels[part], fps=fps).score)
    clean = scores.pop("Whole and clean", [])
    rows = [row("Whole videos", scores["Whole"], clean)] if clean else []
    cut_clean = scores.pop("Clean")
    rows += [row(kind, own, cut_clean) for kind, own in scores.items() if kind != "Whole"]
    rows.append(row("All", [score for own in scores.values() for score in own], cut_clean + clean))
    print_table(("Clips", "With a transition", "Clean", "Threshold that catches 98%", "Clean ones kept"), rows)
