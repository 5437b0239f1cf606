"""What befalls a whole video after it has been edited: another frame rate, wear, and a codec."""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from random import Random

import av
import cv2
import numpy as np

from transitions.picture import Picture, Size, planes
from transitions.synthesis.curves import wander
from transitions.synthesis.plan import Plan, Treatment
from transitions.synthesis.track import Track
from transitions.video.encoder import REPEATABLE_X264

_LOWER_RATE_SHARES = (24 / 25, 5 / 6, 4 / 5, 2 / 3, 1 / 2, 1 / 2, 2 / 5, 1 / 3, 1 / 4, 1 / 6)
"""Of the video's own rate: as from 24 to 25 or 30 fps, on twos, from 24 to 60, on threes, from 5 to 30."""


def flicker(track: Track, amount: float, rng: Random) -> None:
    pace = track.fps * rng.choice((1, 1, 0.3))
    track.gain *= 1 + 0.18 * amount * wander(track, pace, rng).clip(-2, 2)


def grain(track: Track, amount: float, rng: Random) -> None:
    track.noise_levels = 1 + 7 * amount


def old_film(track: Track, amount: float, rng: Random) -> None:
    """Grey or sepia, unsteady in the gate, and scratched."""
    flicker(track, amount, rng)
    grain(track, amount * rng.random(), rng)
    track.saturation *= rng.choice((0, 0, 0.4))
    sepia = rng.choice((0, rng.random()))
    track.tint_u -= 10 * sepia
    track.tint_v += 7 * sepia
    track.shutter = 0
    track.x += 0.006 * amount * wander(track, track.fps, rng)
    track.y += 0.01 * amount * wander(track, track.fps, rng)
    width, height = track.size

    def scratch(picture: Picture, frame: int) -> None:
        luma, level = planes(picture)[0], rng.choice((30, 215))
        if rng.random() < 0.15 * amount:
            x = rng.randrange(width)
            luma[:, x] = luma[:, x] // 2 + level // 2
        if rng.random() < 0.4 * amount:
            radius = round(height * rng.uniform(0.003, 0.015))
            cv2.circle(luma, (rng.randrange(width), rng.randrange(height)), radius, level, -1, cv2.LINE_AA)

    track.painters.append(scratch)


_WEAR: dict[str, Callable[[Track, float, Random], None]] = {each.__name__: each for each in (flicker, grain, old_film)}
FINISHES = (*_WEAR, "repeated_frames", "codec_damage")


def shown_frames(plan: Plan) -> np.ndarray:
    """Which frame of the edit each frame of the video shows. No shot is lost, and hard cuts stay where they are."""
    frames = np.arange(plan.frames)
    repeats = next((finish for finish in plan.finishes if finish.name == "repeated_frames"), None)
    if repeats is None:
        return frames
    rng = Random(repeats.seed)
    share = _LOWER_RATE_SHARES[round(repeats.amount * (len(_LOWER_RATE_SHARES) - 1))]
    if rng.random() < 0.2:  # a variable rate
        is_new = np.array([rng.random() < share for _ in frames])
    else:
        is_new = np.diff(np.floor(frames * share + rng.random()), prepend=-1) > 0
    is_new[[start + join.frames for start, join in zip(plan.clip_starts[1:], plan.joins)]] = True
    return np.maximum.accumulate(frames * is_new)


def masking(plan: Plan) -> float:
    """From 0 to 1, how far the finishes hide a small change."""
    return max((finish.amount for finish in plan.finishes if finish.name != "repeated_frames"), default=0)


def finished(pictures: Iterable[Picture], plan: Plan, size: Size, fps: Fraction) -> Iterable[Picture]:
    """The edit's `pictures` with the plan's finishes."""
    for finish in plan.finishes:
        if finish.name == "repeated_frames":
            pictures = _repeated(pictures, shown_frames(plan))
        elif finish.name == "codec_damage":
            pictures = _through_codec(pictures, finish, size, fps)
        else:
            track, rng = Track(size, float(fps), plan.frames, 1), Random(finish.seed)
            _WEAR[finish.name](track, finish.amount, rng)
            pictures = track.apply(pictures, rng)
    return pictures


def _repeated(pictures: Iterable[Picture], shown: np.ndarray) -> Iterator[Picture]:
    for picture, times in zip(pictures, np.bincount(shown, minlength=len(shown))):
        yield from [picture] * times


def small_picture_steps(size: Size, usual_side: int) -> float:
    """How much finer to quantise. In a small picture a block covers more of the scene, and so does more harm."""
    return 2.5 * max(0, math.log2(usual_side / min(size)))


def _through_codec(pictures: Iterable[Picture], damage: Treatment, size: Size, fps: Fraction) -> Iterator[Picture]:
    """A starved H.264 encode. Its key frames fall anywhere, and each renews the picture with a visible pulse."""
    rng = Random(damage.seed)
    crf = 28 + 18 * damage.amount - small_picture_steps(size, 180)
    tools = [
        f"keyint={round(8 * 7 ** rng.random())}",
        f"ipratio={rng.uniform(1.2, 2.4):.2f}",
        "scenecut=0",
        *REPEATABLE_X264,
    ]
    tools += rng.choice((["bframes=0"], ["bframes=3"])) + rng.choice(([], ["no-deblock=1"]))
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *size, "yuv420p", 1 / fps
    encoder.framerate = fps
    encoder.options = {"preset": "superfast", "crf": f"{crf:.1f}", "x264-params": ":".join(tools)}
    encoder.thread_count = decoder.thread_count = 1

    def packets() -> Iterator[av.Packet | None]:
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_numpy_buffer(picture, format="yuv420p")
            frame.pts = number
            yield from encoder.encode(frame)
        yield from encoder.encode()
        yield None  # drains the decoder

    return (frame.to_ndarray() for packet in packets() for frame in decoder.decode(packet))
