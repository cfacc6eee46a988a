"""The Muon optimiser (K. Jordan et al.), in single precision.

torch's own always works in bfloat16, which a processor that lacks it emulates many times slower.
This one has the same settings and the same state, so either goes on from the other's checkpoint.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS, _COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)
"""The authors' Newton-Schulz iteration, which takes every singular value to roughly 1."""
_ADAMW_RMS = 0.2
"""A typical AdamW step, in units of the learning rate. Matching it lets both share one rate."""


class Muon(torch.optim.Optimizer):
    """Nesterov momentum for matrices, with each step made as long in every direction."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            state = self.state[matrix]
            if not state:
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * _ADAMW_RMS * math.sqrt(max(matrix.shape)))


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T  # So that the square matrices below are the small ones.
    linear, cubic, quintic = _COEFFICIENTS
    matrix = matrix / matrix.square().sum().sqrt().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
