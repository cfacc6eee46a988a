"""A network's convolutions in 8-bit integers, worked out from its weights alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats
from eartrack.networks.layers import NetworkConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.batch_norm import folded_layer

_DEVIATIONS = 10
"""How far above its mean an activation may rise before it is clipped. Ears are rare among
windows, so the features that answer to them lie far out."""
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
    """The body's layers, and what one step of a byte is worth in each channel of the last."""
    layers, steps = [], np.ones(3)
    for depth, layer in enumerate(network.config.layers):
        shape = layer.channels, len(steps), layer.kernel, layer.kernel
        kernels, biases, means, deviations = folded_layer(network, "body", depth, shape)
        weights = kernels * steps[:, None, None]
        # Batch normalisation states each channel's mean and deviation, so no pictures are needed.
        highest = means.clip(min=0) + _DEVIATIONS * deviations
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
    """Round each 2-D kernel so that its sum is kept, by rounding its largest fractions up.

    Neighbouring pixels are alike, so errors that all lean one way would add up.
    """
    flat = kernels.reshape(*kernels.shape[:2], -1)
    lower = np.floor(flat)
    owed = (flat.sum(axis=2) - lower.sum(axis=2)).round()
    ranks = np.argsort(np.argsort(lower - flat, axis=2, kind="stable"), axis=2)
    rounded: NDArray[np.int8] = (lower + (ranks < owed[..., None])).astype(np.int8)
    return rounded.reshape(kernels.shape)
