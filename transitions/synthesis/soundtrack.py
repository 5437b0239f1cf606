"""A plan's sound: each shot's own, cross-faded over the overlaps."""

from fractions import Fraction

import numpy as np

from transitions.errors import blamed_on
from transitions.synthesis.plan import Clip, Plan
from transitions.video.sound import SAMPLE_RATE, SoundReader, sound_tracks

_DECLICK_SAMPLES = SAMPLE_RATE // 500
_SILENCE = 1e-3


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
    """From the file's first track that is not silent there."""
    path = clip.shot.path
    if clip.shot.kind != "video" or not path:
        return None
    first_sample = round((clip.shot.start_seconds + float(clip.first_frame / fps)) * SAMPLE_RATE)
    with blamed_on(path):
        for track in sound_tracks(path):
            with SoundReader(path, track) as reader:
                sound = reader.read(first_sample, max(1, round(samples * clip.speed)))
            if np.abs(sound).max() > _SILENCE:
                return sound[:, np.linspace(0, sound.shape[1] - 1, samples).round().astype(int)]
    return None
