"""The one interface behind which every network runs, and the choice among its back ends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Image
from eartrack.networks.layers import NetworkConfig, SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.backend import OnnxBackend

Forward = Callable[[Image], NDArray[np.float32]]
"""A loaded network: from BGR bytes (picture, height, width, 3) to its raw outputs."""
_LEAST_GPU_PIXELS = 30_000
"""About eight windows."""


class Backend(Protocol):
    """Loads networks. They take and give NumPy arrays, and threads may share them."""

    def window_network(self, weights: Weights[NetworkConfig]) -> Forward:
        """Gives a shared map of each picture: (picture, window's row, its column, output)."""

    def segnet(self, weights: Weights[SegNetConfig]) -> Forward:
        """Gives each pixel's log-odds of being ear: (picture, row, column)."""


@dataclass(frozen=True)
class SplitBackend:
    """Large batches go to a GPU. The CPU finishes a small one before it could get there."""

    cpu: Backend
    gpu: Backend

    def window_network(self, weights: Weights[NetworkConfig]) -> Forward:
        on_cpu, on_gpu = self.cpu.window_network(weights), self.gpu.window_network(weights)

        def shared_maps(pictures: Image) -> NDArray[np.float32]:
            if pictures[..., 0].size < _LEAST_GPU_PIXELS:
                return on_cpu(pictures)
            # A GPU plans each new shape, which takes longer than a batch, so only a few are used.
            count = len(pictures)
            padded = np.resize(pictures, (1 << (count - 1).bit_length(), *pictures.shape[1:]))
            return on_gpu(padded)[:count]

        return shared_maps

    def segnet(self, weights: Weights[SegNetConfig]) -> Forward:
        return self.gpu.segnet(weights)


def backend_for(config: NetworkConfig | SegNetConfig, device: str, threads: int = 1) -> Backend:
    """The fastest back end that can run such a network on this device.

    `threads` bounds ONNX Runtime. torch has one pool for the whole process, which is left alone.
    """
    if device == "cpu" and OnnxBackend.can_run(config):
        return OnnxBackend(threads)
    # Only now, since importing torch takes longer than tracking a short clip.
    from eartrack.networks.torch_backend.backend import TorchBackend

    if OnnxBackend.can_run(config):
        return SplitBackend(OnnxBackend(threads), TorchBackend(device))
    return TorchBackend(device)
