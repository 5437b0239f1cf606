"""Writes pictures and sound as H.264 yuv420p and AAC in MP4, which browsers play."""

import io
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import av
import cv2
import numpy as np
from pydantic import Field

from transitions.io.config import Section
from transitions.picture import Picture, Size
from transitions.video.normalise import LIMITED_RANGE, PICTURE_COLOURS, Colours
from transitions.video.sound import SAMPLE_RATE

_AVX512 = 13
"""OpenCV's CPU_AVX_512F."""
# With AVX-512, x264's bytes vary from run to run at some frame sizes, and it is no faster.
REPEATABLE_X264 = ["cpu-independent=1", "asm=avx2"] if cv2.checkHardwareSupport(_AVX512) else ["cpu-independent=1"]


class Tuning(NamedTuple):
    """How to encode where the user has not said."""

    preset: str
    tools: str
    quantiser: int


QUICK = Tuning("ultrafast", "deblock=0,0:subme=1:bframes=1:pbratio=1.5", 20)
"""x264's fastest preset, plus the few tools that save the most bytes for their time."""


class Encoding(Section):
    """With no `crf`, a constant quantiser, which spares x264 its look-ahead. `crf=0` is lossless."""

    crf: Annotated[int, Field(ge=0, le=51)] | None = None
    x264_preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] | None = None

    def x264_options(self, tuning: Tuning, more: Sequence[str] = ()) -> dict[str, str]:
        # A key frame at each cut would mark it for anyone who reads the bit stream.
        tools = ["scenecut=0", *REPEATABLE_X264, *more]
        if not self.x264_preset:
            tools.append(tuning.tools)
        rate = {"qp": str(tuning.quantiser)} if self.crf is None else {"crf": str(self.crf)}
        return {"preset": self.x264_preset or tuning.preset, "x264-params": ":".join(tools), **rate}


def hdr_metadata(frame: av.VideoFrame) -> list[str]:
    """x264's options for the frame's mastering display and light levels, from FFmpeg's structs of 32-bit numbers."""
    options = []
    if (display := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        numbers = np.frombuffer(bytes(display), np.int32)
        if numbers[20] and numbers[21]:  # it has primaries and luminance
            values = numbers[0:20:2] / numbers[1:20:2] * np.r_[[50_000] * 8, 10_000, 10_000]
            rx, ry, gx, gy, bx, by, wx, wy, darkest, brightest = values.round().astype(int).tolist()
            options.append(
                f"mastering-display=G({gx},{gy})B({bx},{by})R({rx},{ry})WP({wx},{wy})L({brightest},{darkest})"
            )
    if (levels := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        options.append("cll={},{}".format(*np.frombuffer(bytes(levels), np.uint32)[:2]))
    return options


def _frame_of(picture: Picture) -> av.VideoFrame:
    if picture.dtype == np.uint8:
        return av.VideoFrame.from_numpy_buffer(picture, format="yuv420p")
    return av.VideoFrame.from_ndarray(picture, format="yuv420p10le")


class VideoWriter:
    """One single-threaded encode, so the same frames always give the same bytes.

    Args:
        target: The MP4 to write.
        size: Of the pictures.
        fps: The nominal rate.
        encoding: The quality.
        tuning: For whatever `encoding` leaves open.
        sound_tracks: The tags of each stereo track, such as its language.
        time_base: The unit of the time stamps; by default one frame.
        colours: How the pictures are to be tagged.
        comment: The file's comment tag.
        deep: For 10-bit pictures: x264's options for their HDR metadata, which may be none.
    """

    def __init__(
        self,
        target: Path | io.BytesIO,
        size: Size,
        fps: Fraction,
        encoding: Encoding,
        *,
        tuning: Tuning = QUICK,
        sound_tracks: Sequence[Mapping[str, str]] = (),
        time_base: Fraction | None = None,
        colours: Colours = PICTURE_COLOURS,
        comment: str = "",
        deep: Sequence[str] | None = None,
    ) -> None:
        file = str(target.absolute()) if isinstance(target, Path) else target
        self._container = av.open(file, "w", format="mp4", options={"fflags": "+bitexact"})
        if comment:
            self._container.metadata["comment"] = comment
        self._video = self._container.add_stream("libx264", fps, options=encoding.x264_options(tuning, deep or ()))
        codec = self._video.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_count = (
            *size,
            "yuv420p" if deep is None else "yuv420p10le",
            1,
        )
        codec.colorspace, codec.color_primaries, codec.color_trc = colours
        codec.color_range = LIMITED_RANGE
        self._time_base = codec.time_base = self._video.time_base = time_base or 1 / fps
        self._sounds = [self._container.add_stream("aac", SAMPLE_RATE, layout="stereo") for _ in sound_tracks]
        for stream, tags in zip(self._sounds, sound_tracks):
            stream.codec_context.options = {"aac_coder": "fast"}
            stream.metadata.update(tags)
        self._frame_ticks = max(1, round(1 / fps / self._time_base))
        self._durations: dict[int | None, int] = {}
        """In ticks, by time stamp, of the frames that the encoder still holds."""
        self._next_ticks = self._samples = 0

    def write(self, picture: Picture, seconds: float | None = None, end_seconds: float | None = None) -> None:
        """Shows the picture from `seconds` to `end_seconds`; by default after the last one, at the nominal rate."""
        frame = _frame_of(picture)
        ticks = self._next_ticks if seconds is None else round(seconds / self._time_base)
        frame.pts, frame.time_base = ticks, self._time_base
        self._next_ticks = ticks + self._frame_ticks if end_seconds is None else round(end_seconds / self._time_base)
        self._durations[ticks] = self._next_ticks - ticks
        self._mux(self._video.encode(frame))

    def write_sound(self, sounds: Sequence[np.ndarray]) -> None:
        """Adds to each track. The sounds are float32, of one shape: (2, samples)."""
        for stream, sound in zip(self._sounds, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), format="fltp", layout="stereo")
            frame.sample_rate, frame.pts = SAMPLE_RATE, self._samples
            self._container.mux(stream.encode(frame))
        self._samples += sounds[0].shape[1]

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._container:
            if error_type is None:
                self._mux(self._video.encode())
                for stream in self._sounds:
                    self._container.mux(stream.encode())


def encode(
    pictures: Iterable[Picture],
    size: Size,
    fps: Fraction,
    encoding: Encoding,
    sound: np.ndarray | None = None,
    tuning: Tuning = QUICK,
) -> bytes:
    """An MP4 of pictures of that size at a constant rate, with one stereo `sound` track or none."""
    file = io.BytesIO()
    with VideoWriter(file, size, fps, encoding, tuning=tuning, sound_tracks=[] if sound is None else [{}]) as writer:
        if sound is not None:
            writer.write_sound([sound])
        for picture in pictures:
            writer.write(picture)
    return file.getvalue()
