"""Training L, M and S."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import torch

from eartrack.core.results import Floats
from eartrack.core.threads import usable_cores
from eartrack.detection.config import ModelConfig
from eartrack.detection.ensemble import Ensemble
from eartrack.training.cascade_trainer import CascadeTrainer
from eartrack.training.corpus import Corpus
from eartrack.training.ear_sampling import EarSampler
from eartrack.training.loss import ear_loss
from eartrack.training.mining import mine_ears
from eartrack.training.models import Cascade
from eartrack.training.sampling import Tolerance
from eartrack.training.trainer import Plan

BATCH_SIZE = 128
_MINED_PER_STEP, _MOST_MINED = 2, 4000
"""Photos. A round could not use more false alarms than this many give."""
# L's windows fall on a fixed grid; M and S get boxes that were already corrected.
_TOLERANCES = (Tolerance(0.32, 1.36), Tolerance(0.18, 1.3), Tolerance(0.11, 1.2))


class EarTrainer(CascadeTrainer):
    """Trains the three networks side by side, one thread each."""

    model: Cascade[ModelConfig]

    def __init__(self, plan: Plan, model: Cascade[ModelConfig], corpus: Corpus) -> None:
        super().__init__(plan, model, model.networks, corpus)
        self._stopping = threading.Event()

    def _mine(self) -> list[list[Floats]]:
        ensemble = Ensemble(self.model.weights(), self._device)
        photos = self._photos_to_mine(min(_MINED_PER_STEP * self.plan.steps, _MOST_MINED))

        def mine(photo: int) -> list[Floats]:
            return mine_ears(ensemble, self._corpus, photo, self._random(f"photo {photo}"))

        return self._in_threads(mine, photos, threads=min(usable_cores(), 4))

    def _learn(self, on_step: Callable[[], object]) -> list[float]:
        return self._in_threads(lambda index: self._train(index, on_step), range(3), threads=3)

    def _train(self, index: int, on_step: Callable[[], object]) -> float:
        network = self.model.networks[index].train()
        sampler = EarSampler(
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
            batch = [torch.from_numpy(array) for array in sampler.batch(BATCH_SIZE)]
            total += self._descend(index, step, ear_loss(network, batch, self._bfloat16)).item()
            on_step()
        return total / self.plan.steps

    def _in_threads[Result](
        self, work: Callable[[int], Result], items: Iterable[int], threads: int
    ) -> list[Result]:
        share = max(usable_cores() // threads, 1)
        before = torch.get_num_threads()
        self._stopping.clear()
        with ThreadPoolExecutor(threads, initializer=lambda: torch.set_num_threads(share)) as pool:
            try:
                return list(pool.map(work, items))
            finally:
                self._stopping.set()
                torch.set_num_threads(before)
