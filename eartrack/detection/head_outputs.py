"""Where a head network's windows go, and what its raw outputs mean."""

import math
from typing import NamedTuple

import numpy as np

from eartrack.core.results import Floats
from eartrack.detection.ear_outputs import regress
from eartrack.imaging.octaves import Place
from eartrack.networks.layers import BOX_TERMS, NetworkConfig

HEAD, BACKGROUND = range(2)
ROLL = slice(2 + BOX_TERMS, 4 + BOX_TERMS)
YAW = slice(4 + BOX_TERMS, 6 + BOX_TERMS)


class Sightings(NamedTuple):
    """What a network made of some windows: a row for each."""

    poses: Floats
    """Centre x, centre y, the head's own width and height, and its clockwise roll in radians."""
    log_odds: Floats
    """Of a head against background."""
    yaws: Floats
    """Cosine and sine, which shrink with doubt. No columns from a network that gives no yaw."""


def turned_places(poses: Floats, config: NetworkConfig) -> list[Place]:
    """A window on each pose, turned so that the head stands upright in it."""
    places: list[Place] = []
    for x, y, width, height, roll in poses.tolist():
        step = max(width, height) / config.object_px
        cos, sin = step * math.cos(roll), step * math.sin(roll)
        places.append(((x, y), (cos, -sin, sin, cos)))
    return places


def unmirrored(outputs: Floats) -> Floats:
    """The outputs for a mirrored window, as they would be for the window itself."""
    signs = np.ones(YAW.stop)
    signs[[BACKGROUND + 1, ROLL.stop - 1, YAW.stop - 1]] = -1  # The shift across, and both sines.
    return outputs * signs[: outputs.shape[1]]


def sightings_from(config: NetworkConfig, outputs: Floats, poses: Floats) -> Sightings:
    """The outputs are relative to the poses that the windows were placed on; these are not."""
    across, down, width, height = regress(config, outputs, poses[:, :4] * (0, 0, 1, 1)).T
    x, y, _, _, roll = poses.T
    cos, sin = np.cos(roll), np.sin(roll)
    centres = x + cos * across - sin * down, y + sin * across + cos * down
    corrected = np.column_stack([*centres, width, height, roll + angles_of(outputs[:, ROLL])])
    return Sightings(corrected, log_odds_of(outputs), outputs[:, YAW])


def log_odds_of(outputs: Floats) -> Floats:
    return outputs[:, HEAD] - outputs[:, BACKGROUND]


def angles_of(vectors: Floats) -> Floats:
    """In radians, from rows of cosine and sine."""
    return np.arctan2(vectors[:, 1], vectors[:, 0])
