"""From a picture to its ears."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eartrack.core.heads import EAR_ASPECT, EAR_DOWN, EAR_SHARE, Head
from eartrack.core.results import Box, Ear, Floats, Side, Stance
from eartrack.core.settings import Settings
from eartrack.detection.config import ModelConfig
from eartrack.detection.ear_outputs import LEFT, RIGHT
from eartrack.detection.ensemble import SURE, Ensemble, hits_among
from eartrack.detection.full_scan import full_scan_for
from eartrack.detection.grouping import group, separately
from eartrack.detection.windows import Windows
from eartrack.imaging.octaves import window_places
from eartrack.imaging.stances import Slot, Strip
from eartrack.imaging.views import Picture
from eartrack.networks.model_files import Weights

Guess = tuple[Picture, Ear]
"""Where in a picture an ear is thought to be, with its stance and how sure it was."""

_BAND = (5, 9)
"""Rows and columns of L's windows on a head: from its eyes to its chin, and a little past it."""
_TURN_MARGINS = {0: 0, 135: 6, 180: 0, 225: 6}
"""The log-odds by which each turn must win. Sideways ones are left out: an upright ear can score
as well on its side, and one that does lie on its side is seldom found at all."""
_LEAST_INSIDE = 0.3
"""With less of its box inside the picture, an ear is mostly a guess."""
_SIZE_SLACK = 0.7
"""Sizes are estimates, so an ear somewhat under the smallest size still counts."""


class Detector:
    """Holds no state between pictures, so threads may share one. `Ensemble` explains the method."""

    def __init__(self, model: Weights[ModelConfig], device: str, threads: int = 1) -> None:
        """`threads` share a full scan; all else is too little work to share."""
        self.config = model.config
        self.device = device
        self.model_hash = model.digest()
        self._ensemble = Ensemble(model, device)
        self._full_scan = full_scan_for(model, self._ensemble, device, threads)

    def for_source(self) -> "Detector":
        """The same networks, for one video. Sources of two sizes can't share a GPU's buffers."""
        own = copy.copy(self)
        own._full_scan = self._full_scan.for_source()
        return own

    def batch_size(self, width: int, height: int) -> int:
        """How many pictures of this size are best given to `detect_all` at once."""
        return self._full_scan.batch_size(width, height)

    def threshold(self, settings: Settings) -> float:
        return self.config.threshold if settings.threshold is None else settings.threshold

    def detect(self, picture: Picture, settings: Settings, known: Sequence[Ear] = ()) -> list[Ear]:
        """Upright ears that reach the threshold, best first. It may leave out sure `known` ones."""
        return self.detect_all([picture], settings, known)[0]

    def detect_all(
        self, pictures: Sequence[Picture], settings: Settings, known: Sequence[Ear] = ()
    ) -> list[list[Ear]]:
        """The same for several pictures of one size."""
        first = pictures[0]
        min_ear, strip = settings.min_ear_for(first.width, first.height), Strip([Slot(first)])
        settled = _sure_rows(strip, known)
        found = self._full_scan.scan(pictures, min_ear, settled, self.threshold(settings))
        return [self._grouped(windows, strip, settings) for windows in found]

    def detect_in(
        self, picture: Picture, region: Box, settings: Settings, known: Sequence[Ear] = ()
    ) -> list[Ear]:
        """The same for one picture, of which it may search only this region."""
        min_ear, strip = settings.min_ear_for(picture.width, picture.height), Strip([Slot(picture)])
        hits, _ = self._ensemble.scan(picture, min_ear, region)
        return self._confirmed(hits, strip, settings, known)

    def on_heads(
        self, picture: Picture, heads: Sequence[Head], settings: Settings, known: Sequence[Ear] = ()
    ) -> list[Ear]:
        """The same at any roll, but only in the band across each head where its ears can be."""
        if not heads:
            return []
        turns = list({head.turn_deg for head in heads})
        strip, bands = Strip([Slot(picture, Stance(turn)) for turn in turns]), []
        for head in heads:
            position = turns.index(head.turn_deg)
            centre = strip.slots[position].from_picture(head.point_at((0, EAR_DOWN)))
            for half in (-0.5, 0.5):
                size = EAR_SHARE * head.box.size * self.config.pyramid_step**half
                bands.append(strip.row(position, Box.around(*centre, EAR_ASPECT * size, size)))
        large = self._ensemble.large
        hits, _ = hits_among(large, *large.around(strip, np.array(bands), _BAND))
        return self._confirmed(hits, strip, settings, known)

    def follow(
        self, guesses: Sequence[Guess], settings: Settings, *, between: bool = False
    ) -> list[Ear | None]:
        """For each, the ear that is close to it, however weak, at a small part of a scan's cost.

        It costs less again `between` key frames, where the guesses are mostly right.
        """
        if not guesses:
            return []
        strip, boxes = _laid_out(guesses)
        scores = np.array([ear.strength for _, ear in guesses])
        look_again = self._ensemble.check if between else self._ensemble.follow
        return _one_each(look_again(strip, boxes, scores), strip, settings)

    def try_at(self, guesses: Sequence[Guess], settings: Settings) -> list[Ear | None]:
        """The same for places where there is mostly no ear, with L's best window round each."""
        if not guesses:
            return []
        strip, boxes = _laid_out(guesses)
        hits = self._ensemble.best_around(strip, boxes)
        return _one_each(self._ensemble.confirm(strip, hits), strip, settings)

    def set_upright(self, picture: Picture, ear: Ear, settings: Settings) -> Ear | None:
        """An ear as it reads at its likeliest roll, for one that has no head to tell it.

        Upside down, an ear passes for one of the other side, but not as well as it does for its
        own when it is turned back.
        """
        turns = ((ear.stance.turn_deg + turn) % 360 for turn in _TURN_MARGINS)
        tries = [(picture, replace(ear, score=0.0, stance=Stance(turn))) for turn in turns]
        log_odds = self._ensemble.log_odds(*_laid_out(tries))
        best = (log_odds - list(_TURN_MARGINS.values())).argmax()
        return self.follow([tries[best]], settings)[0] if best else ear

    def side_at(self, picture: Picture, box: Box, settings: Settings) -> Side:
        """The likelier side of an ear that something else has found."""
        medium, boxes = self._ensemble.medium, np.array([(*box.centre, box.width, box.height)])
        (outputs,) = medium.at(picture, window_places(boxes, medium.config))
        return Side.LEFT if (outputs[LEFT] > outputs[RIGHT]) != settings.mirrored else Side.RIGHT

    def _confirmed(
        self, hits: Windows, strip: Strip, settings: Settings, known: Sequence[Ear]
    ) -> list[Ear]:
        settled, least = _sure_rows(strip, known), self.threshold(settings)
        return self._grouped(
            self._ensemble.confirm_best(strip, hits, settled, least), strip, settings
        )

    def _grouped(self, windows: Windows, strip: Strip, settings: Settings) -> list[Ear]:
        ears, least = group(windows, self.config.support), self.threshold(settings)
        reported = (_as_reported(ear, strip, settings) for ear in ears if ear.strength >= least)
        return [ear for _, ear in reported if ear]


