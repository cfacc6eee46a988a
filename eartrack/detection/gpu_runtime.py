"""Running whole scans on a GPU: one upload from pinned memory, and one replay of a CUDA graph."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from eartrack.core.results import Image
from eartrack.detection.config import ModelConfig
from eartrack.detection.model import EarModel
from eartrack.detection.pyramid import plan_pyramid
from eartrack.detection.resident import ResidentScan, Verdicts
from eartrack.detection.windows import Windows
from eartrack.networks.devices import naming_failure
from eartrack.networks.model_files import Weights
from eartrack.networks.torch_models import built

_FIRST_CAPACITY = 128
_WARMING_SCANS = 2


class _Shape(NamedTuple):
    pictures: int
    height: int
    width: int
    min_ear: float
    capacity: int


class GpuScanner:
    """Keeps buffers for the latest shape of input. Runs on a CPU too, with no graph."""

    def __init__(
        self, model: Weights[ModelConfig], device: str, precision: torch.dtype = torch.float16
    ) -> None:
        self._config, self._device = model.config, device
        networks = built(EarModel, model).networks
        with naming_failure(device):
            self._networks = [network.folded().to(device, precision) for network in networks]
        self._capacity = _FIRST_CAPACITY
        self._runner: _Runner | None = None
        self._lock = threading.Lock()

    def scan(self, images: Sequence[Image], min_ear: float) -> list[Windows]:
        """The windows that all three networks find positive, in pictures of one size."""
        with self._lock, naming_failure(self._device), torch.inference_mode():
            while True:
                height, width, _ = images[0].shape
                shape = _Shape(len(images), height, width, min_ear, self._capacity)
                windows, hits = self._runner_for(shape).run(images)
                if (needed := int(hits)) <= self._capacity:
                    rows = windows.cpu().numpy().astype(np.float64)
                    return [Windows(each[:, :4], each[:, 4:]).positive() for each in rows]
                # Shapes are fixed, so a crowd needs larger ones, or its ears would be dropped.
                self._capacity = 2 ** needed.bit_length()

    def _runner_for(self, shape: _Shape) -> "_Runner":
        if self._runner is None or self._runner.shape != shape:
            self._runner = None  # Frees its memory before the next takes any.
            step, large = self._config.pyramid_step, self._config.large
            pyramid = plan_pyramid(shape.width, shape.height, shape.min_ear, step, large)
            size = shape.height, shape.width
            scan = ResidentScan(self._networks, pyramid, size, shape.capacity, self._config.support)
            self._runner = _Runner(shape, scan, self._device)
        return self._runner


class _Runner:
    def __init__(self, shape: _Shape, scan: ResidentScan, device: str) -> None:
        self.shape = shape
        self._is_cuda = device == "cuda"
        self._staged = torch.empty((*shape[:3], 3), dtype=torch.uint8, pin_memory=self._is_cuda)
        self._pictures = torch.empty(self._staged.shape, dtype=torch.uint8, device=device)
        # The scan's own tensors must outlive a graph, which holds only their addresses.
        self._eager = partial(scan, self._pictures)
        self._scan: Callable[[], Verdicts] = self._eager
        self._runs = 0

    def run(self, images: Sequence[Image]) -> Verdicts:
        # Recording pays only for a shape that keeps coming, as a video's does.
        if self._is_cuda and self._runs == _WARMING_SCANS:
            self._scan = _recorded(self._eager)
        self._runs += 1
        for image, staged, picture in zip(images, self._staged, self._pictures, strict=True):
            # torch shares a large copy among the cores, where NumPy would use one.
            staged.copy_(torch.from_numpy(np.require(image, requirements=("C", "W"))))
            picture.copy_(staged, non_blocking=True)
        return self._scan()


def _recorded(scan: Callable[[], Verdicts]) -> Callable[[], Verdicts]:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    # Libraries allocate on a stream's first use, which they must not do while it is recorded.
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        scan()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        verdicts = scan()

    def replay() -> Verdicts:
        graph.replay()
        return verdicts

    return replay
