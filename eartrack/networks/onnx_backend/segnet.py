"""A SegNet as an ONNX graph."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from eartrack.networks.layers import MID_GREY, SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.batch_norm import folded_layer
from eartrack.networks.onnx_backend.graph import INPUT, Graph

_SAME_SIZE = (1, 1, 1, 1)
"""The padding that keeps the size under a 3×3 kernel."""
_TIE_BREAK = 1e-5
"""Lets the first of equal pixels win, as in torch. It is just large enough to survive rounding."""


def segnet_graph(network: Weights[SegNetConfig]) -> bytes:
    """From BGR bytes of the network's input size to each pixel's log-odds of being ear."""
    config = network.config
    graph = Graph(*config.input_size[::-1], 3)

    def convolved(features: str, block: str, channels: list[int]) -> str:
        for depth, (before, after) in enumerate(pairwise(channels)):
            layer = folded_layer(network, block, depth, (after, before, 3, 3))
            summed = graph.apply("Conv", features, layer.kernels, layer.biases, pads=_SAME_SIZE)
            features = graph.apply("Relu", summed)
        return features

    features = graph.apply("Transpose", INPUT, perm=(0, 3, 1, 2))
    features = graph.apply("Cast", features, to=TensorProto.FLOAT)
    features = graph.apply("Sub", features, np.float32(MID_GREY))
    pooled, size = [], np.array(config.input_size[::-1], np.int64)
    for stage, channels in enumerate(config.encoder_channels):
        detail = convolved(features, f"encoders.{stage}", channels)
        features, is_maximum = _pooled(graph, detail, size)
        pooled.append((detail, is_maximum, size))
        size = (size + 1) // 2
    for stage, channels in enumerate(config.decoder_channels):
        detail, is_maximum, size = pooled.pop()
        features = graph.apply("Mul", _doubled(graph, features, size), is_maximum)
        if config.skips:
            features = graph.apply("Add", features, detail)
        features = convolved(features, f"decoders.{stage}", channels)

    # The log-odds are the difference of the two classes, so one kernel gives them.
    kernels = np.diff(network.array("head.weight", 2, config.width, 3, 3), axis=0)
    bias = np.diff(network.array("head.bias", 2))
    odds = graph.apply("Conv", features, kernels, bias, pads=_SAME_SIZE)
    return graph.to_bytes(graph.apply("Squeeze", odds, np.array([1], np.int64)))


def _pooled(graph: Graph, features: str, size: NDArray[np.int64]) -> tuple[str, str]:
    """The maximum of each 2×2 pixels, and a map that is 1 where it lay and 0 elsewhere.

    The map stands in for pooling's indices, since asking for those takes a much slower kernel.
    """
    rows, columns = np.indices(size.tolist()) % 2
    head_starts = ((3 - 2 * rows - columns) * _TIE_BREAK).astype(np.float32)
    ranked = graph.apply("Add", features, head_starts)
    maxima = graph.apply("MaxPool", ranked, kernel_shape=(2, 2), strides=(2, 2), ceil_mode=1)
    is_maximum = graph.apply("Equal", ranked, _doubled(graph, maxima, size))
    return maxima, graph.apply("Cast", is_maximum, to=TensorProto.FLOAT)


def _doubled(graph: Graph, features: str, size: NDArray[np.int64]) -> str:
    """Each pixel as 2×2, cut to this height and width if they are odd."""
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    doubled = graph.apply("Resize", features, "", np.array([1, 1, 2, 2], np.float32), **nearest)
    if not (size % 2).any():
        return doubled
    return graph.apply("Slice", doubled, 0 * size, size, np.array([2, 3], np.int64))
