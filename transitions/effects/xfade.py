"""FFmpeg's 58 xfade transitions, rendered by the filter itself."""

from functools import partial

import av
import numpy as np
from av.filter import Graph

from transitions.effects.base import Blend, Effect
from transitions.picture import Picture, Size, from_planes, full_planes

# xfade takes its progress from the time stamps, so a fine clock lets us ask for any progress. This one is exact in
# float32 and divisible by every length up to 16 frames.
_TICKS = 720_720 * 16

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


def _begin(name: str, size: Size, seed: int) -> Blend:
    graph = Graph()
    graph.threads = 1
    xfade = graph.add("xfade", transition=name, duration="1", offset="0")
    for pad in range(2):
        source = graph.add("buffer", video_size=str(size), pix_fmt="yuv444p", time_base=f"1/{_TICKS}", frame_rate="25")
        source.link_to(xfade, 0, pad)
    xfade.link_to(graph.add("buffersink"))
    graph.configure()
    # xfade has no 4:2:0 mode. Repeating chroma on the way in and averaging it on the way out is exact wherever the
    # filter leaves a shot alone, so sharpness does not change where an effect starts.
    inputs = [av.VideoFrame(*size, "yuv444p") for _ in range(2)]

    def blend(outgoing: Picture, incoming: Picture, progress: float) -> Picture:
        for pad, (frame, picture) in enumerate(zip(inputs, (outgoing, incoming))):
            frame.make_writable()
            for view, plane in zip(_views(frame), full_planes(picture)):
                view[:] = plane
            frame.pts = min(round(progress * _TICKS), _TICKS - 1)
            graph.vpush(frame, at=pad)
        blended = graph.vpull()
        # At no progress the slides read one line outside their input, which would make the bytes differ between runs.
        return from_planes(_views(blended), size) if progress > 1e-5 else outgoing

    return blend


def _views(frame: av.VideoFrame) -> list[np.ndarray]:
    return [np.asarray(p).reshape(-1, p.line_size)[: p.height, : p.width] for p in frame.planes]


XFADE = [
    Effect(name, family, "xfade", description, partial(_begin, name))
    for family, descriptions in _DESCRIPTIONS.items()
    for name, description in descriptions.items()
]
