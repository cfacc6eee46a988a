"""A network's convolutions in 8-bit integers, worked out from its weights alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats
from eartrack.networks.layers import NORM_EPSILON, NetworkConfig
from eartrack.networks.model_files import Weights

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


def is_quantisable(config: NetworkConfig) -> bool:
    plain = config.activation == "relu" and all(layer.pool == 1 for layer in config.layers)
    return plain and not config.grey_contrast


def quantise(network: Weights[NetworkConfig]) -> tuple[list[IntegerLayer], Floats]:
    """The body's layers, and what a step of one is worth in each channel of the last."""
    layers, steps = [], np.ones(3)
    for depth, layer in enumerate(network.config.layers):
        # `EarNetwork.body` has a convolution, a batch normalisation and a ReLU for each layer.
        shape = layer.channels, len(steps), layer.kernel, layer.kernel
        kernels = network.array(f"body.{3 * depth}.weight", *shape)
        gain, shift, mean, variance = (
            network.array(f"body.{3 * depth + 1}.{name}", layer.channels)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        inverse = 1 / np.sqrt(variance + NORM_EPSILON)
        weights = kernels * (gain * inverse)[:, None, None, None] * steps[:, None, None]
        biases = shift - mean * inverse * gain
        # Batch normalisation states each channel's mean and deviation, so no pictures are needed.
        highest = shift.clip(min=0) + _DEVIATIONS * abs(gain)
        steps = highest.astype(np.float64).clip(min=1e-6) / 255
        # The second term keeps the bias of a channel that has all but died within 32 bits.
        units = np.abs(weights).max(axis=(1, 2, 3)) / _LARGEST_WEIGHT + (abs(biases) + steps) / 1e9
        layers.append(
            IntegerLayer(
                _rounded(weights / units[:, None, None, None]),
                (biases / units).round().astype(np.int32),
                (units / steps).astype(np.float32),
                layer.stride,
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
