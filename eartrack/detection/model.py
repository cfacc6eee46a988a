"""Three networks with their configuration, and the file that stores them."""

from importlib.resources import files
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from eartrack.detection.config import ModelConfig
from eartrack.detection.network import EarNetwork
from eartrack.errors import ModelError

FORMAT_VERSION = 1
SHIPPED = Path(str(files("eartrack_assets") / "detector.safetensors"))
_METADATA_KEY = "eartrack"


class _Header(msgspec.Struct):
    format: int
    config: msgspec.Raw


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
        header = _Header(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(self.config)))
        metadata = {_METADATA_KEY: msgspec.json.encode(header).decode()}
        return serialise(self.state_dict(), metadata)

    @classmethod
    def load(cls, path: Path) -> "EarModel":
        try:
            with safetensors.safe_open(path, "pt") as stored:
                header = msgspec.json.decode((stored.metadata() or {})[_METADATA_KEY], type=_Header)
                if header.format > FORMAT_VERSION:
                    raise ModelError(f"{path}: made by a newer eartrack; upgrade to use it")
                model = cls(msgspec.json.decode(header.config, type=ModelConfig))
                model.load_state_dict(
                    {name: stored.get_tensor(name) for name in model.state_dict()}
                )
        except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, RuntimeError) as error:
            raise ModelError(f"{path}: damaged, or not an eartrack model") from error
        if not all(torch.isfinite(weights).all() for weights in model.state_dict().values()):
            raise ModelError(f"{path}: damaged; some weights are not numbers")
        return model.eval()


def serialise(tensors: dict[str, Tensor], metadata: dict[str, str]) -> bytes:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, metadata)
