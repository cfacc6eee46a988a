"""The three networks, and their configuration."""

from pathlib import Path

from torch import nn

from eartrack.detection.config import ModelConfig
from eartrack.detection.network import EarNetwork
from eartrack.networks.model_files import Weights, read_weights
from eartrack.networks.torch_models import as_arrays, built


class EarModel(nn.Module):
    """The networks L (ear on its head), M (ear) and S (inner ear)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.large = EarNetwork(config.large)
        self.medium = EarNetwork(config.medium)
        self.small = EarNetwork(config.small)

    @property
    def networks(self) -> tuple[EarNetwork, EarNetwork, EarNetwork]:
        return self.large, self.medium, self.small

    def weights(self) -> Weights[ModelConfig]:
        return Weights(self.config, as_arrays(self.state_dict()))

    @classmethod
    def load(cls, path: Path) -> "EarModel":
        return built(cls, read_weights(path, ModelConfig, "detector"))
