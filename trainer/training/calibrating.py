"""Fits a model's calibration to labelled videos that it was not trained on."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trainer.detect.calibration import Calibration, Traits
from trainer.detect.detection import Detector, FrameFeed
from trainer.detect.scores import Scores
from trainer.detect.segments import candidates
from trainer.detect.windows import Windowing
from trainer.scoring.comparison import toucher
from transitions.labels import Segment, VideoLabels
from transitions.video.reader import VideoReader

_SLACK_SECONDS = 0.1


class Outcome(NamedTuple):
    is_cut: bool
    traits: Traits
    is_true: bool


def outcomes_of(scores: Scores, labels: VideoLabels) -> list[Outcome]:
    """Whether each candidate is true. Of several on one transition, the surest is, and the rest say nothing."""
    true_near, ignored = toucher(labels.segments, _SLACK_SECONDS), toucher(labels.ignore)
    true_at = toucher(labels.segments, -1e-3)
    outcomes, claimed = [], set()
    for found in sorted(candidates(scores), key=lambda found: -found.traits.log_odds):
        span = Segment(start_time=scores.times[found.start_frame], end_time=scores.times[found.end_frame])
        true = true_at(span) or true_near(span)
        if true not in claimed and (true or not ignored(span)):
            outcomes.append(Outcome(found.is_cut, found.traits, true is not None))
            claimed |= {true} - {None}
    return outcomes


def examine_outcomes(video: Path | bytes, labels: VideoLabels, detector: Detector) -> list[Outcome]:
    with VideoReader(video, draft=True) as reader:
        scores = detector.examine(FrameFeed(reader, detector.input_size), Windowing(), []).scores
    assert scores
    return outcomes_of(scores, labels)


def fit_calibration(outcomes: Iterable[Outcome], prior: Calibration) -> Calibration:
    """With few `outcomes`, it stays near the `prior`."""
    outcomes, curves = list(outcomes), {}
    for name, curve in prior:
        own = [outcome for outcome in outcomes if outcome.is_cut == (name == "cut")]
        curves[name] = curve.fitted([outcome.traits for outcome in own], [outcome.is_true for outcome in own])
    return Calibration(**curves)
