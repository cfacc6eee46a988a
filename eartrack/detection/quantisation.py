"""A network's convolutions in 8-bit integers, worked out from its weights alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import nn

from eartrack.detection.network import EarNetwork
from eartrack.results import Floats

_DEVIATIONS = 10
"""How far above its mean an activation may rise before it is clipped."""
_LARGEST_WEIGHT = 63
"""Seven bits, since with eight the sums overflow on processors that lack VNNI."""


class IntegerLayer(NamedTuple):
    """Its output bytes are `(weights * input + biases) * scales`, clipped, which is the ReLU."""

    weights: NDArray[np.int8]
    biases: NDArray[np.int32]
    scales: NDArray[np.float32]
    stride: int


def is_quantisable(network: EarNetwork) -> bool:
    plain = all(isinstance(layer, nn.Conv2d | nn.BatchNorm2d | nn.ReLU) for layer in network.body)
    return plain and not network.config.grey_contrast


def quantise(network: EarNetwork) -> tuple[list[IntegerLayer], Floats]:
    """The body's layers, and what a step of one is worth in each channel of the last."""
    layers, steps = [], np.ones(3)
    norms = [layer for layer in network.body if isinstance(layer, nn.BatchNorm2d)]
    convolutions = [layer for layer in network.folded().body if isinstance(layer, nn.Conv2d)]
    for convolution, norm in zip(convolutions, norms, strict=True):
        assert convolution.bias is not None
        weights = convolution.weight.cpu().numpy() * steps[:, None, None]
        biases = convolution.bias.cpu().numpy()
        # Batch normalisation states each channel's mean and deviation, so no pictures are needed.
        highest = (norm.bias.relu() + _DEVIATIONS * norm.weight.abs()).numpy(force=True)
        steps = highest.astype(np.float64).clip(min=1e-6) / 255
        # The second term keeps the bias of a channel that has all but died within 32 bits.
        units = np.abs(weights).max(axis=(1, 2, 3)) / _LARGEST_WEIGHT + (abs(biases) + steps) / 1e9
        layers.append(
            IntegerLayer(
                _rounded(weights / units[:, None, None, None]),
                (biases / units).round().astype(np.int32),
                (units / steps).astype(np.float32),
                convolution.stride[0],
            )
        )
    return layers, steps


def _rounded(kernels: Floats) -> NDArray[np.int8]:
    """Keeping each small kernel's sum, since neighbouring pixels are alike and errors would add."""
    flat = kernels.reshape(*kernels.shape[:2], -1)
    lower = np.floor(flat)
    owed = (flat.sum(axis=2) - lower.sum(axis=2)).round()
    ranks = np.argsort(np.argsort(lower - flat, axis=2, kind="stable"), axis=2)
    rounded: NDArray[np.int8] = (lower + (ranks < owed[..., None])).astype(np.int8)
    return rounded.reshape(kernels.shape)
