"""SegNet: a VGG-16-shaped encoder, and a mirrored decoder that unpools with its indices."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from eartrack.networks.layers import MID_GREY, NORM_EPSILON, SegNetConfig
from eartrack.networks.model_files import Weights, read_weights
from eartrack.networks.torch_backend.modules import as_arrays, built


class SegNet(nn.Module):
    def __init__(self, config: SegNetConfig) -> None:
        super().__init__()
        self.config = config
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        # Stage by stage, since the order decides which first weights a seed gives.
        for down, up in zip(config.encoder_channels, config.decoder_channels[::-1], strict=True):
            self.encoders.append(_convolutions(down))
            self.decoders.insert(0, _convolutions(up))
        self.head = nn.Conv2d(config.width, 2, 3, padding=1)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        """Map BGR bytes (batch, height, width, 3) to the log-odds of ear (batch, height, width)."""
        features = pictures.permute(0, 3, 1, 2).to(self.head.weight.dtype).sub_(MID_GREY)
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
        layers += [convolution, nn.BatchNorm2d(after, NORM_EPSILON), nn.ReLU(True)]
    return nn.Sequential(*layers)
