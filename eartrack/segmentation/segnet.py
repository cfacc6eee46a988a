"""SegNet: a VGG-16-shaped encoder, and a mirrored decoder that unpools with its indices."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

import torch
from msgspec import Meta, Struct
from torch import Tensor, nn
from torch.nn import functional

from eartrack.networks.model_files import Weights, read_weights
from eartrack.networks.torch_models import as_arrays, built

_VGG16 = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))
"""For each stage: its channels as a multiple of the width, and its number of convolutions."""
Pixels = Annotated[int, Meta(ge=32, le=2048)]


class SegNetConfig(Struct, frozen=True, kw_only=True):
    width: Annotated[int, Meta(ge=1, le=64)] = 64
    """Channels of the first stage. The defaults are the paper's 26-layer network."""
    stages: Annotated[int, Meta(ge=1, le=5)] = 5
    skips: bool = False
    """Add each encoder stage's features to the decoder's, as well as using its indices."""
    input_size: tuple[Pixels, Pixels] = (480, 360)
    crop: Annotated[float, Meta(ge=1, le=4)] | None = None
    """The input is a crop this many times a detection's box; None for the whole picture."""
    threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.5


SEGNETS = {
    "segnet": SegNetConfig(
        width=16, stages=4, skips=True, input_size=(48, 64), crop=1.6, threshold=0.6
    ),
    "ped-ced": SegNetConfig(width=8, skips=True, input_size=(320, 240), threshold=0.95),
}


class SegNet(nn.Module):
    def __init__(self, config: SegNetConfig) -> None:
        super().__init__()
        self.config = config
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        before = 3
        for stage, (multiple, depth) in enumerate(_VGG16[: config.stages]):
            channels = [config.width * multiple] * depth
            self.encoders.append(_convolutions([before, *channels]))
            # The head takes the place of the first stage's last convolution.
            self.decoders.insert(0, _convolutions([*channels, before] if stage else channels))
            before = channels[-1]
        self.head = nn.Conv2d(config.width, 2, 3, padding=1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> Tensor:
        """Map BGR bytes (batch, height, width, 3) to the log-odds of ear (batch, height, width)."""
        features = pictures.permute(0, 3, 1, 2).to(self.head.weight.dtype).sub_(128)
        pooled = []
        for encoder in self.encoders:
            detail = encoder(features)
            features, indices = functional.max_pool2d(
                detail, 2, ceil_mode=True, return_indices=True
            )
            pooled.append((detail, indices))
        for decoder, (detail, indices) in zip(self.decoders, reversed(pooled), strict=True):
            spread = functional.max_unpool2d(
                features, indices, (2, 2), output_size=detail.shape[2:]
            )
            spread = spread.to(detail.dtype)
            features = decoder(spread + detail if self.config.skips else spread)
        classes: Tensor = self.head(features).float()
        return classes[:, 1] - classes[:, 0]

    def weights(self) -> Weights[SegNetConfig]:
        """With the kernels in half precision, which halves the file."""
        state = {name: w.half() if w.ndim == 4 else w for name, w in self.state_dict().items()}
        return Weights(self.config, as_arrays(state))

    @classmethod
    def load(cls, path: Path) -> "SegNet":
        return built(cls, read_weights(path, SegNetConfig, "SegNet"))


def _convolutions(channels: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(channels):
        convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(True)]
    return nn.Sequential(*layers)
