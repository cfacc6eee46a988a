"""Descriptions of the networks. A model file stores its own beside the weights."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

CONTRAST_KERNEL = 7
"""The side of the neighbourhood over which `grey_contrast` evens out contrast."""
MID_GREY = 128
"""Taken from every pixel, so that a network's input is centred on zero."""
NORM_EPSILON = 1e-5
"""Batch normalisation's, which every back end must share."""
BOX_TERMS = 4
"""A box's correction: shifts across and down, and the logs of its width and height."""
_VGG16 = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))
"""For each stage: its channels as a multiple of the width, and its number of convolutions."""
Pixels = Annotated[int, Meta(ge=32, le=2048)]
Small = Annotated[int, Meta(ge=1, le=16)]


class Layer(Struct, frozen=True):
    """An unpadded convolution, then max pooling if `pool` is above 1."""

    channels: Annotated[int, Meta(ge=1, le=1024)]
    kernel: Small = 3
    stride: Small = 1
    pool: Small = 1


def strided(*channels: int) -> tuple[Layer, ...]:
    """The first three layers each halve the picture, which puts windows 8 px apart."""
    return tuple(Layer(count, stride=2 if depth < 3 else 1) for depth, count in enumerate(channels))


class NetworkConfig(Struct, frozen=True):
    """A window network: it classifies a small square of pixels, and may correct a box in it."""

    layers: tuple[Layer, ...]
    object_px: Annotated[float, Meta(ge=4, le=256)] = field(name="ear_px")
    """The size, in input pixels, of the ear or head that a window looks for. The smaller it is,
    the more of the surroundings the window sees."""
    grey_contrast: bool = False
    """Take grey, contrast-normalised input rather than colour."""
    activation: Literal["relu", "tanh"] = "relu"
    """ReLU comes with batch normalisation and softmax scores; tanh is trained towards ±1."""
    regresses_box: bool = True
    zero_at: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """The score at which the rectified output reaches zero."""

    @property
    def classes(self) -> int:
        """Left ear, right ear and background."""
        return 3

    @property
    def output_count(self) -> int:
        """The classes' logits come first, and then the box's terms."""
        return self.classes + BOX_TERMS * self.regresses_box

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


class HeadNetworkConfig(NetworkConfig, frozen=True):
    """A window network for heads. After the box come angles, each as its cosine and sine."""

    gives_yaw: bool = False
    """Whether yaw follows the roll."""

    @property
    def classes(self) -> int:
        """Head and background."""
        return 2

    @property
    def output_count(self) -> int:
        return self.classes + BOX_TERMS + (4 if self.gives_yaw else 2)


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

    @property
    def encoder_channels(self) -> list[list[int]]:
        """For each stage: the channels of its input, and then of each convolution's output."""
        stages, before = [], 3
        for multiple, depth in _VGG16[: self.stages]:
            stages.append([before] + [self.width * multiple] * depth)
            before = self.width * multiple
        return stages

    @property
    def decoder_channels(self) -> list[list[int]]:
        """The encoder's in reverse, but for the last convolution, which is the classifier."""
        *inner, last = (stage[::-1] for stage in reversed(self.encoder_channels))
        return [*inner, last[:-1]]
