"""A public dataset's labels as they are given, on their video's clock."""

import numpy as np

from relabel.audit import frame_pairs
from relabel.public import PublicVideo
from transitions.labels import Segment, VideoLabels
from transitions.video.reader import VideoReader


def timed_labels(video: PublicVideo) -> VideoLabels:
    """Labels in frames need the video, whose packets give each frame's time. Nothing is repaired from the pixels."""
    if video.unit == "seconds":
        return in_seconds(video)
    assert video.path
    with VideoReader(video.path) as reader:
        times = np.r_[reader.frame_seconds(), reader.duration_seconds]
    last = len(times) - 2

    def segment(start: int, end: int, name: str | None = None) -> Segment:
        return Segment(
            start_time=times[start], end_time=times[end], start_frame=start, end_frame=end, transition_type=name
        )

    segments = [segment(*pair, video.types.get(pair)) for pair in frame_pairs(video, times, None, [])]
    ignore = [segment(min(int(min(span)), last), min(int(max(span)), last)) for span in video.ignore]
    return VideoLabels(duration=times[-1], segments=segments, ignore=ignore, complete=video.complete)


def in_seconds(video: PublicVideo) -> VideoLabels:
    segments, ignore = (
        [Segment(start_time=start, end_time=end, transition_type=video.types.get((start, end))) for start, end in spans]
        for spans in (video.spans or (), video.ignore)
    )
    return VideoLabels(duration=video.duration, segments=segments, ignore=ignore, complete=video.complete)
