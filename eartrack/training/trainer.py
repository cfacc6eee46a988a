"""What all training shares: the schedule of learning rates, and checkpoints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import msgspec
import safetensors.numpy
from safetensors.torch import load_file
from torch import Tensor, nn

from eartrack.core.errors import ModelError
from eartrack.networks.torch_backend.modules import as_arrays, prefers_bfloat16
from eartrack.training.corpus import Corpus
from eartrack.training.optimiser import Optimiser

_PEAK_RATE = 4e-3
_FINE_TUNING_RATE = 3e-4
"""Low enough that a few photos adjust a model, and don't undo it."""
_WARM_UP = 0.04
"""The share of a run over which the rate rises to its peak. A cosine then takes it to zero."""


class Plan(msgspec.Struct, frozen=True):
    """Everything but the photos that decides a run's result."""

    architecture: str
    rounds: int
    steps: int
    """Batches for each network in each round."""
    seed: int = 0
    start: str | None = None
    """The model that is being fine-tuned."""


class Trainer(ABC):
    def __init__(
        self, plan: Plan, model: nn.Module, optimisers: Sequence[Optimiser], corpus: Corpus
    ) -> None:
        self.plan = plan
        self.model = model
        self.rounds_done = 0
        self.batches_per_round = plan.steps * len(optimisers)
        self._corpus = corpus
        self._device = next(model.parameters()).device.type
        self._optimisers = optimisers
        self._bfloat16 = prefers_bfloat16(self._device)

    @abstractmethod
    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        """Train for one round, and return each network's mean loss."""

    def checkpoint(self) -> bytes:
        tensors = {f"model.{name}": value for name, value in self.model.state_dict().items()}
        for index, optimiser in enumerate(self._optimisers):
            tensors |= optimiser.moments(f"optimiser.{index}")
        progress = {"run": self._identity(), "rounds_done": str(self.rounds_done)}
        return safetensors.numpy.save(as_arrays(tensors | self._extras()), progress)

    def resume(self, path: Path) -> None:
        """Go on from a checkpoint, to the same result as a run that was never stopped."""
        try:
            with safetensors.safe_open(path, "pt") as stored:
                if (stored.metadata() or {})["run"] != self._identity():
                    raise ModelError(f"{path}: made with other photos or options; give the same")
                self.rounds_done = int(stored.metadata()["rounds_done"])
            tensors = load_file(path)
            self.model.load_state_dict({n: tensors[f"model.{n}"] for n in self.model.state_dict()})
            self._restore({name: tensors[name] for name in self._extras()})
            for index, optimiser in enumerate(self._optimisers):
                optimiser.restore(f"optimiser.{index}", tensors)
        except (safetensors.SafetensorError, KeyError) as error:
            raise ModelError(f"{path}: damaged, or not an eartrack checkpoint") from error

    def _extras(self) -> dict[str, Tensor]:
        """What else a checkpoint must hold."""
        return {}

    def _restore(self, extras: dict[str, Tensor]) -> None:  # noqa: B027
        """Take those back."""

    def _descend(self, network: int, step: int, loss: Tensor) -> Tensor:
        """Take a step. The loss comes back unread, since reading it would wait for a GPU."""
        progress = (self.rounds_done + (step + 0.5) / self.plan.steps) / self.plan.rounds
        one_cycle = min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        peak = _FINE_TUNING_RATE if self.plan.start else _PEAK_RATE
        self._optimisers[network].descend(loss, one_cycle * peak)
        return loss.detach()

    def _random(self, purpose: str) -> Random:
        return Random(f"{self.plan.seed} {self.rounds_done} {purpose}")

    def _identity(self) -> str:
        run = (self.plan, len(self._corpus.pictures), len(self._corpus.positives))
        return msgspec.json.encode(run).decode()
