"""The one video reader: streams decoded frames with their presentation times."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer
from av.stream import Disposition

from transitions.errors import InputError
from transitions.files import require_file

MAX_PIXELS = 8192 * 4320
# Playlists and concat scripts would make FFmpeg open other files and hosts.
_FORMATS = (
    "mov,matroska,avi,ogg,mpegts,mpeg,mpegvideo,flv,asf,gif,apng,mxf,dv,nut,rm,ivf,yuv4mpegpipe,h264,hevc,m4v,obu,"
    "image2,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,tiff_pipe"
)
_SEEK_MARGINS_SECONDS = (0, 2, 20)


@dataclass(frozen=True, slots=True)
class TimedFrame:
    """A decoded frame, shown from `seconds` after the file's first frame."""

    seconds: float
    end_seconds: float
    raw: av.VideoFrame


def open_container(source: Path | bytes, name: str) -> InputContainer:
    if isinstance(source, Path):
        require_file(source)
    # An absolute path cannot be taken for a protocol such as "http:".
    file = str(source.absolute()) if isinstance(source, Path) else io.BytesIO(source)
    options = {"format_whitelist": _FORMATS, "pattern_type": "none", "max_pixels": str(2 * MAX_PIXELS)}
    try:
        return av.open(file, "r", options=options, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        raise InputError(name, f"not a readable video ({error.strerror})") from None


class VideoReader:
    """Reads the real video stream of a file, or of a file's bytes.

    Damage is passed over and listed in `damage`; with `strict` it is an error. `draft` skips the codec's deblocking,
    which is faster and does not show in a thumbnail.
    """

    def __init__(self, source: Path | bytes, *, name: str = "", strict: bool = False, draft: bool = False) -> None:
        self.name = name or (str(source) if isinstance(source, Path) else "video")
        self.damage: list[str] = []
        self._source, self._strict, self._draft = source, strict, draft
        self._first_ticks: int | None = None
        self._open()
        self.fps = Fraction(self._stream.guessed_rate or self._stream.average_rate or 25)
        self.time_base = Fraction(self._stream.time_base or 1 / self.fps)
        self.pixel_aspect = Fraction(self._stream.sample_aspect_ratio or 1)

    def _open(self) -> None:
        self._container = open_container(self._source, self.name)
        self._unread = True
        streams = [s for s in self._container.streams.video if not s.disposition & Disposition.attached_pic]
        streams = [stream for stream in streams if stream.codec_context is not None]
        if not streams:
            self.close()
            raise InputError(self.name, "has no video stream that can be decoded")
        self._stream = max(streams, key=lambda s: (bool(s.disposition & Disposition.default), s.width * s.height))
        if self._stream.width * self._stream.height > MAX_PIXELS:
            size = f"{self._stream.width}x{self._stream.height}"
            self.close()
            raise InputError(self.name, f"its {size} frames are above the 8K limit (8192x4320)")
        decoder = self._stream.codec_context
        decoder.thread_count = 1
        decoder.options = {"max_pixels": str(MAX_PIXELS + 2**20)}
        if self._draft:
            decoder.options["skip_loop_filter"] = "all"
        if self._strict:
            decoder.options["err_detect"] = "explode"

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def first_frame_seconds(self) -> float:
        """Where the first frame lies on the container's clock, which the sound shares."""
        return float(self._origin_ticks() * self.time_base)

    def scan_duration_seconds(self) -> float:
        """The end of the last frame, from the packets rather than the header, without decoding them all."""
        origin = self._origin_ticks()
        self._rewind()
        end, count = origin, 0
        for packet in self._packets():
            ticks = packet.dts if packet.pts is None else packet.pts
            if not packet.is_discard:
                count += 1
                end = end if ticks is None else max(end, ticks + (packet.duration or self._nominal_ticks))
        return float((end - origin) * self.time_base if end > origin else count / self.fps)

    def frames(self, start_seconds: float = 0.0) -> Iterator[TimedFrame]:
        """Frames in order, from one shown at or before `start_seconds` to the last that decodes."""
        for margin in _SEEK_MARGINS_SECONDS:
            if start_seconds <= margin or self._container.format.name == "avi":
                break
            try:
                ticks = self._origin_ticks() + int((start_seconds - margin) / self.time_base)
                self._unread = False
                self._container.seek(ticks, stream=self._stream)
                frames = self._timed(self._decoded())
                first = next(frames, None)
            except (av.FFmpegError, InputError):
                break
            # Some containers seek past the place asked for, or lose their clock on the way.
            if first and first.raw.pts is not None and first.raw.key_frame and first.seconds <= start_seconds:
                yield first
                yield from frames
                return
        self._rewind()
        last = None
        for last in self._timed(self._decoded()):
            yield last
        if last is None:
            raise InputError(self.name, "no frame could be decoded")
        self._check_complete(last)

    def _rewind(self) -> None:
        if not self._unread:
            self.close()
            self._open()
        self._unread = False

    def _origin_ticks(self) -> int:
        if self._first_ticks is None:
            next(self.frames())
        return self._first_ticks or 0

    @property
    def _nominal_ticks(self) -> int:
        return max(1, round(1 / (self.fps * self.time_base)))

    def _report(self, what: str, ticks: int | None = None) -> None:
        if ticks is not None:
            what += f" near {float((ticks - (self._first_ticks or 0)) * self.time_base):.2f} s"
        if self._strict:
            raise InputError(self.name, what)
        self.damage.append(what)

    def _packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self._container.demux(self._stream):
                if packet.size or packet.pts is not None:
                    yield packet
        except (av.FFmpegError, IndexError) as error:
            self._report(f"cannot be read to its end ({getattr(error, 'strerror', error)})")

    def _decoded(self) -> Iterator[tuple[av.VideoFrame, int | None]]:
        """Frames with their time stamps."""
        # AVI stores decoding order only; the presentation stamps that FFmpeg guesses for it can be out of order.
        by_decoding_order = self._container.format.name == "avi"
        frame = None
        for packet in self._packets():
            if not packet.size:  # Theora repeats a frame this way; to a decoder it would mean "end of stream".
                if frame is not None:
                    yield frame, packet.pts
                continue
            for frame in self._decode(packet):
                yield frame, frame.dts if by_decoding_order or frame.pts is None else frame.pts
        for frame in self._decode(None):
            yield frame, None if by_decoding_order else frame.pts

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        ticks = None if packet is None else packet.pts
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._report("damaged data", ticks)
            return []
        # A decoder also papers over damage, and only flags the frame. In strict mode it raises instead.
        if (packet is not None and packet.is_corrupt) or (not self._strict and any(f.is_corrupt for f in frames)):
            self._report("damaged data", ticks)
        return frames

    def _timed(self, decoded: Iterable[tuple[av.VideoFrame, int | None]]) -> Iterator[TimedFrame]:
        numerator, denominator = self.time_base.as_integer_ratio()
        nominal_ticks = self._nominal_ticks
        previous, expected, shift = None, self._first_ticks or 0, 0
        for frame, stamp in decoded:
            ticks = expected if stamp is None else stamp + shift
            if previous is not None and ticks <= previous:
                if (previous - ticks) * numerator > denominator:  # the clock restarted, as in joined recordings
                    shift += expected - ticks
                    ticks = expected
                else:
                    ticks = previous + 1
            if self._first_ticks is None:
                self._first_ticks = ticks
            previous, expected = ticks, ticks + (frame.duration or nominal_ticks)
            start, end = ticks - self._first_ticks, expected - self._first_ticks
            yield TimedFrame(start * numerator / denominator, end * numerator / denominator, frame)

    def _check_complete(self, last: TimedFrame) -> None:
        claimed = float((self._stream.duration or 0) * self.time_base)
        if not claimed and len(self._container.streams) == 1:
            claimed = (self._container.duration or 0) / av.time_base - self.first_frame_seconds
        if claimed > last.end_seconds + 1:
            self.damage.append(f"ends at {last.end_seconds:.2f} s, though its header says {claimed:.2f} s")


def duration_seconds(path: Path) -> float:
    with VideoReader(path) as reader:
        return reader.scan_duration_seconds()


def at_constant_rate(frames: Iterable[TimedFrame], fps: Fraction, start_seconds: float = 0.0) -> Iterator[TimedFrame]:
    """For each frame of a constant-rate video that begins at `start_seconds`, the source frame on screen midway."""
    step_seconds, count = float(1 / fps), 0
    shown = None
    for frame in frames:
        # The margin settles exact ties, as from 50 to 25 fps, the same way wherever reading began.
        while shown and start_seconds + (count + 0.5) * step_seconds < frame.seconds + 1e-6:
            yield shown
            count += 1
        shown = frame
    while shown and start_seconds + (count + 0.5) * step_seconds < shown.end_seconds + 1e-6:
        yield shown
        count += 1
