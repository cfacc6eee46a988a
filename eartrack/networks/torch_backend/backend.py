"""The back end for a GPU, and for networks that ONNX Runtime's integers can't express."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eartrack.core.results import Image
from eartrack.networks.devices import naming_failure
from eartrack.networks.layers import NetworkConfig, SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.torch_backend.modules import built, fold_batch_norm
from eartrack.networks.torch_backend.segnet import SegNet
from eartrack.networks.torch_backend.window_network import WindowNetwork

_MPS_LOCK = threading.Lock()
"""Calls to Apple's GPUs from several threads at once can abort the process."""


@dataclass(frozen=True)
class TorchBackend:
    device: str

    def window_network(
        self, weights: Weights[NetworkConfig]
    ) -> Callable[[Image], NDArray[np.float32]]:
        return self._on_device(built(WindowNetwork, weights))

    def segnet(self, weights: Weights[SegNetConfig]) -> Callable[[Image], NDArray[np.float32]]:
        return self._on_device(built(SegNet, weights))

    def _on_device(self, module: nn.Module) -> Callable[[Image], NDArray[np.float32]]:
        turn = _MPS_LOCK if self.device == "mps" else nullcontext()
        with turn, naming_failure(self.device):
            network = fold_batch_norm(module).to(self.device)

        def forward(pictures: Image) -> NDArray[np.float32]:
            with turn, naming_failure(self.device), torch.inference_mode():
                outputs: Tensor = network(torch.from_numpy(pictures).to(self.device))
                return outputs.cpu().numpy()

        return forward
