"""Dense optical flow, with OpenCV's DIS."""

import threading
from collections.abc import Iterator
from functools import cache, lru_cache

import cv2
import numpy as np

_WHEEL_RADIUS = 255


@lru_cache(maxsize=64)
def _solver(finest_scale: int, thread: int, takes_hints: bool) -> cv2.DISOpticalFlow:
    """It works in buffers of its own, so threads must not share one. It keeps its last hint when it is given none."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(finest_scale)
    solver.setGradientDescentIterations(8)
    return solver


def backward_flow(lumas: np.ndarray, finest_scale: int, hints: np.ndarray | None = None) -> np.ndarray:
    """For each pixel of each frame, the (x, y) step to where it was a frame earlier. The first frame's is zero.

    Flow is solved at 1 / 2**`finest_scale` of the frames' size. `hints` are a step for each frame that is worth trying.
    """
    flow = np.zeros((*lumas.shape, 2), np.float32)
    solver = _solver(finest_scale, threading.get_ident(), hints is not None)
    if hints is not None:  # as one number for each pixel, which NumPy spreads many times faster than two
        flow.view(np.complex64)[1:] = hints.astype(np.float32).view(np.complex64)[1:, None, None]
    for frame in range(1, len(lumas)):
        start = None if hints is None else flow[frame]
        flow[frame] = solver.calc(lumas[frame], lumas[frame - 1], start)  # type: ignore[arg-type]
    return flow


def warp_previous(lumas: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Each frame as predicted by moving the one before along the flow."""
    y, x = np.mgrid[: lumas.shape[1], : lumas.shape[2]].astype(np.float32)
    grid = np.stack([x, y], -1)
    warped = lumas.copy()
    for frame in range(1, len(lumas)):
        cv2.remap(lumas[frame - 1], grid + flow[frame], None, cv2.INTER_LINEAR, warped[frame], cv2.BORDER_REPLICATE)
    return warped


@cache
def _wheel() -> np.ndarray:
    """The Middlebury colours for every vector of the unit square: white at rest, and hue by direction."""
    corners = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
    places = np.cumsum([0, 15, 6, 4, 11, 13, 6])
    v, u = np.mgrid[-_WHEEL_RADIUS : _WHEEL_RADIUS + 1, -_WHEEL_RADIUS : _WHEEL_RADIUS + 1] / _WHEEL_RADIUS
    position = 27 * (np.arctan2(-v, -u) / np.pi + 1)
    hues = np.stack([np.interp(position, places, channel) for channel in corners.T], -1)
    return np.floor(255 * (1 - np.hypot(u, v).clip(max=1)[..., None] * (1 - hues))).astype(np.uint8)


def colour_wheel(flow: np.ndarray, sign: int = 1) -> Iterator[np.ndarray]:
    """RGB pictures of `sign` times the flow. One scale serves all frames, so a still frame stays pale beside a cut."""
    largest = max(cv2.magnitude(*cv2.split(frame)).max() for frame in flow)
    for frame in flow:
        places = cv2.addWeighted(
            frame, sign * _WHEEL_RADIUS / (float(largest) + 1e-6), frame, 0, _WHEEL_RADIUS, dtype=cv2.CV_16S
        )
        yield cv2.remap(_wheel(), places, None, cv2.INTER_NEAREST)