def _laid_out(guesses: Sequence[Guess]) -> tuple[Strip, Floats]:
    """With a slot for each."""
    strip = Strip([Slot(picture, ear.stance) for picture, ear in guesses])
    rows = [
        strip.row(position, slot.box_from_picture(ear.box))
        for position, (slot, (_, ear)) in enumerate(zip(strip.slots, guesses, strict=True))
    ]
    # Rounded, or a last-digit difference between two machines would grow from frame to frame.
    return strip, np.round(rows)


def _sure_rows(strip: Strip, ears: Sequence[Ear]) -> Floats:
    return np.array(
        [
            strip.row(position, slot.box_from_picture(ear.box))
            for position, slot in enumerate(strip.slots)
            for ear in ears
            if ear.strength >= SURE
        ]
    )


def _one_each(windows: Windows, strip: Strip, settings: Settings) -> list[Ear | None]:
    """Each slot's best."""
    weakest_first = sorted(separately(windows), key=lambda ear: ear.strength)
    best = dict(_as_reported(ear, strip, settings) for ear in weakest_first)
    return [best.get(position) for position in range(len(strip.slots))]


def _as_reported(ear: Ear, strip: Strip, settings: Settings) -> tuple[int, Ear | None]:
    """Its slot, and the ear cut to its picture, with its true side; or None if it is too small."""
    position, upright = strip.box(ear.box)
    picture, stance = slot = strip.slots[position]
    whole = slot.box_in_picture(upright)
    box = whole.within(Box(0.0, 0.0, picture.width, picture.height))
    smallest = _SIZE_SLACK * settings.min_ear_for(picture.width, picture.height)
    if upright.size < smallest or box.area <= _LEAST_INSIDE * whole.area:
        return position, None
    side = ear.side.opposite if settings.mirrored else ear.side
    return position, Ear(box, side, ear.score, raw_box=box, stance=stance)
