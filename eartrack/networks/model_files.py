"""Model files: safetensors, with the configuration stored beside the weights."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from eartrack.core.errors import ModelError
from eartrack.core.urls import public_name

FORMAT_VERSION = 1
SHIPPED = ("detector", "paper", "heads", "landmarks", "segnet", "ped-ced")
_METADATA_KEY = "eartrack"

Arrays = dict[str, NDArray[Any]]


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
        raise ModelError(f"{public_name(model)}: no such model file")
    return ModelFile(path.absolute(), path.stat().st_mtime_ns)


@dataclass(frozen=True)
class Weights[Config]:
    """A torch model's state, in a form that needs no torch."""

    config: Config
    arrays: Arrays
    origin: str = "the model"

    def array(self, name: str, *shape: int) -> NDArray[np.float32]:
        if name not in self.arrays or self.arrays[name].shape != shape:
            raise ModelError(f"{self.origin}: damaged; its weights don't fit its layers")
        return self.arrays[name].astype(np.float32)

    def part[Part](self, name: str, config: Part) -> "Weights[Part]":
        named = ((*key.partition("."), array) for key, array in self.arrays.items())
        return Weights(config, {key: a for owner, _, key, a in named if owner == name}, self.origin)

    def to_bytes(self) -> bytes:
        header = _Header(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(self.config)))
        metadata = {_METADATA_KEY: msgspec.json.encode(header).decode()}
        return safetensors.numpy.save(self.arrays, metadata)

    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()


def read_weights[Config](path: Path, kind: type[Config], noun: str) -> Weights[Config]:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            header = msgspec.json.decode((stored.metadata() or {})[_METADATA_KEY], type=_Header)
            if header.format > FORMAT_VERSION:
                raise ModelError(f"{path}: made by a newer eartrack; upgrade to use it")
            config = msgspec.json.decode(header.config, type=kind)
            names = stored.keys()
            arrays = {name: stored.get_tensor(name) for name in names}
    # The last is for a type of number that NumPy lacks.
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, AttributeError) as error:
        raise ModelError(f"{path}: damaged, or not an eartrack {noun}") from error
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ModelError(f"{path}: damaged; some weights are not numbers")
    return Weights(config, arrays, str(path))
