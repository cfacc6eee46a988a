"""What training for ears and for heads shares: rounds of mining, each followed by learning."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from eartrack.core.results import Floats
from eartrack.networks.torch_backend.window_network import WindowNetwork
from eartrack.training.corpus import Corpus
from eartrack.training.mining import FalseAlarms
from eartrack.training.optimiser import optimiser_for
from eartrack.training.trainer import Plan, Trainer


class CascadeTrainer(Trainer):
    """Keeps each network's false alarms, which make up most of its background."""

    def __init__(
        self, plan: Plan, model: nn.Module, networks: Sequence[WindowNetwork], corpus: Corpus
    ) -> None:
        super().__init__(plan, model, [optimiser_for(network) for network in networks], corpus)
        self._false_alarms = [FalseAlarms() for _ in networks]

    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        # Networks that have learnt nothing yet would raise an alarm everywhere.
        if self.rounds_done or self.plan.start:
            found = self._mine()
            self._false_alarms = [
                alarms.extended([rows[index] for rows in found])
                for index, alarms in enumerate(self._false_alarms)
            ]
        losses = self._learn(on_step)
        self.rounds_done += 1
        return losses

    @abstractmethod
    def _mine(self) -> list[list[Floats]]:
        """For each of some photos: each network's rows for `FalseAlarms`."""

    @abstractmethod
    def _learn(self, on_step: Callable[[], object]) -> list[float]:
        """Take a round's steps, and return each network's mean loss."""

    def _photos_to_mine(self, most: int) -> list[int]:
        count = len(self._corpus.pictures)
        return self._random("mining").sample(range(count), min(count, most))

    def _extras(self) -> dict[str, Tensor]:
        return {
            f"false_alarms.{i}": torch.from_numpy(a.rows) for i, a in enumerate(self._false_alarms)
        }

    def _restore(self, extras: dict[str, Tensor]) -> None:
        self._false_alarms = [FalseAlarms(rows.numpy().copy()) for rows in extras.values()]
