"""The three networks, and their configuration."""

from pathlib import Path

from torch import nn

from eartrack.detection.config import ModelConfig
from eartrack.detection.network import EarNetwork
from eartrack.weights import encode_model, load_model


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

    def to_bytes(self) -> bytes:
        return encode_model(self.state_dict(), self.config)

    @classmethod
    def load(cls, path: Path) -> "EarModel":
        return load_model(path, ModelConfig, cls, "detector")
