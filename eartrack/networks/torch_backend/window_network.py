"""The one network class behind L, M, S and the head networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eartrack.networks.layers import CONTRAST_KERNEL, MID_GREY, NORM_EPSILON, NetworkConfig


class WindowNetwork(nn.Module):
    """Convolutions that give a window's class logits and regression terms.

    No layer pads, so one pass over a large picture (a shared map) gives exactly the outputs of
    sliding the network over it, `config.stride` pixels at a time.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        rectified = config.activation == "relu"
        layers: list[nn.Module] = []
        channels = 1 if config.grey_contrast else 3
        for layer in config.layers:
            layers.append(
                nn.Conv2d(channels, layer.channels, layer.kernel, layer.stride, bias=not rectified)
            )
            if rectified:
                layers += [nn.BatchNorm2d(layer.channels, NORM_EPSILON), nn.ReLU(True)]
            else:
                layers.append(nn.Tanh())
            if layer.pool > 1:
                layers.append(nn.MaxPool2d(layer.pool))
            channels = layer.channels
        self.body = nn.Sequential(*layers)
        self.head = nn.Conv2d(channels, config.output_count, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        """Map BGR bytes (batch, height, width, 3) to raw outputs (batch, row, column, output)."""
        return self.on_centred(pictures.permute(0, 3, 1, 2).float().sub_(MID_GREY))

    def on_centred(self, pixels: Tensor) -> Tensor:
        """The same for pixels (batch, 3, height, width) that have zero for mid-grey."""
        if self.config.grey_contrast:
            pixels = _normalise_contrast(pixels)
        outputs: Tensor = self.head(self.body(pixels.to(self.head.weight.dtype)))
        return outputs.permute(0, 2, 3, 1)


def _normalise_contrast(pixels: Tensor) -> Tensor:
    """Grey, less its local mean, over its local deviation. Unpadded, like the layers."""
    margin = CONTRAST_KERNEL // 2
    inner = (..., slice(margin, -margin), slice(margin, -margin))
    grey = 0.114 * pixels[:, :1] + 0.587 * pixels[:, 1:2] + 0.299 * pixels[:, 2:]
    detail = grey[inner] - functional.avg_pool2d(grey, CONTRAST_KERNEL, 1)
    variance = functional.avg_pool2d(detail.square(), CONTRAST_KERNEL, 1)
    # The floor keeps noise in flat regions from being blown up.
    return detail[inner] / (variance + 16).sqrt()
