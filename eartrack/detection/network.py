"""The one network class behind S, M and L."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from eartrack.detection.config import CONTRAST_KERNEL, NetworkConfig
from eartrack.detection.windows import Rows, library_of
from eartrack.devices import naming_exhaustion
from eartrack.results import Image
from eartrack.weights import fold_batch_norm

LEFT, RIGHT, BACKGROUND = range(3)
CLASSES = 3
BOX_TERMS = 4
MID_GREY = 128


class EarNetwork(nn.Module):
    """Scores left ear, right ear and background, and may regress the ear's box.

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
            layers += [nn.BatchNorm2d(layer.channels), nn.ReLU(True)] if rectified else [nn.Tanh()]
            if layer.pool > 1:
                layers.append(nn.MaxPool2d(layer.pool))
            channels = layer.channels
        self.body = nn.Sequential(*layers)
        self.head = nn.Conv2d(channels, CLASSES + BOX_TERMS * config.regresses_box, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> Tensor:
        """Map BGR bytes (batch, height, width, 3) to raw outputs (batch, row, column, output)."""
        return self.on_centred(pictures.permute(0, 3, 1, 2).float().sub_(MID_GREY))

    def on_centred(self, pixels: Tensor) -> Tensor:
        """The same for pixels (batch, 3, height, width) that have zero for mid-grey."""
        if self.config.grey_contrast:
            pixels = _normalise_contrast(pixels)
        outputs: Tensor = self.head(self.body(pixels.to(self.head.weight.dtype)))
        return outputs.permute(0, 2, 3, 1)

    @torch.inference_mode()
    def shared_maps(self, pictures: Image) -> NDArray[np.float32]:
        """The raw outputs for every window of each picture, wherever the network runs."""
        with naming_exhaustion():
            outputs: Tensor = self(torch.from_numpy(pictures).to(self.head.weight.device))
        return outputs.cpu().numpy()

    def rectify(self, outputs: Rows) -> Rows:
        """The rectified left and right scores, from 0 to 1, of each row of raw outputs."""
        library, zero_at = library_of(outputs), self.config.zero_at
        if self.config.activation == "tanh":
            scores = library.tanh(outputs[:, :BACKGROUND])
        else:
            # Either ear's odds against background; the cap only keeps them finite.
            odds = library.exp(
                (outputs[:, :BACKGROUND] - outputs[:, BACKGROUND, None]).clip(-80, 80)
            )
            scores = odds / (1 + odds[:, :1] + odds[:, 1:])
        rectified: Rows = (scores - zero_at).clip(0, 1) / (1 - zero_at)
        return rectified

    def regress(self, outputs: Rows, boxes: Rows) -> Rows:
        """Correct the boxes (centre x, centre y, width, height) that windows were placed on."""
        if not self.config.regresses_box:
            return boxes
        library, terms = library_of(outputs), outputs[:, CLASSES:].clip(-3, 1)
        sizes = library.maximum(boxes[:, 2:3], boxes[:, 3:])
        centres, sides = boxes[:, :2] + terms[:, :2] * sizes, library.exp(terms[:, 2:]) * sizes
        corrected: Rows = library.concatenate([centres, sides], axis=1)
        return corrected

    def folded(self) -> Self:
        """A faster copy for inference."""
        return fold_batch_norm(self)


def _normalise_contrast(pixels: Tensor) -> Tensor:
    """Grey, less its local mean, over its local deviation. Unpadded, like the layers."""
    margin = CONTRAST_KERNEL // 2
    inner = (..., slice(margin, -margin), slice(margin, -margin))
    grey = 0.114 * pixels[:, :1] + 0.587 * pixels[:, 1:2] + 0.299 * pixels[:, 2:]
    detail = grey[inner] - functional.avg_pool2d(grey, CONTRAST_KERNEL, 1)
    variance = functional.avg_pool2d(detail.square(), CONTRAST_KERNEL, 1)
    # The floor keeps noise in flat regions from being blown up.
    return detail[inner] / (variance + 16).sqrt()
