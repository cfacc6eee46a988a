"""Training a detector: rounds of gradient steps for L, M and S, each followed by mining."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor, nn

from eartrack.core.results import Floats
from eartrack.detection.ensemble import Ensemble
from eartrack.detection.model import EarModel
from eartrack.detection.network import EarNetwork
from eartrack.training.corpus import Corpus
from eartrack.training.loss import batch_loss
from eartrack.training.mining import FalseAlarms, mine
from eartrack.training.optimiser import Optimiser
from eartrack.training.sampling import Sampler, Tolerance
from eartrack.training.trainer import Plan, Trainer

Result = TypeVar("Result")

BATCH_SIZE = 128
_MINED_PHOTOS = 4000
# L's windows fall on a fixed grid; M and S get boxes that were already corrected.
_TOLERANCES = (Tolerance(0.32, 1.36), Tolerance(0.18, 1.3), Tolerance(0.11, 1.2))


class DetectorTrainer(Trainer):
    """Trains the three networks side by side, one thread each."""

    model: EarModel

    def __init__(self, plan: Plan, model: EarModel, corpus: Corpus) -> None:
        super().__init__(plan, model, [_optimiser(network) for network in model.networks], corpus)
        self._false_alarms = [FalseAlarms() for _ in model.networks]
        self._stopping = threading.Event()

    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        """Mine, then train; return the mean loss of L, M and S."""
        if self.rounds_done or self.plan.start:
            self._mine()
        losses = self._in_threads(lambda index: self._train(index, on_step), range(3), threads=3)
        self.rounds_done += 1
        return losses

    def _extras(self) -> dict[str, Tensor]:
        return {
            f"false_alarms.{i}": torch.from_numpy(a.rows) for i, a in enumerate(self._false_alarms)
        }

    def _restore(self, extras: dict[str, Tensor]) -> None:
        self._false_alarms = [FalseAlarms(rows.numpy().copy()) for rows in extras.values()]

    def _train(self, index: int, on_step: Callable[[], object]) -> float:
        network = self.model.networks[index].train()
        sampler = Sampler(
            self._corpus,
            network.config,
            _TOLERANCES[index],
            self._false_alarms[index],
            self._random(f"network {index}"),
        )
        total = 0.0
        for step in range(self.plan.steps):
            if self._stopping.is_set():
                break
            loss = batch_loss(network, sampler.batch(BATCH_SIZE), self._bfloat16)
            total += self._descend(index, step, loss)
            on_step()
        return total / self.plan.steps

    def _mine(self) -> None:
        ensemble = Ensemble(self.model.weights(), self._device)
        count = len(self._corpus.pictures)
        # A short round could not use more false alarms than this many photos give.
        wanted = min(count, 2 * self.plan.steps, _MINED_PHOTOS)
        photos = self._random("mining").sample(range(count), wanted)

        def mine_photo(photo: int) -> Floats:
            return mine(ensemble, self._corpus, photo, self._random(f"photo {photo}"))

        found = self._in_threads(mine_photo, photos, threads=min(os.cpu_count() or 1, 4))
        self._false_alarms = [
            alarms.extended([rows[index] for rows in found])
            for index, alarms in enumerate(self._false_alarms)
        ]

    def _in_threads(
        self, work: Callable[[int], Result], items: Iterable[int], threads: int
    ) -> list[Result]:
        share = max((os.cpu_count() or 1) // threads, 1)
        before = torch.get_num_threads()
        self._stopping.clear()
        with ThreadPoolExecutor(threads, initializer=lambda: torch.set_num_threads(share)) as pool:
            try:
                return list(pool.map(work, items))
            finally:
                self._stopping.set()
                torch.set_num_threads(before)


def _optimiser(network: EarNetwork) -> Optimiser:
    if network.config.activation == "tanh":
        return Optimiser(network)
    kernels = [layer.weight for layer in network.body if isinstance(layer, nn.Conv2d)]
    return Optimiser(network, kernels[1:])
