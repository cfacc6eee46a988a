"""Calling a function on pictures again and again, at the least cost to the host."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from eartrack.core.results import Image

_CALLS_BEFORE_RECORDING = 2
"""Recording costs a few calls, so it pays only for a shape that keeps coming, as a video's does."""


class RepeatedCall[Result]:
    """Uploads pictures from pinned memory, and replays the function as one CUDA graph.

    That saves launching each of its kernels from Python. The function must keep to fixed shapes and
    never read a value, and each call overwrites the last one's result. On any other device, the
    function is simply called.
    """

    def __init__(
        self, function: Callable[[Tensor], Result], shape: tuple[int, ...], device: str
    ) -> None:
        self._is_cuda = device == "cuda"
        self._staged = torch.empty(shape, dtype=torch.uint8, pin_memory=self._is_cuda)
        self._pictures = torch.empty(shape, dtype=torch.uint8, device=device)
        # Kept, because a graph holds only the addresses of the function's own tensors.
        self._eager = partial(function, self._pictures)
        self._call: Callable[[], Result] = self._eager
        self._calls = 0

    def __call__(self, images: Sequence[Image]) -> Result:
        if self._is_cuda and self._calls == _CALLS_BEFORE_RECORDING:
            self._call = _recorded(self._eager)
        self._calls += 1
        for image, staged, picture in zip(images, self._staged, self._pictures, strict=True):
            # torch shares a large copy among the cores, where NumPy would use one.
            staged.copy_(torch.from_numpy(np.require(image, requirements=("C", "W"))))
            picture.copy_(staged, non_blocking=True)
        return self._call()


def _recorded[Result](function: Callable[[], Result]) -> Callable[[], Result]:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    # Libraries allocate on a stream's first use, which they must not do while it is recorded.
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        result = function()

    def replay() -> Result:
        graph.replay()
        return result

    return replay
