"""Turns decoded frames into pictures as a player shows them: upright, square pixels, one colour space."""

import math
import threading
from functools import lru_cache
from typing import Literal, NamedTuple

import av
import numpy as np
from av.filter import Graph

from transitions.picture import Picture, Size, even
from transitions.video.decoding import TimedFrame

# FFmpeg's AVColorSpace, AVColorRange and AVColorTransferCharacteristic.
BT709, UNTAGGED, BT470, BT601, YCGCO, BT2020 = 1, 2, 5, 6, 8, 9
LIMITED_RANGE = 1
_HDR_TRANSFERS = (16, 18)
_MATRIX_NAMES = {BT709: "bt709", 4: "fcc", BT601: "smpte170m", 7: "smpte240m", BT2020: "bt2020nc"}
"""Those that the scaler knows."""
_LEAST_ROWS_AVERAGED = 7
"""For each row of a draft picture. Averaging them all takes a tenth of the time that decoding does."""
_ACCURATE = "+accurate_rnd+full_chroma_int"
Fit = Literal["crop", "pad", "stretch"]
Steps = list[tuple[str, str | None]]


class Colours(NamedTuple):
    """How a video's pixels are tagged."""

    matrix: int
    primaries: int = BT709
    transfer: int = BT709


PICTURE_COLOURS = Colours(BT601)
"""Those of every `Picture`, unless another matrix is asked for."""


def _matrix_of(frame: av.VideoFrame) -> int:
    """The matrix to read the frame by."""
    if frame.colorspace in (*_MATRIX_NAMES, YCGCO):
        return frame.colorspace
    if frame.colorspace > BT2020:  # its constant-luminance and later variants come close to it
        return BT2020
    is_hd = frame.width >= 1280 or frame.height >= 720  # how players guess
    return BT709 if is_hd and frame.colorspace != BT470 else BT601


def is_deep(frame: av.VideoFrame) -> bool:
    """Whether it is HDR, or has more than 8 bits."""
    return frame.color_trc in _HDR_TRANSFERS or frame.format.components[0].bits > 8


def own_colours(frame: av.VideoFrame, deep: bool = False) -> Colours:
    """The tags nearest to the frame's own that a copy can have. What is untagged stays so, and plays alike.

    Unless the copy is `deep`, it has 8 bits and HDR is tone-mapped.
    """
    if frame.color_trc in _HDR_TRANSFERS and not deep:
        return Colours(BT709)
    matrix = _matrix_of(frame)
    if frame.format.is_rgb or matrix == YCGCO:
        return PICTURE_COLOURS
    return Colours(UNTAGGED if frame.colorspace == UNTAGGED else matrix, frame.color_primaries, frame.color_trc)


def _upright_filters(frame: av.VideoFrame) -> Steps:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].astype(float)
    if abs(b) > abs(a):
        return [("transpose", ("cclock_flip", "clock", "cclock", "clock_flip")[int(c < 0) + 2 * int(b < 0)])]
    return [(name, None) for name, flipped in (("hflip", a < 0), ("vflip", d < 0)) if flipped]


def _is_sideways(frame: av.VideoFrame) -> bool:
    return any(name == "transpose" for name, _ in _upright_filters(frame))


def display_size(frame: TimedFrame) -> Size:
    """The size at which a player shows the frame."""
    width, height = max(2, even(float(frame.raw.width * frame.pixel_aspect))), max(2, even(frame.raw.height))
    return Size(height, width) if _is_sideways(frame.raw) else Size(width, height)


@lru_cache(maxsize=128)
def _tone_mappers(thread: int, kind: tuple[object, ...]) -> list[Graph]:
    return []


