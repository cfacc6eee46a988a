"""The back end for a CPU."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Image
from eartrack.networks.layers import NetworkConfig, SegNetConfig
from eartrack.networks.model_files import Weights
from eartrack.networks.onnx_backend.quantisation import is_quantisable
from eartrack.networks.onnx_backend.segnet import segnet_graph
from eartrack.networks.onnx_backend.session import start_session
from eartrack.networks.onnx_backend.window_network import integer_graph


@dataclass(frozen=True)
class OnnxBackend:
    """Equal to torch to within rounding: window networks in 8-bit integers, SegNets in floats."""

    threads: int = 1

    @staticmethod
    def can_run(config: NetworkConfig | SegNetConfig) -> bool:
        return isinstance(config, SegNetConfig) or is_quantisable(config)

    def window_network(
        self, weights: Weights[NetworkConfig]
    ) -> Callable[[Image], NDArray[np.float32]]:
        run = start_session(integer_graph(weights), self.threads)

        def shared_maps(pictures: Image) -> NDArray[np.float32]:
            # The fast integer kernels take channels four at a time.
            padded = cv2.cvtColor(pictures.reshape(-1, *pictures.shape[2:]), cv2.COLOR_BGR2BGRA)
            return run(np.asarray(padded, np.uint8).reshape(*pictures.shape[:3], 4))

        return shared_maps

    def segnet(self, weights: Weights[SegNetConfig]) -> Callable[[Image], NDArray[np.float32]]:
        return start_session(segnet_graph(weights), self.threads)
