"""Training the landmark network."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from eartrack.core.results import LANDMARKS, LOBE, TOP, TRAGUS
from eartrack.landmarks.config import BLUR, COVER, POINT_UNIT, POINTS, LandmarkModelConfig
from eartrack.training.corpus import Corpus
from eartrack.training.landmark_sampling import LandmarkSampler
from eartrack.training.models import Cascade
from eartrack.training.optimiser import optimiser_for
from eartrack.training.trainer import Plan, Trainer
from eartrack.training.workers import in_workers, worker_count

BATCH_SIZE = 256
_NAMED_WEIGHT = 4.0
"""Of the three points that the CSV holds, against 1 for the others."""
_BLUR_WEIGHT, _COVER_WEIGHT = 0.02, 0.04
"""Low, so that judging the picture costs the points nothing."""


class LandmarkTrainer(Trainer):
    model: Cascade[LandmarkModelConfig]

    def __init__(self, plan: Plan, model: Cascade[LandmarkModelConfig], corpus: Corpus) -> None:
        (self._network,) = model.networks
        super().__init__(plan, model, [optimiser_for(self._network)], corpus)
        self._sampler = LandmarkSampler(corpus, model.config.points)
        self._weights = torch.ones(LANDMARKS, device=self._device)
        self._weights[[TOP, LOBE, TRAGUS]] = _NAMED_WEIGHT

    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        def draw(step: int) -> list[Tensor]:
            batch = self._sampler.batch(BATCH_SIZE, self._random(f"batch {step}"))
            return [torch.from_numpy(array) for array in batch]

        self.model.train()
        total, workers = torch.zeros((), device=self._device), worker_count(self._device)
        batches = in_workers(draw, self.plan.steps, workers, self._device == "cuda")
        for step, batch in enumerate(batches):
            loss = self._loss(*(tensor.to(self._device, non_blocking=True) for tensor in batch))
            total += self._descend(0, step, loss)
            on_step()
        self.rounds_done += 1
        return [total.item() / self.plan.steps]

    def _loss(
        self, windows: Tensor, points: Tensor, blurs: Tensor, covers: Tensor, cover_weights: Tensor
    ) -> Tensor:
        """The points' mean error in ear sizes, and a little for the blur's and the cover's."""
        outputs = self._network(windows).flatten(1)
        guesses = POINT_UNIT * outputs[:, POINTS].unflatten(1, (LANDMARKS, 2))
        errors = ((guesses - points.nan_to_num()).square().sum(dim=2) + 1e-6).sqrt()
        cover_errors = functional.binary_cross_entropy_with_logits(
            outputs[:, COVER], covers, reduction="none"
        )
        return (
            _mean(errors, self._weights * points[..., 0].isfinite())
            + _BLUR_WEIGHT * functional.l1_loss(outputs[:, BLUR], blurs.log())
            + _COVER_WEIGHT * _mean(cover_errors, cover_weights)
        )


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
