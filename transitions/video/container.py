"""Opens a file with FFmpeg, safely, and finds its real video stream."""

import io
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from transitions.errors import InputError
from transitions.io.files import require_file

MAX_PIXELS = 8192 * 4320
# Playlists and concat scripts would make FFmpeg open other files and hosts.
_FORMATS = (
    "mov,matroska,avi,ogg,mpegts,mpeg,flv,live_flv,asf,gif,apng,mxf,gxf,dv,nut,rm,ivf,wtv,nsv,dhav,swf,bink,smk,flic,"
    "yuv4mpegpipe,mpegvideo,h261,h263,h264,hevc,vvc,m4v,obu,av1,vc1,dirac,dnxhd,mjpeg,mpjpeg,"
    "image2,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,tiff_pipe"
)
_TS_DISCONT = 0x200
"""FFmpeg's AVFMT_TS_DISCONT."""
_OPTIONS = {
    "format_whitelist": _FORMATS,
    "pattern_type": "none",
    "max_pixels": str(2 * MAX_PIXELS),
    "merge_pmt_versions": "1",  # joined MPEG-TS recordings may number their streams differently
}


def name_of(source: Path | bytes) -> str:
    return str(source) if isinstance(source, Path) else "video"


def open_container(source: Path | bytes, name: str = "") -> InputContainer:
    """Opens a file or a file's bytes. Errors call it `name`; by default its path."""
    name = name or name_of(source)
    if isinstance(source, Path):
        require_file(source)
    # An absolute path cannot be taken for a protocol such as "http:".
    file = str(source.absolute()) if isinstance(source, Path) else io.BytesIO(source)
    try:
        return av.open(file, "r", options=_OPTIONS)
    except (av.FFmpegError, OSError) as error:
        raise InputError(name, f"not a readable video ({error.strerror})") from None


def stated(ratio: av.AVRational | None) -> Fraction | None:
    """A rate, a time base or a pixel's shape, or None where the file does not say."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """The stream that a player would show, which cover art is not."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    decodable = [stream for stream in streams if stream.codec_context is not None]

    def rank(stream: av.VideoStream) -> tuple[bool, int]:
        return bool(stream.disposition & Disposition.default), stream.codec_context.width * stream.codec_context.height

    return max(decodable, key=rank, default=None)


def may_jump(container: InputContainer) -> bool:
    """Whether it is a broadcast format, such as MPEG-TS, in which a long gap is a jump of the clock and not a pause."""
    return bool(int(container.format.flags) & _TS_DISCONT)


def is_indexed(container: InputContainer) -> bool:
    """Whether it is MP4, MOV, Matroska or WebM, which can seek exactly by time stamp."""
    return container.format.name.startswith(("mov", "matroska"))


def start_timecode(container: InputContainer) -> str | None:
    """The timecode of the first frame, such as 10:00:00:00. A semicolon in it means drop-frame."""
    for owner in (*container.streams, container):
        for key, value in owner.metadata.items():
            if key.lower() == "timecode":
                return value.encode(errors="replace").decode()  # a tag may hold any bytes
    return None
