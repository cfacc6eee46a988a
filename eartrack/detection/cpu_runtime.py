"""Running a torch network on ONNX Runtime in 8-bit integers, which costs a CPU far less."""

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from eartrack.core.results import Image
from eartrack.detection.outputs import output_count
from eartrack.detection.quantisation import quantise
from eartrack.networks.layers import MID_GREY, NetworkConfig
from eartrack.networks.model_files import Weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when it is imported.
import onnxruntime

_OPSETS = {"": 17, "com.microsoft": 1}
_IR_VERSION = 8

# glibc gives a scan's buffers back to the system, which is slow to supply them again for the
# next one, unless it has once freed a larger block.
np.empty(30_000_000, np.uint8)


def exported(
    network: Weights[NetworkConfig], threads: int = 1
) -> Callable[[Image], NDArray[np.float32]]:
    """`EarNetwork.shared_maps`, to within rounding, for a network that can be quantised."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(_as_onnx(network), options, ["CPUExecutionProvider"])

    def shared_maps(pictures: Image) -> NDArray[np.float32]:
        # The fast integer kernels take channels four at a time.
        padded = cv2.cvtColor(pictures.reshape(-1, *pictures.shape[2:]), cv2.COLOR_BGR2BGRA)
        inputs = {"pictures": padded.reshape(*pictures.shape[:3], 4)}
        maps: NDArray[np.float32] = session.run(["maps"], inputs)[0]
        return maps

    return shared_maps


def _as_onnx(network: Weights[NetworkConfig]) -> bytes:
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def apply(operator: str, *operands: ArrayLike, **attributes: Any) -> None:
        """Add a node that takes the last one's output, and then these constants."""
        inputs = [nodes[-1].output[0] if nodes else "pictures"]
        for operand in operands:
            inputs.append(f"constant {len(constants)}")
            constants.append(numpy_helper.from_array(np.asarray(operand), inputs[-1]))
        nodes.append(helper.make_node(operator, inputs, [f"step {len(nodes)}"], **attributes))

    layers, steps = quantise(network)
    one, zero = np.float32(1), np.uint8(0)
    for weights, biases, scales, stride in layers:
        apply(
            "QLinearConv",
            *(one, zero if nodes else np.uint8(MID_GREY)),
            *(weights if nodes else np.insert(weights, 3, 0, axis=1), scales, np.int8(0)),
            *(one, zero, biases),
            domain="com.microsoft",
            channels_last=1,
            strides=(stride, stride),
        )
    count = output_count(network.config)
    head = network.array("head.weight", count, len(steps), 1, 1)[..., 0, 0]
    apply("Cast", to=TensorProto.FLOAT)
    apply("MatMul", (head * steps).T.astype(np.float32))
    apply("Add", network.array("head.bias", count))
    nodes[-1].output[0] = "maps"

    pictures = helper.make_tensor_value_info("pictures", TensorProto.UINT8, (None, None, None, 4))
    maps = helper.make_tensor_value_info("maps", TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(nodes, "ears", [pictures], [maps], constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
    )
    serialised: bytes = model.SerializeToString()
    return serialised
