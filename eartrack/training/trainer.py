"""What all training shares: the optimiser, its schedule, and checkpoints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import msgspec
import safetensors
import torch
from torch import Tensor, nn

from eartrack.errors import ModelError
from eartrack.training.corpus import Corpus
from eartrack.weights import serialise

_PEAK_RATE = 4e-3
_FINE_TUNING_RATE = 3e-4
_WEIGHT_DECAY = 0.05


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
        self, plan: Plan, model: nn.Module, networks: Sequence[nn.Module], corpus: Corpus
    ) -> None:
        self.plan = plan
        self.model = model
        self.rounds_done = 0
        self.batches_per_round = plan.steps * len(networks)
        self._corpus = corpus
        self._device = next(model.parameters()).device
        self._optimisers = [
            torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
            for network in networks
        ]
        # Where the processor lacks bfloat16, emulating it is many times slower than float32.
        self._bfloat16 = self._device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    @abstractmethod
    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        """Train for one round, and return each network's mean loss."""

    def checkpoint(self) -> bytes:
        tensors = {f"model.{name}": value for name, value in self.model.state_dict().items()}
        for index, optimiser in enumerate(self._optimisers):
            for parameter, moments in optimiser.state_dict()["state"].items():
                for name, value in moments.items():
                    tensors[f"optimiser.{index}.{parameter}.{name}"] = value
        progress = {"run": self._identity(), "rounds_done": str(self.rounds_done)}
        return serialise(tensors | self._extras(), progress)

    def resume(self, path: Path) -> None:
        """Go on from a checkpoint, to the same result as a run that was never stopped."""
        try:
            with safetensors.safe_open(path, "pt") as stored:
                if (stored.metadata() or {})["run"] != self._identity():
                    raise ModelError(f"{path}: made with other photos or options; give the same")
                self.rounds_done = int(stored.metadata()["rounds_done"])
                weights = {n: stored.get_tensor(f"model.{n}") for n in self.model.state_dict()}
                self.model.load_state_dict(weights)
                self._restore({name: stored.get_tensor(name) for name in self._extras()})
                for index, optimiser in enumerate(self._optimisers):
                    _restore_moments(optimiser, stored.get_tensor, f"optimiser.{index}")
        except (safetensors.SafetensorError, KeyError) as error:
            raise ModelError(f"{path}: damaged, or not an eartrack checkpoint") from error

    def _extras(self) -> dict[str, Tensor]:
        """What else a checkpoint must hold."""
        return {}

    def _restore(self, extras: dict[str, Tensor]) -> None:  # noqa: B027
        """Take those back."""

    def _descend(self, network: int, step: int, loss: Tensor) -> float:
        progress = (self.rounds_done + (step + 0.5) / self.plan.steps) / self.plan.rounds
        one_cycle = min(progress / 0.04, 1) * (1 + math.cos(math.pi * progress)) / 2
        optimiser = self._optimisers[network]
        optimiser.param_groups[0]["lr"] = one_cycle * (
            _FINE_TUNING_RATE if self.plan.start else _PEAK_RATE
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        return loss.item()

    def _random(self, purpose: str) -> Random:
        return Random(f"{self.plan.seed} {self.rounds_done} {purpose}")

    def _identity(self) -> str:
        run = (self.plan, len(self._corpus.pictures), len(self._corpus.ears))
        return msgspec.json.encode(run).decode()


def _restore_moments(
    optimiser: torch.optim.Optimizer, read: Callable[[str], Tensor], prefix: str
) -> None:
    state = optimiser.state_dict()
    for number, parameter in enumerate(optimiser.param_groups[0]["params"]):
        state["state"][number] = {"step": read(f"{prefix}.{number}.step")} | {
            # The fused optimiser needs moments laid out like their parameter.
            name: torch.empty_like(parameter).copy_(read(f"{prefix}.{number}.{name}"))
            for name in ("exp_avg", "exp_avg_sq")
        }
    optimiser.load_state_dict(state)
