"""Starting ONNX Runtime, with its telemetry off."""

import os
from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Image
from eartrack.networks.onnx_backend.graph import INPUT

_TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY"


def _import_without_telemetry() -> ModuleType:
    """The switch is read during the import, so the caller's environment can be put back."""
    was_set = _TELEMETRY_SWITCH in os.environ
    os.environ.setdefault(_TELEMETRY_SWITCH, "1")
    try:
        import onnxruntime
    finally:
        if not was_set:
            del os.environ[_TELEMETRY_SWITCH]
    module: ModuleType = onnxruntime
    return module


onnxruntime = _import_without_telemetry()


def start_session(graph: bytes, threads: int) -> Callable[[Image], NDArray[np.float32]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin while they wait would take cores from the decoder.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(pictures: Image) -> NDArray[np.float32]:
        outputs: NDArray[np.float32] = session.run(None, {INPUT: pictures})[0]
        return outputs

    return run
