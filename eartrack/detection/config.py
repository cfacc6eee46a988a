"""The detectors that `eartrack train` can make. A model file stores its own beside its weights."""

from typing import Annotated

from msgspec import Meta, Struct

from eartrack.networks.layers import HeadNetworkConfig, Layer, NetworkConfig, Small, strided


class ModelConfig(Struct, frozen=True):
    """`Ensemble` explains how the three networks work together."""

    large: NetworkConfig
    medium: NetworkConfig
    small: NetworkConfig
    pyramid_step: Annotated[float, Meta(ge=1.1, le=4)]
    """The ratio of sizes between neighbouring levels of the pyramid."""
    threshold: Annotated[float, Meta(ge=0, le=1)]
    support: Small | None = None
    """Score a group on this many windows, counting absent ones as zero; None for all it has."""

    @property
    def networks(self) -> dict[str, NetworkConfig]:
        """L, M and S, by the names of their weights."""
        return {"large": self.large, "medium": self.medium, "small": self.small}

    @property
    def needs_fine_grid(self) -> bool:
        """If L corrects no box, M and S must try several places within each of its windows."""
        return not self.large.regresses_box


class HeadModelConfig(Struct, frozen=True):
    """`HeadDetector` explains how the two networks work together."""

    scan: HeadNetworkConfig
    confirm: HeadNetworkConfig
    pyramid_step: Annotated[float, Meta(ge=1.1, le=4)]
    threshold: Annotated[float, Meta(ge=0, le=1)]

    @property
    def networks(self) -> dict[str, NetworkConfig]:
        return {"scan": self.scan, "confirm": self.confirm}


# L is the narrowest and sees the smallest ear, since it alone runs on every window. Its floor is
# the highest, since each of its hits costs a run of M. Thresholds come from held-out photos.
DEFAULT = ModelConfig(
    large=NetworkConfig(strided(16, 32, 48, 48, 48, 64), object_px=16, zero_at=0.1),
    medium=NetworkConfig(strided(16, 48, 64, 96, 96, 128), object_px=26, zero_at=0.02),
    small=NetworkConfig(strided(16, 48, 64, 96, 128), object_px=32),
    pyramid_step=2 ** (2 / 3),
    threshold=0.15,
    support=2,
)


def _paper_network(crop: float) -> NetworkConfig:
    """18C5:MP3 + 36C5:MP2 + 36C5:MP2 + 144L + 3L, on 64 pixels that span `crop` ears."""
    layers = (Layer(18, 5, pool=3), Layer(36, 5, pool=2), Layer(36, 5, pool=2), Layer(144, 2))
    return NetworkConfig(
        layers, object_px=64 / crop, grey_contrast=True, activation="tanh", regresses_box=False
    )


PAPER = ModelConfig(
    large=_paper_network(2.83),
    medium=_paper_network(1.68),
    small=_paper_network(1.0),
    pyramid_step=2**0.5,
    threshold=0.224,
)

HEADS = HeadModelConfig(
    scan=HeadNetworkConfig(strided(16, 32, 32, 48, 48), object_px=24),
    confirm=HeadNetworkConfig(
        (*strided(24, 48, 96, 128, 192), Layer(128, kernel=1)), object_px=30, gives_yaw=True
    ),
    pyramid_step=2 ** (2 / 3),
    threshold=0.5,
)

ARCHITECTURES = {"default": DEFAULT, "paper": PAPER}
