"""Writes pictures and sound as H.264 yuv420p and AAC in MP4, which browsers play."""

import io
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal, Self

import av
import numpy as np
from pydantic import Field

from transitions.config import Section
from transitions.picture import Picture, Size
from transitions.video.normalise import BT601, BT709, LIMITED_RANGE
from transitions.video.sound import SAMPLE_RATE

# x264's fastest preset, plus the few tools that save the most bytes for their time.
_TUNED_TOOLS = "cabac=1:deblock=0,0:subme=1:bframes=3"
_DEFAULT_QUANTISER = 20


class Encoding(Section):
    """With no `crf`, a constant quantiser, which spares x264 its look-ahead. `crf=0` is lossless."""

    crf: Annotated[int, Field(ge=0, le=51)] | None = None
    x264_preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] | None = None

    def x264_options(self) -> dict[str, str]:
        # A key frame at each cut would mark it for anyone who reads the bit stream.
        tools = "scenecut=0" if self.x264_preset else f"scenecut=0:{_TUNED_TOOLS}"
        rate = {"qp": str(_DEFAULT_QUANTISER)} if self.crf is None else {"crf": str(self.crf)}
        return {"preset": self.x264_preset or "ultrafast", "x264-params": tools, **rate}


class VideoWriter:
    """One single-threaded encode, so the same frames always give the same bytes."""

    def __init__(
        self,
        target: Path | io.BytesIO,
        size: Size,
        fps: Fraction,
        encoding: Encoding,
        *,
        with_sound: bool = False,
        time_base: Fraction | None = None,
        matrix: int = BT601,
    ) -> None:
        file = str(target.absolute()) if isinstance(target, Path) else target
        self._container = av.open(file, "w", format="mp4", options={"fflags": "+bitexact"})
        self._video = self._container.add_stream("libx264", fps, options=encoding.x264_options())
        codec = self._video.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_count = *size, "yuv420p", 1
        codec.colorspace, codec.color_range = matrix, LIMITED_RANGE
        codec.color_primaries = codec.color_trc = BT709
        self._time_base = codec.time_base = self._video.time_base = time_base or 1 / fps
        self._audio = self._container.add_stream("aac", SAMPLE_RATE, layout="stereo") if with_sound else None
        if self._audio:
            self._audio.codec_context.options = {"aac_coder": "fast"}
        self._frame_ticks = max(1, round(1 / fps / self._time_base))
        self._next_ticks = self._samples = 0

    def write(self, picture: Picture, seconds: float | None = None) -> None:
        """Without `seconds`, the picture follows the last at the constant rate."""
        frame = av.VideoFrame.from_numpy_buffer(picture, format="yuv420p")
        frame.pts = self._next_ticks if seconds is None else round(seconds / self._time_base)
        frame.time_base = self._time_base
        self._next_ticks = frame.pts + self._frame_ticks
        self._mux(self._video.encode(frame))

    def write_sound(self, sound: np.ndarray) -> None:
        assert self._audio
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = SAMPLE_RATE, self._samples
        self._samples += frame.samples
        self._container.mux(self._audio.encode(frame))

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._frame_ticks
            self._container.mux(packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._container:
            if error_type is None:
                self._mux(self._video.encode())
                if self._audio:
                    self._container.mux(self._audio.encode())


def encode(
    pictures: Iterable[Picture], size: Size, fps: Fraction, encoding: Encoding, sound: np.ndarray | None = None
) -> bytes:
    file = io.BytesIO()
    with VideoWriter(file, size, fps, encoding, with_sound=sound is not None) as writer:
        if sound is not None:
            writer.write_sound(sound)
        for picture in pictures:
            writer.write(picture)
    return file.getvalue()
