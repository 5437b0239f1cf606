"""How clean the clips are that would be cut between some spans, and how much they keep."""

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from trainer.scoring.comparison import BENCHMARK_FPS, spans_of
from trainer.scoring.spans import Spans
from trainer.scoring.std import Scores, ratio
from transitions.labels import Segment, VideoLabels

MIN_CLIP_SECONDS = 1.0
_HARMLESS_FRAMES = 3


def clip_scores(truth: Mapping[str, VideoLabels], left_out: Mapping[str, VideoLabels]) -> Scores:
    """For the clips of a second or more between the segments of `left_out`, by the labels in `truth`.

    A clip is dirty if it holds a whole transition, or more than 3 frames of one. `ignore` spans count for nothing.
    """
    pairs = [(labels, left_out[name]) for name, labels in truth.items() if labels.complete]
    durations = np.array([labels.duration or out.duration or 0 for labels, out in pairs], float)
    steps = np.array([_frame_seconds(chain(labels.segments, out.segments)) for labels, out in pairs], float)
    clean = _between(spans_of(chain(labels.segments, labels.ignore) for labels, _ in pairs), durations, steps)
    clips = _between(spans_of(out.segments for _, out in pairs), durations, steps)
    clips = clips.take(clips.ends - clips.starts >= MIN_CLIP_SECONDS - 1e-3)
    true = spans_of(labels.segments for labels, _ in pairs).in_order()
    clip_rows, true_rows = true.pairs_with(clips)
    dirty_count = len(set(clip_rows[_soils(true.take(true_rows), clips.take(clip_rows), steps)]))
    clip_rows, clean_rows = clean.pairs_with(clips)
    kept_seconds = float(clean.take(clean_rows).shared_seconds(clips.take(clip_rows)).sum())
    count, clean_seconds = len(clips.videos), float((clean.ends - clean.starts).sum())
    return {"clips": count, "dirty": ratio(dirty_count, count), "kept": ratio(kept_seconds, clean_seconds)}


def _frame_seconds(segments: Iterable[Segment]) -> float:
    numbered = (s for s in segments if s.end_frame and s.end_time > 0 and s.end_frame - (s.start_frame or 0) == 1)
    return next((s.end_time / (s.end_frame or 1) for s in numbered), 1 / BENCHMARK_FPS)


def _between(spans: Spans, durations: np.ndarray, frame_seconds: np.ndarray) -> Spans:
    """A shot lasts until its last frame, which a segment starts on, has been shown."""
    gaps = spans._replace(starts=np.minimum(spans.starts + frame_seconds[spans.videos], spans.ends))
    return gaps.complement(durations)


def _soils(true: Spans, clips: Spans, frame_seconds: np.ndarray) -> np.ndarray:
    """Row by row."""
    step = frame_seconds[true.videos]
    is_whole = (clips.starts - step / 2 <= true.starts) & (true.ends <= clips.ends - step / 2)
    shown_seconds = true._replace(starts=true.starts + step).shared_seconds(clips)
    return np.asarray(is_whole | (shown_seconds > (_HARMLESS_FRAMES + 0.5) * step))