class Normaliser:
    """Converts one video's frames. It keeps nothing between frames, so seeking cannot change a picture.

    Args:
        size: Of the pictures.
        fit: What becomes of another shape: it is cropped to fill that size, padded with black, or stretched.
        draft: Give up exact colour and sharpness for speed.
        matrix: Of the pictures. UNTAGGED leaves the frames' values as they are.
        deep: Give 10 bits, in uint16, and leave HDR as it is.
    """

    def __init__(
        self, size: Size, *, fit: Fit = "crop", draft: bool = False, matrix: int = BT601, deep: bool = False
    ) -> None:
        self._deep = deep
        self._size, self._fit, self._draft, self._matrix = size, fit, draft, matrix
        self._graphs: dict[tuple[object, ...], Graph] = {}
        self._last: tuple[av.VideoFrame, Picture] | None = None

    def __call__(self, frame: TimedFrame) -> Picture:
        raw = frame.raw
        if self._last is None or self._last[0] is not raw:
            tags = (raw.colorspace, raw.color_primaries, raw.color_trc)
            shape = (raw.width, raw.height, float(frame.pixel_aspect))
            key = (*shape, raw.format.name, raw.color_range, raw.interlaced_frame, *tags)
            matrix = BT601 if self._draft else _matrix_of(raw)
            is_hdr = raw.color_trc in _HDR_TRANSFERS and not (self._draft or self._deep)
            # The scaler refuses tags that it has no formula for, even where it need not convert them.
            if not raw.format.is_rgb:
                raw.colorspace = BT601 if matrix == YCGCO else matrix
            if not is_hdr:
                raw.color_primaries = raw.color_trc = UNTAGGED
            if (graph := self._graphs.get(key)) is None:
                graph = self._graphs[key] = self._graph(frame, key, matrix, is_hdr)
            graph.vpush(raw)
            self._last = raw, graph.vpull().to_ndarray()
            raw.colorspace, raw.color_primaries, raw.color_trc = tags
        return self._last[1]

    def _graph(self, frame: TimedFrame, key: tuple[object, ...], matrix: int, is_hdr: bool) -> Graph:
        if not is_hdr:
            return self._build(frame, matrix, is_hdr)
        # A graph takes seconds to compute its tone map, and keeps it for as long as its frames' metadata stay the same.
        key += (self._size, self._fit, self._matrix, *_upright_filters(frame.raw))
        shared = _tone_mappers(threading.get_ident(), key)
        if not shared:
            shared.append(self._build(frame, matrix, is_hdr))
        return shared[0]

    def _build(self, frame: TimedFrame, matrix: int, is_hdr: bool) -> Graph:
        raw = frame.raw
        width, height = self._size[::-1] if _is_sideways(raw) else self._size
        halvings = int(math.log2(raw.height / height / _LEAST_ROWS_AVERAGED)) if self._draft else 0
        steps: Steps = [("field", "top")] * max(halvings, int(raw.interlaced_frame))  # keeps every second row
        excess = float(raw.width * frame.pixel_aspect) / raw.height / (width / height)
        if self._fit == "crop" and abs(excess - 1) > 0.01:
            steps.append(("crop", f"iw*{min(1, 1 / excess)}:ih*{min(1, excess)}"))
        inner = Size(width, height)
        if self._fit == "pad" and abs(excess - 1) > max(0.03, 2 / min(inner)):
            inner = inner.scaled(min(1, excess), min(1, 1 / excess))
        steps += self._colour_steps(f"{inner.width}:{inner.height}", None if raw.format.is_rgb else matrix, is_hdr)
        if inner != (width, height):
            steps.append(("pad", f"{width}:{height}:-1:-1"))
        steps += [*_upright_filters(raw), ("buffersink", None)]
        graph = Graph()
        graph.threads = 1
        source = graph.add(
            "buffer",
            video_size=f"{raw.width}x{raw.height}",
            pix_fmt=raw.format.name,
            time_base="1/1000",
            colorspace=str(raw.colorspace),
            range=str(raw.color_range),
        )
        graph.link_nodes(source, *(graph.add(name, arguments) for name, arguments in steps)).configure()
        return graph

    def _colour_steps(self, size: str, source_matrix: int | None, is_hdr: bool) -> Steps:
        """Scales to `size` in our colours. An RGB source has no matrix."""

        def scale(matrix: int, options: str = "") -> Steps:
            flags = f"flags={'area' if self._draft else 'bicubic'}{options}"
            return [
                ("scale", f"{size}:out_range=tv:out_color_matrix={_MATRIX_NAMES[matrix]}:{flags}"),
                ("format", "yuv420p10le" if self._deep else "yuv420p"),
            ]

        wanted = self._matrix
        if wanted == UNTAGGED:
            wanted = source_matrix if source_matrix in _MATRIX_NAMES else BT601
        if is_hdr:
            return scale(wanted, f"{_ACCURATE}:out_primaries=bt709:out_transfer=bt709:intent=perceptual")
        if self._draft or source_matrix == wanted:
            return scale(wanted)
        # The scaler changes matrix by way of RGB, which is either two levels dark or several times slower than this.
        if source_matrix in (BT709, YCGCO):
            own, stand_in = ("bt709", BT709) if source_matrix == BT709 else ("ycgco", BT601)
            change = f"iall=bt709:all=bt709:ispace={own}:space={_MATRIX_NAMES[wanted]}:irange=tv:range=tv:fast=1"
            return [*scale(stand_in), ("colorspace", change)]
        return scale(wanted, _ACCURATE)
