"""A plan's sound: each shot's own, cross-faded over the overlaps."""

from contextlib import closing
from fractions import Fraction

import numpy as np

from transitions.synthesis.plan import Clip, Plan
from transitions.video.reader import VideoReader
from transitions.video.sound import SAMPLE_RATE, SoundReader

_DECLICK_SAMPLES = SAMPLE_RATE // 500


def soundtrack(plan: Plan, fps: Fraction) -> np.ndarray:
    def samples(frames: int) -> int:
        return round(frames * SAMPLE_RATE / fps)

    track = np.zeros((2, samples(plan.frames)), np.float32)
    overlaps = [0, *(join.frames for join in plan.joins), 0]
    for clip, start, before, after in zip(plan.clips, plan.clip_starts, overlaps, overlaps[1:]):
        part = track[:, samples(start) : samples(start + clip.frames)]
        if (sound := _sound_of(clip, fps, part.shape[1])) is not None:
            for end, frames in ((sound, before), (sound[:, ::-1], after)):
                length = min(max(samples(frames), _DECLICK_SAMPLES), end.shape[1])
                end[:, :length] *= np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32))  # equal power
            part += sound
    return track.clip(-1, 1)


def _sound_of(clip: Clip, fps: Fraction, samples: int) -> np.ndarray | None:
    if clip.shot.kind != "video" or not clip.shot.path:
        return None
    with VideoReader(clip.shot.path) as reader:
        start_seconds = reader.first_frame_seconds + clip.shot.start_seconds + float(clip.first_frame / fps)
    with closing(SoundReader(clip.shot.path)) as sound_reader:
        sound = sound_reader.read(round(start_seconds * SAMPLE_RATE), max(1, round(samples * clip.speed)))
    if sound.shape[1] == samples:
        return sound
    return sound[:, np.linspace(0, sound.shape[1] - 1, samples).astype(int)]
