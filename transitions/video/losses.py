"""Signs that part of a file is lost, where FFmpeg passes over that in silence."""

from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from transitions.io.storage import read_range
from transitions.video.container import may_jump

_HEADER_SLACK_SECONDS = 0.25
_TS_PACKET_BYTES = (188, 192, 204)
_HEADING_BYTES = 256
"""More than Matroska or FLV put between two packets."""
_MOST_SEARCHED_BYTES = 2**22


def shortfall(container: InputContainer, stream: av.VideoStream, count: int, end_seconds: float, last_byte: int) -> str:
    """What shows that the file's end is lost, if anything does.

    Args:
        container: The file.
        stream: Its video.
        count: The packets of video that could be read.
        end_seconds: The latest time that any stream's packets reach.
        last_byte: The furthest that they reach.
    """
    name, size_bytes = container.format.name, container.size or 0
    promised_seconds = (container.duration or 0) / av.time_base
    if may_jump(container):  # these state no length; FFmpeg estimates one
        promised_seconds = 0
    elif name == "avi":  # FFmpeg scales its duration down to what is left of the file
        promised_seconds = float(stream.frames * (stream.time_base or 0))
    slack_seconds = _HEADER_SLACK_SECONDS + end_seconds / max(1, count)  # the last frame may not say how long it lasts
    lacks_samples = name.startswith("mov") and count < len(stream.index_entries)
    if lacks_samples or 0 < end_seconds < promised_seconds - slack_seconds:
        return f"ends at {end_seconds:.2f} s, though its header says {promised_seconds:.2f} s"
    has_attachments = any(s.type == "attachment" or s.disposition & Disposition.attached_pic for s in container.streams)
    is_all_packets = may_jump(container) or (name.startswith(("flv", "matroska")) and not has_attachments)
    if is_all_packets and size_bytes - last_byte > 0.1 * size_bytes + 4096:
        return f"only its first {last_byte / size_bytes:.0%} can be read"
    if name == "mpegts" and all(size_bytes % packet_bytes for packet_bytes in _TS_PACKET_BYTES):
        return "ends in the middle of a packet"
    return ""


def is_hole(source: Path | bytes, container: InputContainer, before: int, after: int, skipped_bytes: int) -> bool:
    """Whether a pause between the packets at the bytes `before` and `after` is lost data, and not a dropped frame."""
    if container.format.name != "mpegts":
        return container.format.name.startswith(("flv", "matroska")) and skipped_bytes > _HEADING_BYTES
    size_bytes = min(max(0, after - before), _MOST_SEARCHED_BYTES)
    between = read_range(source, before, size_bytes) if isinstance(source, Path) else source[before:][:size_bytes]
    return bytes(max(_TS_PACKET_BYTES)) in between  # every packet starts with a byte that is not 0
