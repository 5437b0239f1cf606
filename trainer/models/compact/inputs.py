"""What the network is fed, the same in training and in detection."""

import numpy as np

from trainer.models.compact.settings import ModelCard
from trainer.models.flow import backward_flow, warp_previous

FLOW_STEPS_PER_PIXEL = 8


def network_inputs(pictures: np.ndarray, fps: float | np.ndarray, card: ModelCard) -> dict[str, np.ndarray]:
    """From a stack of `pictures` at the `card`'s size, which are `fps` to a second.

    Luma and half-size chroma and, as far as the card asks, flow, the warped last frame, and the rate.
    """
    width, height = card.architecture.size
    luma = np.ascontiguousarray(pictures[:, :height])
    inputs = {"luma": luma, "chroma": pictures[:, height:].reshape(-1, 2, height // 2, width // 2)}
    if card.flow:
        flow = backward_flow(luma, finest_scale=1)
        inputs["warped"] = warp_previous(luma, flow)
        coarse = np.ascontiguousarray(flow[:, ::2, ::2].transpose(0, 3, 1, 2))
        inputs["flow"] = (coarse * FLOW_STEPS_PER_PIXEL).clip(-127, 127).astype(np.int8)
    if card.architecture.motion_features:
        inputs["fps"] = np.broadcast_to(fps, len(pictures)).astype(np.float32)
    return inputs
