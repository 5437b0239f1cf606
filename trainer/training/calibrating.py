"""Fits a model's calibration to labelled videos that it was not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trainer.detect.calibration import Calibration, Traits
from trainer.detect.detection import Detector, timed_detection
from trainer.detect.scores import Scores
from trainer.detect.segments import candidates, segments_of, video_traits
from trainer.detect.windows import Windowing
from trainer.scoring.comparison import toucher
from trainer.scoring.mistakes import SLACK_SECONDS
from transitions.labels import Segment, VideoLabels

_CLIP_SECONDS = 10


class Outcome(NamedTuple):
    is_cut: bool
    traits: Traits
    is_true: bool


def outcomes_of(scores: Scores, labels: VideoLabels) -> list[Outcome]:
    """Whether each candidate is true. Of several on one transition, the surest is, and the rest say nothing."""
    true_near, ignored = toucher(labels.segments, SLACK_SECONDS), toucher(labels.ignore)
    true_at = toucher(labels.segments, -1e-3)
    outcomes, claimed = [], set()
    for found in sorted(candidates(scores), key=lambda found: -found.traits.log_odds):
        span = Segment(start_time=scores.times[found.start_frame], end_time=scores.times[found.end_frame])
        true = true_at(span) or true_near(span)
        if true not in claimed and (true or not ignored(span)):
            outcomes.append(Outcome(found.is_cut, found.traits, true is not None))
            claimed |= {true} - {None}
    return outcomes


def scores_of(video: Path | bytes, detector: Detector) -> Scores:
    scores = timed_detection(video, detector, Windowing())[0].scores
    assert scores
    return scores


def fit_calibration(videos: Sequence[tuple[Scores, VideoLabels]], prior: Calibration) -> Calibration:
    """With few labelled `videos`, it stays near the `prior`."""
    videos = [(scores, labels) for scores, labels in videos if labels.complete]
    outcomes, curves = [outcome for video in videos for outcome in outcomes_of(*video)], {}
    for name in ("cut", "gradual"):
        own = [outcome for outcome in outcomes if outcome.is_cut == (name == "cut")]
        curves[name] = getattr(prior, name).fitted([each.traits for each in own], [each.is_true for each in own])
    fitted = prior.model_copy(update=curves)
    clips = [clip for scores, labels in videos for clip in _clips(replace(scores, calibration=fitted), labels)]
    return fitted.model_copy(update={"video": prior.video.fitted([t for t, _ in clips], [held for _, held in clips])})


def _clips(scores: Scores, labels: VideoLabels) -> Iterator[tuple[Traits, bool]]:
    """The video in pieces as long as scraped clips are, and whether each holds a transition."""
    found, true_in, ignored = segments_of(scores, 0), toucher(labels.segments), toucher(labels.ignore)
    edges = np.linspace(0, scores.times[-1], 1 + max(1, round(scores.times[-1] / _CLIP_SECONDS)))
    for start, end in pairwise(edges.tolist()):
        clip = Segment(start_time=start, end_time=end)
        if true_in(clip) or not ignored(clip):
            frames = slice(*scores.times.searchsorted([start, end]))
            yield (
                video_traits([each for each in found if each.touches(clip)], scores, frames),
                true_in(clip) is not None,
            )
