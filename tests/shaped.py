"""Ears with landmarks whose true places are known, and writing them as a run would."""

from pathlib import Path

import msgspec
import numpy as np

from eartrack import Ear, FrameResult, Side
from eartrack.core.outputs import OUTPUT_KINDS, Outputs
from eartrack.export.exports import Exports
from eartrack.formats.record import facts_of
from eartrack.sources.opening import open_file
from tests.media import RATE, true_box


def points_in(box, side, random=None):
    """Three nested ovals, with the top and lobe on the box's edges and the tragus in front."""
    angles = np.concatenate(
        [(np.arange(20) - 3) * np.pi / 14, np.linspace(0, 3, 15), np.linspace(4.3, 8, 20)]
    )
    radii = np.repeat([0.5, 0.38, 0.3], [20, 15, 20])[:, None]
    back = 1 if side is Side.LEFT else -1
    points = box.centre + radii * box[2:] * np.column_stack(
        [back * np.sin(angles), -np.cos(angles)]
    )
    return points + random.normal(0, 0.1, points.shape) if random else points


def shaped_ear(box, side, quality=0.5, random=None, **more):
    points = points_in(box, side, random)
    return Ear(box, side, 0.9, raw_box=box, landmarks=points, quality=quality, tilt_deg=20, **more)


def shaped_results(count=60, seed=0):
    """Of the swaying clip."""
    random = np.random.default_rng(seed)
    return [
        FrameResult(
            index,
            round(index / RATE, 6),
            tuple(
                shaped_ear(true_box(side, index), side, random.random(), random, track_id=number)
                for number, side in enumerate(Side, 1)
            ),
        )
        for index in range(count)
    ]


def facts_for(video):
    with open_file(Path(video)) as opened:
        return msgspec.structs.replace(facts_of(opened), landmark_model_hash="0" * 64)


def write(results, facts, paths, **options):
    outputs = Outputs({OUTPUT_KINDS[name]: Path(path) for name, path in paths.items()}, **options)
    with Exports(outputs, overwrite=True) as exports:
        exports.begin(facts)
        for result in results:
            exports.write(result)
        exports.finish()
