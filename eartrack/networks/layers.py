"""Descriptions of the networks. A model file stores its own beside the weights."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

CONTRAST_KERNEL = 7
MID_GREY = 128
NORM_EPSILON = 1e-5

Small = Annotated[int, Meta(ge=1, le=16)]


class Layer(Struct, frozen=True):
    """An unpadded convolution, then max pooling if `pool` is above 1."""

    channels: Annotated[int, Meta(ge=1, le=1024)]
    kernel: Small = 3
    stride: Small = 1
    pool: Small = 1


class NetworkConfig(Struct, frozen=True):
    layers: tuple[Layer, ...]
    ear_px: Annotated[float, Meta(ge=4, le=256)]
    """The size, in input pixels, of the ear that a window looks for. Sets the crop size."""
    grey_contrast: bool = False
    """Take grey, contrast-normalised input rather than colour."""
    activation: Literal["relu", "tanh"] = "relu"
    """ReLU comes with batch normalisation and softmax scores; tanh is trained towards ±1."""
    regresses_box: bool = True
    zero_at: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """The score at which the rectified output reaches zero."""

    @property
    def stride(self) -> int:
        """Pixels between neighbouring windows of a shared map."""
        stride = 1
        for layer in self.layers:
            stride *= layer.stride * layer.pool
        return stride

    @property
    def window(self) -> int:
        """The side of the square of pixels that one output depends on."""
        side = 1
        for layer in reversed(self.layers):
            side = (side * layer.pool - 1) * layer.stride + layer.kernel
        return side + (2 * (CONTRAST_KERNEL - 1) if self.grey_contrast else 0)
