"""Reading a convolution and the batch normalisation after it as one convolution."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartrack.networks.layers import NORM_EPSILON
from eartrack.networks.model_files import Weights


class FoldedLayer(NamedTuple):
    kernels: NDArray[np.float32]
    biases: NDArray[np.float32]
    means: NDArray[np.float32]
    """Of each output channel before its ReLU, on the pictures that it was trained on."""
    deviations: NDArray[np.float32]


def folded_layer(
    weights: Weights[Any], block: str, depth: int, shape: tuple[int, int, int, int]
) -> FoldedLayer:
    """In torch, a block has a convolution, a batch normalisation and a ReLU for each layer."""
    kernels = weights.array(f"{block}.{3 * depth}.weight", *shape)
    gain, shift, mean, variance = (
        weights.array(f"{block}.{3 * depth + 1}.{name}", len(kernels))
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    inverse = 1 / np.sqrt(variance + NORM_EPSILON)
    scaled = kernels * (gain * inverse)[:, None, None, None]
    return FoldedLayer(scaled, shift - mean * inverse * gain, shift, abs(gain))
