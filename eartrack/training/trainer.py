"""The training loop: rounds of gradient steps for L, M and S, each followed by mining."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import TypeVar

import msgspec
import safetensors
import torch

from eartrack.detection.config import ModelConfig
from eartrack.detection.ensemble import Ensemble
from eartrack.detection.model import EarModel, serialise
from eartrack.errors import ModelError
from eartrack.results import Floats
from eartrack.training.corpus import Corpus
from eartrack.training.loss import batch_loss
from eartrack.training.mining import FalseAlarms, mine
from eartrack.training.sampling import Sampler, Tolerance

Result = TypeVar("Result")

BATCH_SIZE = 128
_PEAK_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_MINED_PHOTOS = 4000
# L's windows fall on a fixed grid; M and S get boxes that were already corrected.
_TOLERANCES = (Tolerance(0.32, 1.36), Tolerance(0.18, 1.3), Tolerance(0.11, 1.2))


class Plan(msgspec.Struct, frozen=True):
    """Everything but the photos that decides a run's result."""

    config: ModelConfig
    rounds: int
    steps: int
    """Batches for each network in each round."""
    seed: int


class Trainer:
    """Trains the three networks side by side, one thread each."""

    def __init__(self, plan: Plan, corpus: Corpus, device: torch.device) -> None:
        self.plan = plan
        self.rounds_done = 0
        self._corpus = corpus
        self._device = device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(plan.seed)
            self.model = EarModel(plan.config).to(device)
        self._optimisers = [
            torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
            for network in self.model.networks
        ]
        self._false_alarms = [FalseAlarms() for _ in self.model.networks]
        self._stopping = threading.Event()
        # Where the processor lacks bfloat16, emulating it is many times slower than float32.
        self._bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def run_round(self, on_step: Callable[[], object]) -> list[float]:
        """Mine, then train; return the mean loss of L, M and S."""
        if self.rounds_done:
            self._mine()
        losses = self._in_threads(lambda index: self._train(index, on_step), range(3), threads=3)
        self.rounds_done += 1
        return losses

    def checkpoint(self) -> bytes:
        tensors = {f"model.{name}": value for name, value in self.model.state_dict().items()}
        for index, optimiser in enumerate(self._optimisers):
            tensors[f"false_alarms.{index}"] = torch.from_numpy(self._false_alarms[index].rows)
            for parameter, moments in optimiser.state_dict()["state"].items():
                for name, value in moments.items():
                    tensors[f"optimiser.{index}.{parameter}.{name}"] = value
        return serialise(tensors, {"run": self._identity(), "rounds_done": str(self.rounds_done)})

    def resume(self, path: Path) -> None:
        """Go on from a checkpoint, to the same result as a run that was never stopped."""
        try:
            with safetensors.safe_open(path, "pt") as stored:
                if (stored.metadata() or {})["run"] != self._identity():
                    raise ModelError(f"{path}: made with other photos or options; give the same")
                self.rounds_done = int(stored.metadata()["rounds_done"])
                weights = {n: stored.get_tensor(f"model.{n}") for n in self.model.state_dict()}
                self.model.load_state_dict(weights)
                for index, optimiser in enumerate(self._optimisers):
                    rows = stored.get_tensor(f"false_alarms.{index}")
                    self._false_alarms[index] = FalseAlarms(rows.numpy().copy())
                    state = optimiser.state_dict()
                    for number, parameter in enumerate(optimiser.param_groups[0]["params"]):
                        prefix = f"optimiser.{index}.{number}"
                        state["state"][number] = {"step": stored.get_tensor(f"{prefix}.step")} | {
                            # The fused optimiser needs moments laid out like their parameter.
                            name: torch.empty_like(parameter).copy_(
                                stored.get_tensor(f"{prefix}.{name}")
                            )
                            for name in ("exp_avg", "exp_avg_sq")
                        }
                    optimiser.load_state_dict(state)
        except (safetensors.SafetensorError, KeyError) as error:
            raise ModelError(f"{path}: damaged, or not an eartrack checkpoint") from error

    def _identity(self) -> str:
        run = (self.plan, len(self._corpus.pictures), len(self._corpus.ears))
        return msgspec.json.encode(run).decode()

    def _random(self, purpose: str) -> Random:
        return Random(f"{self.plan.seed} {self.rounds_done} {purpose}")

    def _train(self, index: int, on_step: Callable[[], object]) -> float:
        network, optimiser = self.model.networks[index].train(), self._optimisers[index]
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
            progress = (self.rounds_done + (step + 0.5) / self.plan.steps) / self.plan.rounds
            optimiser.param_groups[0]["lr"] = _one_cycle(progress)
            optimiser.zero_grad()
            loss = batch_loss(network, sampler.batch(BATCH_SIZE), self._bfloat16)
            torch.autograd.backward(loss)
            optimiser.step()
            total += loss.item()
            on_step()
        return total / self.plan.steps

    def _mine(self) -> None:
        ensemble = Ensemble(self.model, self._device)
        count = len(self._corpus.pictures)
        photos = self._random("mining").sample(range(count), min(count, _MINED_PHOTOS))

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


def _one_cycle(progress: float) -> float:
    return _PEAK_RATE * min(progress / 0.04, 1) * (1 + math.cos(math.pi * progress)) / 2
