"""Dense optical flow, with OpenCV's DIS."""

from functools import cache

import cv2
import numpy as np


@cache
def _solver(finest_scale: int) -> cv2.DISOpticalFlow:
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(finest_scale)
    solver.setGradientDescentIterations(8)
    return solver


def backward_flow(lumas: np.ndarray, finest_scale: int) -> np.ndarray:
    """For each pixel of each frame, the (x, y) step to where it was a frame earlier. The first frame's is zero.

    Flow is solved at 1 / 2**`finest_scale` of the frames' size.
    """
    flow = np.zeros((*lumas.shape, 2), np.float32)
    solver = _solver(finest_scale)
    for frame in range(1, len(lumas)):
        flow[frame] = solver.calc(lumas[frame], lumas[frame - 1], None)  # type: ignore[call-overload]
    return flow


def warp_previous(lumas: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Each frame as predicted by moving the one before along the flow."""
    y, x = np.mgrid[: lumas.shape[1], : lumas.shape[2]].astype(np.float32)
    grid = np.stack([x, y], -1)
    warped = lumas.copy()
    for frame in range(1, len(lumas)):
        cv2.remap(lumas[frame - 1], grid + flow[frame], None, cv2.INTER_LINEAR, warped[frame], cv2.BORDER_REPLICATE)
    return warped
