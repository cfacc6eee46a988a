"""The detector's three networks. A model file stores this beside its weights."""

from typing import Annotated

from msgspec import Meta, Struct

from eartrack.networks.layers import Layer, NetworkConfig, Small


class ModelConfig(Struct, frozen=True):
    large: NetworkConfig
    medium: NetworkConfig
    small: NetworkConfig
    pyramid_step: Annotated[float, Meta(ge=1.1, le=4)]
    threshold: Annotated[float, Meta(ge=0, le=1)]
    support: Small | None = None
    """Score a group on this many windows, counting absent ones as zero; None for all it has."""


def _strided(*channels: int) -> tuple[Layer, ...]:
    return tuple(Layer(count, stride=2 if depth < 3 else 1) for depth, count in enumerate(channels))


DEFAULT = ModelConfig(
    large=NetworkConfig(_strided(16, 32, 48, 48, 48, 64), ear_px=16, zero_at=0.1),
    medium=NetworkConfig(_strided(16, 48, 64, 96, 96, 128), ear_px=26, zero_at=0.02),
    small=NetworkConfig(_strided(16, 48, 64, 96, 128), ear_px=32),
    pyramid_step=2 ** (2 / 3),
    threshold=0.15,
    support=2,
)


def _paper_network(crop: float) -> NetworkConfig:
    """18C5:MP3 + 36C5:MP2 + 36C5:MP2 + 144L + 3L, on 64 pixels that span `crop` ears."""
    layers = (Layer(18, 5, pool=3), Layer(36, 5, pool=2), Layer(36, 5, pool=2), Layer(144, 2))
    return NetworkConfig(
        layers, ear_px=64 / crop, grey_contrast=True, activation="tanh", regresses_box=False
    )


PAPER = ModelConfig(
    large=_paper_network(2.83),
    medium=_paper_network(1.68),
    small=_paper_network(1.0),
    pyramid_step=2**0.5,
    threshold=0.224,
)

ARCHITECTURES = {"default": DEFAULT, "paper": PAPER}
