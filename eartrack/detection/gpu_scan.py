"""Full scans that stay on a GPU: one upload, one replay of a CUDA graph, and one download."""

import copy
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from eartrack.core.results import Floats
from eartrack.detection.config import ModelConfig
from eartrack.detection.pyramid import plan_pyramid
from eartrack.detection.tensor_scan import TensorScan, Verdicts
from eartrack.detection.windows import Windows
from eartrack.imaging.views import Picture
from eartrack.networks.devices import naming_failure
from eartrack.networks.model_files import Weights
from eartrack.networks.torch_backend.cuda_graphs import RepeatedCall
from eartrack.networks.torch_backend.modules import built, fold_batch_norm
from eartrack.networks.torch_backend.window_network import WindowNetwork

_FIRST_CAPACITY = 128
"""Room for L's hits in one picture: enough for a few people. It grows when a picture needs more."""
_BATCH_PIXELS, _MOST_BATCHED = 17_000_000, 8
"""Eight 1080p frames share the cost of launching kernels, and still fit a small card's memory."""


class _Shape(NamedTuple):
    pictures: int
    height: int
    width: int
    min_ear: float
    capacity: int


class GpuScan:
    """A `FullScan` that keeps buffers for the latest shape of input. Tests run it on a CPU too."""

    def __init__(
        self, model: Weights[ModelConfig], device: str, precision: torch.dtype = torch.float16
    ) -> None:
        self._config, self._device = model.config, device
        parts = (model.part(name, config) for name, config in model.config.networks.items())
        self._originals = [fold_batch_norm(built(WindowNetwork, part)) for part in parts]
        with naming_failure(device):
            self._upload(precision)
        self._capacity = _FIRST_CAPACITY
        self._latest: tuple[_Shape, RepeatedCall[Verdicts]] | None = None
        self._lock = threading.Lock()

    def for_source(self) -> "GpuScan":
        """It shares the lock, since the device does one scan at a time anyway."""
        own = copy.copy(self)
        own._capacity, own._latest = _FIRST_CAPACITY, None
        return own

    def batch_size(self, width: int, height: int) -> int:
        return min(max(_BATCH_PIXELS // (width * height), 1), _MOST_BATCHED)

    def scan(
        self, pictures: Sequence[Picture], min_ear: float, settled: Floats, least: float
    ) -> list[Windows]:
        """With fixed shapes, leaving out settled or weak windows would save nothing."""
        images = [picture.whole() for picture in pictures]
        height, width, _ = images[0].shape
        with self._lock, naming_failure(self._device), torch.inference_mode():
            while True:
                shape = _Shape(len(images), height, width, min_ear, self._capacity)
                windows, hits = self._call_for(shape)(images)
                rows = windows.cpu().numpy().astype(np.float64)
                if not np.isfinite(rows).all():
                    self._leave_half_precision()
                elif (needed := int(hits)) > self._capacity:
                    # Shapes are fixed, so a crowd needs larger ones, or its ears would be dropped.
                    self._capacity = 2 ** needed.bit_length()
                else:
                    return [Windows(each[:, :4], each[:, 4:]).positive() for each in rows]

    def _leave_half_precision(self) -> None:
        """Some cards give NaN in it, as a model with large activations does on any."""
        if self._precision == torch.float32:
            raise RuntimeError("its results are not numbers")
        self._upload(torch.float32)
        self._latest = None

    def _upload(self, precision: torch.dtype) -> None:
        self._precision = precision
        self._networks = [copy.deepcopy(n).to(self._device, precision) for n in self._originals]

    def _call_for(self, shape: _Shape) -> RepeatedCall[Verdicts]:
        if self._latest is None or self._latest[0] != shape:
            self._latest = None  # Frees its memory before the next takes any.
            step, large = self._config.pyramid_step, self._config.large
            pyramid = plan_pyramid(shape.width, shape.height, shape.min_ear, step, large)
            size = shape.height, shape.width
            scan = TensorScan(self._networks, pyramid, size, shape.capacity, self._config.support)
            self._latest = shape, RepeatedCall(scan, (shape.pictures, *size, 3), self._device)
        return self._latest[1]
