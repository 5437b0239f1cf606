"""FFmpeg's 58 xfade transitions, rendered by the filter itself."""

from functools import partial

import av
import cv2
import numpy as np
from av.filter import Graph

from transitions.effects.base import Blend, Effect
from transitions.picture import Picture, Size, from_planes, full_planes

# xfade takes its progress from the time stamps, so a fine clock lets us ask for any progress. This one is exact in
# float32 and divisible by every length up to 16 frames.
_TICKS = 720_720 * 16
_NO_PROGRESS = 1e-5

_SIDES = {"left": "to the left", "right": "to the right", "up": "upwards", "down": "downwards"}
_CORNERS = {"tl": "to the top left", "tr": "to the top right", "bl": "to the bottom left", "br": "to the bottom right"}
_AXES = dict(zip(("hl", "hr", "vu", "vd"), _SIDES.values()))
_MOTIONS = {"open": "opens", "close": "closes"}
_DESCRIPTIONS = {
    "dissolve": {
        "fade": "Cross-dissolve",
        "fadefast": "Cross-dissolve that leads early",
        "fadeslow": "Cross-dissolve that lags",
        "fadegrays": "Cross-dissolve through grey tones",
        "dissolve": "Pixels switch at random",
        "distance": "Pixels switch by how far apart their colours are",
    },
    "fade": {"fadeblack": "Fade through black", "fadewhite": "Fade through white"},
    "wipe": {
        **{f"wipe{side}": f"Hard edge moves {way}" for side, way in (_SIDES | _CORNERS).items()},
        **{f"smooth{side}": f"Soft edge moves {way}" for side, way in _SIDES.items()},
        **{f"diag{corner}": f"Soft diagonal moves {way}" for corner, way in _CORNERS.items()},
        **{f"{axis}slice": f"Slices move {way}" for axis, way in _AXES.items()},
        **{f"{axis}wind": f"Ragged edge moves {way}" for axis, way in _AXES.items()},
        **{
            f"{prefix}{motion}": f"{shape} {verb}"
            for prefix, shape in (("circle", "Soft circle"), ("vert", "Upright band"), ("horz", "Level band"))
            for motion, verb in _MOTIONS.items()
        },
        "circlecrop": "Circle closes to black and opens",
        "rectcrop": "Rectangle closes to black and opens",
        "radial": "Clock hand sweeps round",
    },
    "slide": {
        f"{verb}{side}": f"{what} {way}"
        for verb, what in (("slide", "Both shots slide"), ("cover", "New shot slides"), ("reveal", "Old shot slides"))
        for side, way in _SIDES.items()
    },
    "zoom": {
        "zoomin": "Old shot zooms in, then dissolves",
        "squeezeh": "Old shot squeezes to a level line",
        "squeezev": "Old shot squeezes to an upright line",
    },
    "distort": {"pixelize": "Dissolve through large blocks", "hblur": "Dissolve through a sideways blur"},
}
_BY_LEVEL = ("fadefast", "fadeslow")
"""Each sample depends only on the two at its place, by a formula that is slow to work out."""
_LEVEL_PAIRS = np.mgrid[:256, :256].astype(np.uint8)


class _Filter:
    def __init__(self, name: str, size: Size, pixel_format: str) -> None:
        self._graph = graph = Graph()
        graph.threads = 1
        xfade = graph.add("xfade", transition=name, duration="1", offset="0")
        for pad in range(2):
            source = graph.add(
                "buffer", video_size=str(size), pix_fmt=pixel_format, time_base=f"1/{_TICKS}", frame_rate="25"
            )
            source.link_to(xfade, 0, pad)
        xfade.link_to(graph.add("buffersink"))
        graph.configure()
        self._inputs = [av.VideoFrame(*size, pixel_format) for _ in range(2)]

    def __call__(self, outgoing: list[np.ndarray], incoming: list[np.ndarray], progress: float) -> list[np.ndarray]:
        """Takes and returns planes."""
        for pad, (frame, planes) in enumerate(zip(self._inputs, (outgoing, incoming))):
            frame.make_writable()
            for view, plane in zip(_views(frame), planes):
                view[:] = plane
            frame.pts = min(round(progress * _TICKS), _TICKS - 1)
            self._graph.vpush(frame, at=pad)
        return _views(self._graph.vpull())


def _begin(name: str, size: Size, seed: int) -> Blend:
    if name in _BY_LEVEL and size.width * size.height > _LEVEL_PAIRS[0].size:
        return _by_table(name)
    # xfade has no 4:2:0 mode. Repeating chroma on the way in and averaging it on the way out is exact wherever the
    # filter leaves a shot alone, so sharpness does not change where an effect starts.
    xfade = _Filter(name, size, "yuv444p")

    def blend(outgoing: Picture, incoming: Picture, progress: float) -> Picture:
        blended = xfade(full_planes(outgoing), full_planes(incoming), progress)
        # At no progress the slides read one line outside their input, which would make the bytes differ between runs.
        return from_planes(blended, size) if progress > _NO_PROGRESS else outgoing

    return blend


def _by_table(name: str) -> Blend:
    """The filter blends every pair of levels once, and the pictures' samples are looked up."""
    xfade = _Filter(name, Size(256, 256), "gray")

    def blend(outgoing: Picture, incoming: Picture, progress: float) -> Picture:
        [table] = xfade([_LEVEL_PAIRS[0]], [_LEVEL_PAIRS[1]], progress)
        places = cv2.merge((incoming, outgoing)).astype(np.int16)
        return cv2.remap(table, places, None, cv2.INTER_NEAREST) if progress > _NO_PROGRESS else outgoing

    return blend


def _views(frame: av.VideoFrame) -> list[np.ndarray]:
    return [np.asarray(p).reshape(-1, p.line_size)[: p.height, : p.width] for p in frame.planes]


XFADE = [
    Effect(name, family, "xfade", description, partial(_begin, name))
    for family, descriptions in _DESCRIPTIONS.items()
    for name, description in descriptions.items()
]
