"""Reads a stretch of a video's sound on the picture's clock."""

from pathlib import Path

import av
import numpy as np

from transitions.video.reader import open_container

SAMPLE_RATE = 48_000
_WARM_UP_SECONDS = 0.5
_MAX_JITTER_SAMPLES = SAMPLE_RATE // 50


def read_sound(path: Path, start_seconds: float, samples: int) -> np.ndarray | None:
    """Stereo float32 of shape (2, samples) from `start_seconds` on the container's clock, or None with no track.

    Gaps and damaged packets are silent, so what follows them stays in sync.
    """
    with open_container(path, str(path)) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            return None
        if start_seconds > _WARM_UP_SECONDS and container.format.name in ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"):
            container.seek(int((start_seconds - _WARM_UP_SECONDS) * av.time_base))
        sound = np.zeros((2, samples), np.float32)
        resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
        position = -round(start_seconds * SAMPLE_RATE)
        placed = False
        for packet in container.demux(stream):
            try:
                blocks = [block for frame in stream.decode(packet) for block in resampler.resample(frame)]
            except (av.FFmpegError, ValueError):
                continue
            for block in blocks:
                stamped = position if block.time is None else round((block.time - start_seconds) * SAMPLE_RATE)
                if not placed or abs(stamped - position) > _MAX_JITTER_SAMPLES:
                    position, placed = stamped, True
                first, last = max(position, 0), min(position + block.samples, samples)
                if first < last:
                    sound[:, first:last] = block.to_ndarray()[:, first - position : last - position]
                position += block.samples
            if position >= samples:
                break
        return sound
