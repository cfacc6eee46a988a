"""A SegNet as an ONNX graph."""

from itertools import pairwise

import numpy as np
from onnx import TensorProto

from eartrack.networks.layers import MID_GREY, SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.batch_norm import folded_layer
from eartrack.networks.onnx_backend.graph import INPUT, Graph

_SAME_SIZE = (1, 1, 1, 1)
"""The padding that keeps the size under a 3×3 kernel."""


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
    pooled = []
    for stage, channels in enumerate(config.encoder_channels):
        detail = convolved(features, f"encoders.{stage}", channels)
        features, indices = graph.apply_for(
            2, "MaxPool", detail, kernel_shape=(2, 2), strides=(2, 2), ceil_mode=1
        )
        pooled.append((detail, indices))
    for stage, channels in enumerate(config.decoder_channels):
        detail, indices = pooled.pop()
        base = detail if config.skips else graph.apply("Mul", detail, np.float32(0))
        features = convolved(
            _unpooled(graph, features, indices, base), f"decoders.{stage}", channels
        )

    # The log-odds are the difference of the two classes, so one kernel gives them.
    kernels = np.diff(network.array("head.weight", 2, config.width, 3, 3), axis=0)
    bias = np.diff(network.array("head.bias", 2))
    odds = graph.apply("Conv", features, kernels, bias, pads=_SAME_SIZE)
    return graph.to_bytes(graph.apply("Squeeze", odds, np.array([1], np.int64)))


def _unpooled(graph: Graph, features: str, indices: str, base: str) -> str:
    """`base`, with each feature added at the place where pooling found its maximum."""
    flat = (
        graph.apply("Reshape", each, np.array([-1], np.int64)) for each in (base, indices, features)
    )
    summed = graph.apply("ScatterElements", *flat, reduction="add")
    return graph.apply("Reshape", summed, graph.apply("Shape", base))
