"""A public dataset's labels as they are given, on their video's clock."""

from itertools import zip_longest

import numpy as np

from relabel.audit import frame_pairs
from relabel.public import PublicVideo
from transitions.labels import Segment, VideoLabels
from transitions.video.reader import VideoReader


def timed_labels(video: PublicVideo) -> VideoLabels:
    """For labels in frames, whose times the video's packets give. Nothing is repaired from the pixels."""
    assert video.path
    with VideoReader(video.path) as reader:
        times = np.r_[reader.frame_seconds(), reader.duration_seconds]
    last, types = len(times) - 2, dict(zip(video.spans or (), video.types))

    def segment(start: int, end: int, name: str | None = None) -> Segment:
        return Segment(
            start_time=times[start], end_time=times[end], start_frame=start, end_frame=end, transition_type=name
        )

    segments = [segment(*pair, types.get(pair)) for pair in frame_pairs(video, times, None, [])]
    ignore = [segment(min(int(min(span)), last), min(int(max(span)), last)) for span in video.ignore]
    return VideoLabels(duration=times[-1], segments=segments, ignore=ignore, complete=video.complete)


def in_seconds(video: PublicVideo) -> VideoLabels:
    typed = zip_longest(video.spans or (), video.types)
    segments = [Segment(start_time=start, end_time=end, transition_type=name) for (start, end), name in typed]
    ignore = [Segment(start_time=start, end_time=end) for start, end in video.ignore]
    return VideoLabels(duration=video.duration, segments=segments, ignore=ignore, complete=video.complete)
