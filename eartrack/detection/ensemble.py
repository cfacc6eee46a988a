"""The three networks that decide together where ears are."""

import numpy as np

from eartrack.core.results import Box, Floats
from eartrack.detection.config import ModelConfig
from eartrack.detection.ear_outputs import BACKGROUND, rectify, regress
from eartrack.detection.stage import Stage
from eartrack.detection.windows import NO_WINDOWS, Windows, alike, thinned
from eartrack.imaging.octaves import window_places
from eartrack.imaging.stances import Viewable
from eartrack.imaging.views import Picture
from eartrack.networks.model_files import Weights

SURE = 0.8
"""From this score, an ear is followed without L, and a scan need not confirm it."""
_SURE_ALONE, _CLOSE = 0.95, 0.15
"""The score that S needs without M, and the share of an ear's height by which it may correct."""
_FOLLOWING_ZOOMS = np.array([[(1, 1, zoom, zoom)] for zoom in (0.8, 1.1)])
"""A scan gives L two or so sizes at which to see an ear. So does following, to score the same."""


class Ensemble:
    """Three networks look at the same spot, each through a window of its own width.

    L (large) sees the ear on its head, M (medium) the ear, and S (small) the inner ear. Each scores
    "left ear" and "right ear" from 0 to 1, and a window's score is the product of the three. They
    are fooled by different things, so little but an ear gets past them all.

    The scores are rectified: anything under a floor becomes exactly zero. A product is zero where
    any factor is, so the networks run as a cascade and lose nothing by it:

    1. `scan` runs L over the whole picture at every scale, and keeps its positive windows, or hits.
    2. `confirm` runs M on each hit, and S on each that is still positive. Each network also
       corrects the box, so that the next one is better centred.

    `follow` takes the place of the scan when an ear's box in a neighbouring frame is known. All
    give windows, several to an ear; `grouping` merges them.
    """

    def __init__(self, model: Weights[ModelConfig], device: str) -> None:
        self.config = model.config
        self.large, self.medium, self.small = (
            Stage.on(device, model.part(name, config))
            for name, config in self.config.networks.items()
        )

    def scan(
        self, picture: Picture, min_ear: float, region: Box | None = None
    ) -> tuple[Windows, Floats]:
        """L's hits over the whole pyramid, and their boxes before L corrected them."""
        return scan_with(self.large, picture, min_ear, self.config.pyramid_step, region)

    def follow(self, picture: Viewable, boxes: Floats, scores: Floats) -> Windows:
        """The positive windows near boxes where ears had these scores in a neighbouring frame."""
        # L's wide view finds an ear that has moved, and tells it from a look-alike. A sure ear
        # needs neither, as long as M and S can centre themselves on it.
        is_sure = (scores >= SURE) & (not self.config.needs_fine_grid)
        sure = boxes[is_sure]
        if not len(sure):
            return self.confirm(picture, self._locate(picture, boxes))
        doubtful = self._locate(picture, boxes[~is_sure])
        both = Windows(sure, np.ones((len(sure), 2))).joined(doubtful)
        verdicts = multiplied(self.small, picture, multiplied(self.medium, picture, both))
        # An ear that is no longer sure gets a second try, this time with L.
        faded = np.flatnonzero(verdicts.scores[: len(sure)].max(axis=1) < SURE)
        if len(faded):
            verdicts.scores[faded] = 0
            verdicts = verdicts.joined(self.confirm(picture, self._locate(picture, sure[faded])))
        return verdicts.positive()

    def check(self, picture: Viewable, boxes: Floats, scores: Floats) -> Windows:
        """`follow`, for boxes that come from a sighting close by and so should be on their ears.

        S alone will do, as long as it hardly moves the box and scores well above that sighting. It
        can't make a doubtful ear any surer than all three networks did.
        """
        if self.config.needs_fine_grid:
            return self.follow(picture, boxes, scores)
        checked, is_sure = look(self.small, picture, boxes), scores >= SURE
        is_close = np.abs(checked.boxes - boxes).max(axis=1) < _CLOSE * boxes[:, 3]
        holds = is_close & (
            checked.scores.max(axis=1) >= np.where(is_sure, _SURE_ALONE, scores**0.5)
        )
        capped = checked.scores * np.where(is_sure, 1, scores)[:, None]
        held = Windows(checked.boxes[holds], capped[holds])
        return (
            held
            if holds.all()
            else held.joined(self.follow(picture, boxes[~holds], scores[~holds]))
        )

    def best_around(self, picture: Viewable, boxes: Floats) -> Windows:
        """L's best window within about an ear of each box, if it is positive."""
        outputs, placed = self.large.around(picture, boxes, (3, 3))
        scores = rectify(self.large.config, outputs)
        best = scores.max(axis=1).reshape(-1, 9).argmax(axis=1) + 9 * np.arange(len(boxes))
        return Windows(
            regress(self.large.config, outputs[best], placed[best]), scores[best]
        ).positive()

    def confirm_best(
        self, picture: Viewable, hits: Windows, settled: Floats, least: float
    ) -> Windows:
        """`confirm`, for only the hits that can matter.

        Those are the best few on each spot, unless the spot is a `settled` box, whose ear is known
        already, or can no longer reach a score of `least`.
        """
        scores = thinned(*hits, self.config.support)
        if len(settled):
            on_settled = alike(np.concatenate([hits.boxes, settled]))[: len(scores), len(scores) :]
            scores = scores * ~on_settled.any(axis=1, keepdims=True)
        # Without `support`, an ear's score is a mean over all its windows. Dropping the weak ones
        # would raise it, so all must stay.
        bar = least if self.config.support else 0
        return self.confirm(picture, Windows(hits.boxes, scores).positive(), bar)

    def confirm(self, picture: Viewable, windows: Windows, least: float = 0) -> Windows:
        """Multiply in M's score and then S's, each taken on the box that the one before gave."""
        windows = self.on_fine_grid(windows)
        for stage in (self.medium, self.small):
            # Each factor can only lower a score, so a spot that is under the bar stays there.
            hopeful = windows.promising(least) if least else windows
            windows = multiplied(stage, picture, hopeful).positive()
        return windows

    def log_odds(self, picture: Viewable, boxes: Floats) -> Floats:
        """Of an ear in each box, summed over the networks. Scores would all be 1 for clear ears."""
        total = np.zeros(len(boxes))
        for stage in (self.large, self.medium, self.small):
            outputs = stage.at(picture, window_places(boxes, stage.config))
            total += outputs[:, :BACKGROUND].max(axis=1) - outputs[:, BACKGROUND]
            boxes = regress(stage.config, outputs, boxes)
        return total

    def on_fine_grid(self, windows: Windows) -> Windows:
        """Split each of L's windows into those of S that it covers, for a model that needs it."""
        if not self.config.needs_fine_grid:
            return windows
        large, small = self.config.large, self.config.small
        count = round(small.object_px / large.object_px)
        steps = (np.indices((count, count)).reshape(2, -1).T - (count - 1) / 2) / count
        boxes = np.repeat(windows.boxes, count**2, axis=0)
        cells = boxes[:, 2:].max(axis=1, keepdims=True) * large.stride / large.object_px
        boxes[:, :2] += np.tile(steps, (len(windows.boxes), 1)) * cells
        return Windows(boxes, np.repeat(windows.scores, count**2, axis=0))

    def _locate(self, picture: Viewable, boxes: Floats) -> Windows:
        """L's best window on each box, of those at the sizes in `_FOLLOWING_ZOOMS`."""
        if not len(boxes):
            return NO_WINDOWS
        tries = look(self.large, picture, (boxes * _FOLLOWING_ZOOMS).reshape(-1, 4))
        best = tries.scores.max(axis=1).reshape(-1, len(boxes)).argmax(axis=0)
        rows = best * len(boxes) + np.arange(len(boxes))
        return Windows(tries.boxes[rows], tries.scores[rows]).positive()


def scan_with(
    large: Stage, picture: Picture, min_ear: float, step: float, region: Box | None = None
) -> tuple[Windows, Floats]:
    """`Ensemble.scan`, for an L that may run elsewhere than M and S do."""
    return hits_among(large, *large.over_pyramid(picture, min_ear, step, region))


def hits_among(large: Stage, outputs: Floats, placed: Floats) -> tuple[Windows, Floats]:
    scores = rectify(large.config, outputs)
    hits = np.flatnonzero(scores[:, 0] + scores[:, 1])
    return Windows(regress(large.config, outputs[hits], placed[hits]), scores[hits]), placed[hits]


def multiplied(stage: Stage, picture: Viewable, windows: Windows) -> Windows:
    """These windows, with one more network's correction and its factor in their scores."""
    boxes, scores = look(stage, picture, windows.boxes)
    return Windows(boxes, scores * windows.scores)


def look(stage: Stage, picture: Viewable, boxes: Floats) -> Windows:
    """One network's scores for each box, and the box as it corrects it."""
    if not len(boxes):
        return NO_WINDOWS
    outputs = stage.at(picture, window_places(boxes, stage.config))
    return Windows(regress(stage.config, outputs, boxes), rectify(stage.config, outputs))
