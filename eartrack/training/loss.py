"""What a network is trained to minimise."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from eartrack.detection.head_outputs import ROLL, YAW
from eartrack.networks.layers import BOX_TERMS
from eartrack.networks.torch_backend.window_network import WindowNetwork

_BOX_WEIGHT = 3.0
"""Box errors are small numbers; this gives them about the pull of the class."""
_EAR_TERM_WEIGHTS = (2.0, 1.2, 0.7, 1.0)
"""Ears are narrow, so a shift across costs more overlap than a shift down."""
_ROLL_SLACK, _YAW_SLACK = 0.3, 0.08
"""Errors under about these many radians count by their square, and larger ones by their size, so
that a wrong label pulls no harder than a right one. Roll's labels are much the rougher."""


def ear_loss(network: WindowNetwork, batch: Sequence[Tensor], bfloat16: bool) -> Tensor:
    """`batch` holds a `Batch`'s arrays."""
    loss, outputs, targets = _classified(network, batch, bfloat16)
    if network.config.regresses_box:
        errors = _box_errors(outputs[:, network.config.classes :], targets)
        loss = loss + _BOX_WEIGHT * (errors * errors.new_tensor(_EAR_TERM_WEIGHTS)).mean()
    return loss


def head_loss(network: WindowNetwork, batch: Sequence[Tensor], bfloat16: bool) -> Tensor:
    loss, outputs, targets = _classified(network, batch, bfloat16)
    boxes, rolls, yaws = targets.split_with_sizes([BOX_TERMS, 2, 2], dim=1)
    loss = loss + _BOX_WEIGHT * _box_errors(outputs[:, network.config.classes :], boxes).mean()
    loss = loss + _angle_loss(outputs[:, ROLL], rolls, _ROLL_SLACK)
    if network.config.output_count == YAW.stop:
        loss = loss + _angle_loss(outputs[:, YAW], yaws, _YAW_SLACK)
    return loss


def _classified(
    network: WindowNetwork, batch: Sequence[Tensor], bfloat16: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The loss on all windows' classes, and then the positives' outputs and their targets."""
    device, config = network.head.weight.device, network.config
    is_cuda = device.type == "cuda"
    windows, allowed, targets = (part.to(device, non_blocking=is_cuda) for part in batch)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        outputs = network(windows)[:, 0, 0].float()
    loss = _class_loss(outputs[:, : config.classes], allowed, config.activation)
    return loss, outputs[: len(targets)], targets


def _box_errors(terms: Tensor, targets: Tensor) -> Tensor:
    return functional.smooth_l1_loss(terms[:, :BOX_TERMS], targets, reduction="none", beta=0.04)


def _angle_loss(guesses: Tensor, targets: Tensor, slack: float) -> Tensor:
    """On rows of cosine and sine. A target of zeros is unknown, and counts for nothing."""
    errors = ((guesses - targets).square().sum(dim=1) + slack**2).sqrt() - slack
    return (errors * targets.any(dim=1)).mean()


def _class_loss(logits: Tensor, allowed: Tensor, activation: str) -> Tensor:
    """Any allowed class is right, so an ear of unknown side still teaches "ear"."""
    among_allowed = logits.masked_fill(~allowed, -1e4)
    if activation == "tanh":
        targets = 2.0 * functional.one_hot(among_allowed.argmax(dim=1), logits.shape[1]) - 1
        return functional.mse_loss(logits.tanh(), targets)
    return (logits.logsumexp(dim=1) - among_allowed.logsumexp(dim=1)).mean()
