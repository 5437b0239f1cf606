"""What the network is fed, the same in training and in detection."""

import numpy as np

from trainer.models.flow import backward_flow, warp_previous
from transitions.picture import Size

SIZE = Size(64, 36)
FLOW_STEPS_PER_PIXEL = 8


def network_inputs(pictures: np.ndarray, with_flow: bool) -> dict[str, np.ndarray]:
    """From a stack of pictures at `SIZE`: luma and half-size chroma and, with flow, that and the warped last frame."""
    luma = np.ascontiguousarray(pictures[:, : SIZE.height])
    inputs = {"luma": luma, "chroma": pictures[:, SIZE.height :].reshape(-1, 2, SIZE.height // 2, SIZE.width // 2)}
    if with_flow:
        flow = backward_flow(luma, finest_scale=1)
        inputs["warped"] = warp_previous(luma, flow)
        coarse = np.ascontiguousarray(flow[:, ::2, ::2].transpose(0, 3, 1, 2))
        inputs["flow"] = (coarse * FLOW_STEPS_PER_PIXEL).clip(-127, 127).astype(np.int8)
    return inputs
