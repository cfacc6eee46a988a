"""Training a SegNet."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from eartrack.networks.torch_backend.segnet import SegNet
from eartrack.training.mask_sampling import MaskSampler
from eartrack.training.optimiser import Optimiser
from eartrack.training.trainer import Plan, Trainer

BATCH_SIZE = 16
_DICE_WEIGHT = 2.0
"""Against the cross-entropy's 1. `_dice_loss` says why it is needed."""


class MaskTrainer(Trainer):
    model: SegNet

    def __init__(self, plan: Plan, model: SegNet, sampler: MaskSampler) -> None:
        super().__init__(plan, model, [Optimiser(model)], sampler.corpus)
        self._sampler = sampler
        _, targets = sampler.batch(256, self._random("class frequencies"))
        self._ear_share = float(targets.mean())

    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        self.model.train()
        random, total = self._random("masks"), 0.0
        for step in range(self.plan.steps):
            batch = self._sampler.batch(BATCH_SIZE, random)
            pictures, targets = (torch.from_numpy(array).to(self._device) for array in batch)
            with torch.autocast(self._device, torch.bfloat16, enabled=self._bfloat16):
                odds = self.model(pictures)
            loss = balanced_loss(odds, targets, self._ear_share)
            loss = loss + _DICE_WEIGHT * _dice_loss(odds, targets)
            total += self._descend(0, step, loss).item()
            on_step()
        self.rounds_done += 1
        return [total / self.plan.steps]


def balanced_loss(odds: Tensor, targets: Tensor, ear_share: float) -> Tensor:
    """Cross-entropy with median frequency balancing. The median of two frequencies is a half."""
    on_ears = 0.5 / ear_share * targets * functional.softplus(-odds)
    return (on_ears + 0.5 / (1 - ear_share) * (1 - targets) * functional.softplus(odds)).mean()


def _dice_loss(odds: Tensor, targets: Tensor) -> Tensor:
    """Balancing alone makes masks too fat; this counts a pixel too many like a pixel too few."""
    guesses = odds.sigmoid()
    return 1 - 2 * (guesses * targets).sum() / (guesses.sum() + targets.sum())
