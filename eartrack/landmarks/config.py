"""The landmark network, and what its raw outputs mean."""

from msgspec import Struct

from eartrack.core.results import LANDMARKS
from eartrack.networks.layers import Layer, NetworkConfig, strided

POINTS = slice(2 * LANDMARKS)
"""Each point's x and y from the window's centre, for a left ear that stands about upright."""
POINT_UNIT = 0.25
"""Of the ear's size. Outputs of about 1 are learnt soonest."""
BLUR = POINTS.stop
"""The logarithm of the blur's deviation, in the window's pixels. Noise counts as blur too."""
COVER = BLUR + 1
"""The log-odds of the share of points that are hidden."""


class LandmarkNetworkConfig(NetworkConfig, frozen=True):
    """A window network that classifies nothing."""

    @property
    def output_count(self) -> int:
        return COVER + 1


class LandmarkModelConfig(Struct, frozen=True):
    points: LandmarkNetworkConfig

    @property
    def networks(self) -> dict[str, NetworkConfig]:
        return {"points": self.points}


LANDMARK_MODEL = LandmarkModelConfig(
    LandmarkNetworkConfig((*strided(16, 32, 64, 96, 128, 256), Layer(256, kernel=1)), object_px=44)
)
