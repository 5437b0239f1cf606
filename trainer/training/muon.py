"""Muon, for convolutions: momentum, with each layer's update made orthogonal.

Torch's own Muon takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
"""

import torch
from torch import Tensor

_MOMENTUM, _LEAST_OUTPUTS = 0.95, 16
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAM_UPDATE_SIZE = 0.2
"""Root mean square. Updates get this size too, so that one learning rate serves both rules."""


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz iteration, which brings every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.AdamW):
    """Layers take Muon's rule. Biases, gains and layers with few outputs, such as the last, take AdamW's."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None and weights.ndim > 1 and len(weights) >= _LEAST_OUTPUTS:
                    if not self.state[weights]:  # AdamW restores only states that have a step
                        self.state[weights] = {"step": torch.tensor(0.0), "momentum": torch.zeros_like(weights)}
                    momentum = self.state[weights]["momentum"]
                    momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                    direction = _orthogonal(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
                    size = group["lr"] * _ADAM_UPDATE_SIZE * max(direction.shape) ** 0.5
                    weights.mul_(1 - group["lr"] * group["weight_decay"])
                    weights.sub_(direction.reshape_as(weights), alpha=size)
                    weights.grad = None  # so that AdamW passes it over
        super().step()
