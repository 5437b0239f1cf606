"""How clean the clips are that would be cut between some spans, and how much they keep."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from trainer.scoring.comparison import BENCHMARK_FPS, ends
from trainer.scoring.spans import Span, SpanIndex
from trainer.scoring.std import Scores, ratio
from transitions.labels import Segment, VideoLabels

MIN_CLIP_SECONDS = 1.0
_HARMLESS_FRAMES = 3


def clip_scores(truth: Mapping[str, VideoLabels], left_out: Mapping[str, VideoLabels]) -> Scores:
    """For the clips of a second or more between the segments of `left_out`, by the labels in `truth`.

    A clip is dirty if it holds a whole transition, or more than 3 frames of one. `ignore` spans count for nothing.
    """
    clip_count = dirty_count = 0
    kept_seconds = clean_seconds = 0.0
    for name, labels in (each for each in truth.items() if each[1].complete):
        duration = labels.duration or left_out[name].duration or 0
        step = _frame_seconds([*labels.segments, *left_out[name].segments])
        true = sorted(map(ends, labels.segments))
        clips = [c for c in _between(left_out[name].segments, duration, step) if c[1] - c[0] >= MIN_CLIP_SECONDS - 1e-3]
        clean = _between([*labels.segments, *labels.ignore], duration, step)
        true_index, clean_index = SpanIndex(true), SpanIndex(clean)
        for clip in clips:
            dirty_count += any(_soils(true[number], clip, step) for number in true_index.touching(*clip))
            kept_seconds += sum(_shared(clean[number], clip) for number in clean_index.touching(*clip))
        clip_count += len(clips)
        clean_seconds += sum(end - start for start, end in clean)
    return {"clips": clip_count, "dirty": ratio(dirty_count, clip_count), "kept": ratio(kept_seconds, clean_seconds)}


def _frame_seconds(segments: Iterable[Segment]) -> float:
    numbered = (s for s in segments if s.end_frame and s.end_time > 0 and s.end_frame - (s.start_frame or 0) == 1)
    return next((s.end_time / (s.end_frame or 1) for s in numbered), 1 / BENCHMARK_FPS)


def _between(segments: Sequence[Segment], duration: float, frame_seconds: float) -> list[Span]:
    """A shot lasts until its last frame, which a segment starts on, has been shown."""
    spans, reach = [], 0.0
    gaps = [(min(start + frame_seconds, end), end) for start, end in sorted(map(ends, segments))]
    for (_, end), (start, _) in pairwise([(0, 0), *gaps, (duration, duration)]):
        reach = max(reach, end)
        if min(start, duration) > reach:
            spans.append((reach, min(start, duration)))
    return spans


def _shared(first: Span, second: Span) -> float:
    return max(0.0, min(first[1], second[1]) - max(first[0], second[0]))


def _soils(true: Span, clip: Span, frame_seconds: float) -> bool:
    is_whole = clip[0] - frame_seconds / 2 <= true[0] and true[1] <= clip[1] - frame_seconds / 2
    return is_whole or _shared((true[0] + frame_seconds, true[1]), clip) > (_HARMLESS_FRAMES + 0.5) * frame_seconds
