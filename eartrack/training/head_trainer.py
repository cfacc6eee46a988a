"""Training the two head networks."""

from collections.abc import Callable
from random import Random

import torch
from torch import Tensor

from eartrack.core.results import Floats
from eartrack.detection.config import HeadModelConfig
from eartrack.detection.heads import HeadDetector
from eartrack.training.cascade_trainer import CascadeTrainer
from eartrack.training.corpus import Corpus
from eartrack.training.head_sampling import HeadSampler
from eartrack.training.loss import head_loss
from eartrack.training.mining import mine_heads
from eartrack.training.models import Cascade
from eartrack.training.sampling import Tolerance
from eartrack.training.trainer import Plan
from eartrack.training.workers import in_workers, worker_count

BATCH_SIZE = 256
_MINED_PER_STEP = 3
"""Photos. A round could not use more false alarms than this many give."""
# The scan's windows fall on a grid, 8 px apart for a 24 px head, and meet heads at any roll. The
# confirming network gets a corrected box, and has mostly been turned upright.
_TOLERANCES = (Tolerance(0.22, 1.33), Tolerance(0.13, 1.25))
_TURNED_SHARES = (0.55, 0.3)


class HeadTrainer(CascadeTrainer):
    """Each batch has its own seed, so any number of processes make the same ones."""

    model: Cascade[HeadModelConfig]

    def __init__(self, plan: Plan, model: Cascade[HeadModelConfig], corpus: Corpus) -> None:
        super().__init__(plan, model, model.networks, corpus)
        self.workers = worker_count(self._device)
        for picture in corpus.pictures if self.workers else ():
            picture.halve_fully()  # Or each worker would do it again, in every round.

    def _mine(self) -> list[list[Floats]]:
        detector = HeadDetector(self.model.weights())
        photos = self._photos_to_mine(_MINED_PER_STEP * self.plan.steps)

        def mine(job: int) -> list[Floats]:
            return mine_heads(detector, self._corpus, photos[job], self._random(f"photo {job}"))

        return list(in_workers(mine, len(photos), self.workers))

    def _learn(self, on_step: Callable[[], object]) -> list[float]:
        networks, random = self.model.train().networks, Random()
        samplers = [
            HeadSampler(self._corpus, network.config, tolerance, alarms, random, turned)
            for network, tolerance, alarms, turned in zip(
                networks, _TOLERANCES, self._false_alarms, _TURNED_SHARES, strict=True
            )
        ]

        def draw(job: int) -> list[Tensor]:
            random.seed(self._random(f"batch {job}").random())
            batch = samplers[job % len(samplers)].batch(BATCH_SIZE)
            return [torch.from_numpy(array) for array in batch]

        totals = torch.zeros(len(networks), device=self._device)
        batches = in_workers(draw, self.batches_per_round, self.workers, self._device == "cuda")
        for job, batch in enumerate(batches):
            step, index = divmod(job, len(networks))
            loss = head_loss(networks[index], batch, self._bfloat16)
            totals[index] += self._descend(index, step, loss)
            on_step()
        return (totals / self.plan.steps).tolist()
