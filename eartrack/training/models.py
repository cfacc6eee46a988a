"""A model's networks together, in torch, as they are trained and saved."""

from pathlib import Path
from typing import cast

from torch import nn

from eartrack.detection.config import HeadModelConfig, ModelConfig
from eartrack.landmarks.config import LandmarkModelConfig
from eartrack.networks.model_files import Weights, read_weights
from eartrack.networks.torch_backend.modules import as_arrays, built
from eartrack.networks.torch_backend.window_network import WindowNetwork


class Cascade[Config: (ModelConfig, HeadModelConfig, LandmarkModelConfig)](nn.Module):
    """L, M and S for ears, the scanning and the confirming network for heads, or the landmarks'."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config: Config = config
        for name, network in config.networks.items():
            self.add_module(name, WindowNetwork(network))

    @property
    def networks(self) -> list[WindowNetwork]:
        return cast(list[WindowNetwork], list(self.children()))

    def weights(self) -> Weights[Config]:
        return Weights(self.config, as_arrays(self.state_dict()))


def load_cascade[Config: (ModelConfig, HeadModelConfig, LandmarkModelConfig)](
    path: Path, kind: type[Config], noun: str
) -> Cascade[Config]:
    return built(Cascade, read_weights(path, kind, noun))
