"""Turns decoded frames into pictures as a player shows them: upright, square pixels, one colour space."""

import threading
from fractions import Fraction
from functools import lru_cache

import av
import numpy as np
from av.filter import Graph

from transitions.picture import Picture, Size, even

# FFmpeg's AVColorSpace, AVColorRange and AVColorTransferCharacteristic.
BT709, BT601, _SAME_AS_BT601 = 1, 6, (2, 5)
LIMITED_RANGE = 1
_MATRIX_NAMES = {BT709: "bt709", BT601: "smpte170m"}
_ACCURATE = "+accurate_rnd+full_chroma_int"
_HDR_TRANSFERS = (16, 18)


def _upright_filters(frame: av.VideoFrame) -> list[tuple[str, str | None]]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].astype(float)
    if abs(b) > abs(a):
        return [("transpose", ("cclock_flip", "clock", "cclock", "clock_flip")[int(c < 0) + 2 * int(b < 0)])]
    return [(name, None) for name, flipped in (("hflip", a < 0), ("vflip", d < 0)) if flipped]


def _is_sideways(frame: av.VideoFrame) -> bool:
    return any(name == "transpose" for name, _ in _upright_filters(frame))


def display_size(frame: av.VideoFrame, pixel_aspect: Fraction) -> Size:
    width, height = max(2, even(float(frame.width * pixel_aspect))), max(2, even(frame.height))
    return Size(height, width) if _is_sideways(frame) else Size(width, height)


@lru_cache(maxsize=8)
def _tone_mappers(thread: int, kind: tuple[object, ...]) -> list[Graph]:
    return []


class Normaliser:
    """Converts one video's frames to `size`. It keeps nothing between frames, so seeking cannot change a picture.

    Another shape is cropped to fill the frame, or with `stretch` squeezed into it. `draft` gives up exact colour
    and sharpness for speed.
    """

    def __init__(
        self, size: Size, pixel_aspect: Fraction, *, stretch: bool = False, draft: bool = False, matrix: int = BT601
    ) -> None:
        self._matrix = matrix
        self._size, self._pixel_aspect, self._stretch, self._draft = size, pixel_aspect, stretch, draft
        self._graphs: dict[tuple[object, ...], Graph] = {}
        self._last: tuple[av.VideoFrame, Picture] | None = None

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if self._last is None or self._last[0] is not frame:
            if (self._draft or frame.colorspace in _SAME_AS_BT601) and not frame.format.is_rgb:
                frame.colorspace = BT601
            kind = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
            key = (*kind, frame.interlaced_frame)
            if key not in self._graphs:
                self._graphs[key] = self._graph_for(frame, key)
            self._graphs[key].vpush(frame)
            self._last = frame, self._graphs[key].vpull().to_ndarray()
        return self._last[1]

    def _graph_for(self, frame: av.VideoFrame, key: tuple[object, ...]) -> Graph:
        if self._draft or frame.color_trc not in _HDR_TRANSFERS:
            return self._build(frame)
        # A graph takes seconds to compute its tone map, and keeps it for as long as its frames' metadata stay the same.
        key += (frame.color_trc, frame.color_primaries)
        key += (self._size, self._pixel_aspect, self._stretch, self._matrix, *_upright_filters(frame))
        shared = _tone_mappers(threading.get_ident(), key)
        if not shared:
            shared.append(self._build(frame))
        return shared[0]

    def _build(self, frame: av.VideoFrame) -> Graph:
        width, height = self._size[::-1] if _is_sideways(frame) else self._size
        steps: list[tuple[str, str | None]] = []
        if frame.interlaced_frame:
            steps.append(("field", "top"))
        excess = float(frame.width * self._pixel_aspect) / frame.height / (width / height)
        if not self._stretch and abs(excess - 1) > 0.01:
            steps.append(("crop", f"iw*{min(1, 1 / excess)}:ih*{min(1, excess)}"))
        steps += [*self._colour_steps(frame, f"{width}:{height}"), *_upright_filters(frame), ("buffersink", None)]
        graph = Graph()
        graph.threads = 1
        source = graph.add(
            "buffer",
            video_size=f"{frame.width}x{frame.height}",
            pix_fmt=frame.format.name,
            time_base="1/1000",
            colorspace=str(frame.colorspace),
            range=str(frame.color_range),
        )
        graph.link_nodes(source, *(graph.add(name, arguments) for name, arguments in steps)).configure()
        return graph

    def _colour_steps(self, frame: av.VideoFrame, size: str) -> list[tuple[str, str | None]]:
        def scale(matrix: int, options: str = "") -> list[tuple[str, str | None]]:
            flags = f"flags={'area' if self._draft else 'bicubic'}{options}"
            return [
                ("scale", f"{size}:out_range=tv:out_color_matrix={_MATRIX_NAMES[matrix]}:{flags}"),
                ("format", "yuv420p"),
            ]

        if self._draft:
            return scale(BT601)
        if frame.color_trc in _HDR_TRANSFERS:
            return scale(self._matrix, f"{_ACCURATE}:out_primaries=bt709:out_transfer=bt709:intent=perceptual")
        if frame.colorspace == self._matrix:
            return scale(self._matrix)
        # The scaler changes matrix by way of RGB, which is either two levels dark or several times slower than this.
        if frame.colorspace == BT709:
            return [*scale(BT709), ("colorspace", "iall=bt709:all=bt709:space=smpte170m:irange=tv:range=tv:fast=1")]
        return scale(self._matrix, _ACCURATE)
