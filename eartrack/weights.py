"""Model files: safetensors, with the configuration stored beside the weights."""

import copy
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from eartrack.errors import ModelError

FORMAT_VERSION = 1
SHIPPED = ("detector", "paper", "segnet", "ped-ced")
_METADATA_KEY = "eartrack"

Config = TypeVar("Config")
Model = TypeVar("Model", bound=nn.Module)


class ModelFile(NamedTuple):
    path: Path
    modified: int


class _Header(msgspec.Struct):
    format: int
    config: msgspec.Raw


def locate(model: Path | str) -> ModelFile:
    """A shipped model by its name, or a file by its path."""
    path = Path(
        str(files("eartrack_assets") / f"{model}.safetensors") if model in SHIPPED else model
    )
    if not path.is_file():
        raise ModelError(f"{path}: no such model file")
    return ModelFile(path.absolute(), path.stat().st_mtime_ns)


def serialise(tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> bytes:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, metadata)


def encode_model(weights: Mapping[str, Tensor], config: msgspec.Struct) -> bytes:
    header = _Header(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(config)))
    return serialise(weights, {_METADATA_KEY: msgspec.json.encode(header).decode()})


def load_model(
    path: Path, kind: type[Config], build: Callable[[Config], Model], noun: str
) -> Model:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            header = msgspec.json.decode((stored.metadata() or {})[_METADATA_KEY], type=_Header)
            if header.format > FORMAT_VERSION:
                raise ModelError(f"{path}: made by a newer eartrack; upgrade to use it")
            model = build(msgspec.json.decode(header.config, type=kind))
            model.load_state_dict({name: stored.get_tensor(name) for name in model.state_dict()})
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, RuntimeError) as error:
        raise ModelError(f"{path}: damaged, or not an eartrack {noun}") from error
    if not all(torch.isfinite(weights).all() for weights in model.state_dict().values()):
        raise ModelError(f"{path}: damaged; some weights are not numbers")
    return model.eval()


def fold_batch_norm(model: Model) -> Model:
    """A copy for inference, with each batch normalisation folded into the convolution before it."""
    model = copy.deepcopy(model).eval()
    for layers in [module for module in model.modules() if isinstance(module, nn.Sequential)]:
        for position in reversed(range(1, len(layers))):
            before, layer = layers[position - 1], layers[position]
            if isinstance(before, nn.Conv2d) and isinstance(layer, nn.BatchNorm2d):
                layers[position - 1] = fuse_conv_bn_eval(before, layer)
                del layers[position]
    return model.requires_grad_(False)
