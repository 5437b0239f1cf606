"""What the network is fed, the same in training and in detection."""

import numpy as np

from trainer.models.compact.settings import ModelCard
from trainer.models.compact.shifts import shifts_of
from trainer.models.flow import backward_flow, warp_previous

FLOW_STEPS_PER_PIXEL = 8
_HINT_SHARE = 0.7


def network_inputs(pictures: np.ndarray, fps: float | np.ndarray, card: ModelCard) -> dict[str, np.ndarray]:
    """From a stack of `pictures` at the `card`'s size, which are `fps` to a second.

    Luma and half-size chroma and, as far as the card asks, shifts, flow, the warped last frame, and the rate.
    """
    width, height = card.architecture.size
    luma = np.ascontiguousarray(pictures[:, :height])
    inputs = {"luma": luma, "chroma": pictures[:, height:].reshape(-1, 2, height // 2, width // 2)}
    hints = None
    if card.architecture.shift_features:
        shifts = shifts_of(luma)
        inputs["shifts"] = np.concatenate([np.column_stack(each) for each in shifts], 1)
        hints = shifts[0].pixels * (shifts[0].match_shifted > _HINT_SHARE * shifts[0].match_in_place)[:, None]
    if card.flow:
        flow = backward_flow(luma, finest_scale=1, hints=hints)
        inputs["warped"] = warp_previous(luma, flow)
        coarse = np.ascontiguousarray(flow[:, ::2, ::2].transpose(0, 3, 1, 2))
        inputs["flow"] = (coarse * FLOW_STEPS_PER_PIXEL).clip(-127, 127).astype(np.int8)
    if card.architecture.motion_features:
        inputs["fps"] = np.broadcast_to(fps, len(pictures)).astype(np.float32)
    return inputs
