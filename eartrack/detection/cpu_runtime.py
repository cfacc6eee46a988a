"""Running a torch network on ONNX Runtime, whose calls cost a CPU far less."""

import os
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from eartrack.detection.network import MID_GREY, EarNetwork
from eartrack.results import Image

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when it is imported.
import onnxruntime

_OPSET, _IR_VERSION = 17, 8


def is_exportable(network: EarNetwork) -> bool:
    plain = all(isinstance(layer, nn.Conv2d | nn.ReLU) for layer in network.body)
    return plain and not network.config.grey_contrast


def exported(network: EarNetwork, threads: int = 1) -> Callable[[Image], NDArray[np.float32]]:
    """The equal of `network.shared_maps`, for a folded network of convolutions and ReLUs."""
    nodes = [
        helper.make_node("Transpose", ["pictures"], ["planes"], perm=(0, 3, 1, 2)),
        helper.make_node("Cast", ["planes"], ["0"], to=TensorProto.FLOAT),
    ]
    constants = []
    for depth, layer in enumerate([*network.body, network.head]):
        before, after = str(depth), [str(depth + 1)]
        if isinstance(layer, nn.ReLU):
            nodes.append(helper.make_node("Relu", [before], after))
            continue
        assert isinstance(layer, nn.Conv2d) and layer.bias is not None
        weight, bias = layer.weight.contiguous().numpy(), layer.bias.numpy()
        if not depth:
            bias = bias - MID_GREY * weight.sum(axis=(1, 2, 3))
        constants += [
            numpy_helper.from_array(weight, f"w{depth}"),
            numpy_helper.from_array(bias, f"b{depth}"),
        ]
        nodes.append(
            helper.make_node(
                "Conv", [before, f"w{depth}", f"b{depth}"], after, strides=layer.stride
            )
        )
    nodes.append(helper.make_node("Transpose", after, ["maps"], perm=(0, 2, 3, 1)))
    pictures = helper.make_tensor_value_info(
        "pictures", TensorProto.UINT8, ("n", "height", "width", 3)
    )
    maps = helper.make_tensor_value_info("maps", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "ears", [pictures], [maps], constants)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
    )

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda pictures: session.run(None, {"pictures": pictures})[0]
