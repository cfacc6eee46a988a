"""Writing an ONNX graph, one operator at a time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT = "pictures"
# Old enough for every ONNX Runtime that eartrack accepts; onnx would write its own newest.
_OPSETS = {"": 17, "com.microsoft": 1}
_IR_VERSION = 8


class Graph:
    """Values are known by their names. The one input, `INPUT`, is a batch of pictures in bytes."""

    def __init__(self, *picture_shape: int | None) -> None:
        """Height, width and channels, with None for any that varies."""
        self._input = helper.make_tensor_value_info(
            INPUT, TensorProto.UINT8, (None, *picture_shape)
        )
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def apply(self, operator: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        """Add a node on these values and constants, and return the name of its result."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"step {len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def to_bytes(self, result: str) -> bytes:
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        model = helper.make_model(
            helper.make_graph(self._nodes, "eartrack", [self._input], [output], self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        serialised: bytes = model.SerializeToString()
        return serialised

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
