"""What a network is trained to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from eartrack.detection.network import EarNetwork
from eartrack.detection.outputs import CLASSES
from eartrack.training.sampling import Batch

_BOX_WEIGHT = 3.0
_BOX_TERM_WEIGHTS = (2.0, 1.2, 0.7, 1.0)
"""Ears are narrow, so a shift across costs more overlap than a shift down."""


def batch_loss(network: EarNetwork, batch: Batch, bfloat16: bool) -> Tensor:
    device = network.head.weight.device
    windows, allowed, box_terms = (torch.from_numpy(array).to(device) for array in batch)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        outputs = network(windows)[:, 0, 0].float()

    loss = _class_loss(outputs[:, :CLASSES], allowed, network.config.activation)
    if network.config.regresses_box:
        guesses = outputs[: len(box_terms), CLASSES:]
        errors = functional.smooth_l1_loss(guesses, box_terms, reduction="none", beta=0.04)
        loss = loss + _BOX_WEIGHT * (errors * errors.new_tensor(_BOX_TERM_WEIGHTS)).mean()
    return loss


def _class_loss(logits: Tensor, allowed: Tensor, activation: str) -> Tensor:
    """Any allowed class is right, so an ear of unknown side still teaches "ear"."""
    among_allowed = logits.masked_fill(~allowed, -1e4)
    if activation == "tanh":
        targets = 2.0 * functional.one_hot(among_allowed.argmax(dim=1), CLASSES) - 1
        return functional.mse_loss(logits.tanh(), targets)
    return (logits.logsumexp(dim=1) - among_allowed.logsumexp(dim=1)).mean()
