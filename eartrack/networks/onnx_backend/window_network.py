"""A window network as an ONNX graph in 8-bit integers, which cost a CPU far less than floats."""

import numpy as np
from onnx import TensorProto

from eartrack.networks.layers import MID_GREY, NetworkConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.graph import INPUT, Graph
from eartrack.networks.onnx_backend.quantisation import quantise


def integer_graph(network: Weights[NetworkConfig]) -> bytes:
    """From BGRA bytes to shared maps. The fourth channel is only padding."""
    graph, features = Graph(None, None, 4), INPUT
    layers, steps = quantise(network)
    one, zero = np.float32(1), np.uint8(0)
    for weights, biases, scales, stride in layers:
        is_first = features == INPUT
        # The input, the kernels and the output each come with a scale and a zero point.
        features = graph.apply(
            "QLinearConv",
            *(features, one, np.uint8(MID_GREY) if is_first else zero),
            *(np.insert(weights, 3, 0, axis=1) if is_first else weights, scales, np.int8(0)),
            *(one, zero, biases),
            domain="com.microsoft",
            channels_last=1,
            strides=(stride, stride),
        )
    count = network.config.output_count
    head = network.array("head.weight", count, len(steps), 1, 1)[..., 0, 0]
    features = graph.apply("Cast", features, to=TensorProto.FLOAT)
    outputs = graph.apply("MatMul", features, (head * steps).T.astype(np.float32))
    return graph.to_bytes(graph.apply("Add", outputs, network.array("head.bias", count)))
