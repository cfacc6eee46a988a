"""What a network's raw outputs mean, wherever it ran."""

from typing import TYPE_CHECKING

from eartrack.core.results import Floats
from eartrack.detection.windows import library_of
from eartrack.networks.layers import BOX_TERMS, NetworkConfig

if TYPE_CHECKING:
    from torch import Tensor

LEFT, RIGHT, BACKGROUND = range(3)


def rectify[Rows: (Floats, "Tensor")](config: NetworkConfig, outputs: Rows) -> Rows:
    """The rectified left and right scores, from 0 to 1, of each row of raw outputs."""
    library, zero_at = library_of(outputs), config.zero_at
    if config.activation == "tanh":
        scores = library.tanh(outputs[:, :BACKGROUND])
    else:
        # Either ear's odds against background; the cap only keeps them finite.
        odds = library.exp((outputs[:, :BACKGROUND] - outputs[:, BACKGROUND, None]).clip(-80, 80))
        scores = odds / (1 + odds[:, :1] + odds[:, 1:])
    rectified: Rows = (scores - zero_at).clip(0, 1) / (1 - zero_at)
    return rectified


def regress[Rows: (Floats, "Tensor")](config: NetworkConfig, outputs: Rows, boxes: Rows) -> Rows:
    """Correct the boxes (centre x, centre y, width, height) that windows were placed on."""
    if not config.regresses_box:
        return boxes
    library = library_of(outputs)
    # On background the terms mean nothing, and unbounded they could give a box of any size.
    terms = outputs[:, config.classes : config.classes + BOX_TERMS].clip(-3, 1)
    sizes = library.maximum(boxes[:, 2:3], boxes[:, 3:])
    centres, sides = boxes[:, :2] + terms[:, :2] * sizes, library.exp(terms[:, 2:]) * sizes
    corrected: Rows = library.concatenate([centres, sides], axis=1)
    return corrected
