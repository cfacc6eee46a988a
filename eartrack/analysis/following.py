"""Looking again for known ears: in the next key frame, and in the frames between two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eartrack.analysis.scenes import Change
from eartrack.core import tuning
from eartrack.core.results import Box, Ear
from eartrack.core.settings import Settings
from eartrack.detection.detector import Detector, Guess
from eartrack.detection.grouping import is_apart, non_maximum_suppression
from eartrack.detection.ownership import vouched
from eartrack.imaging.patches import likeness, patch_at
from eartrack.imaging.views import Picture
from eartrack.sources.base import Frame


@dataclass(slots=True)
class Scanned:
    """A frame, and the ears found in it so far, with the networks' own scores."""

    frame: Frame
    picture: Picture
    change: Change
    ears: list[Ear]
    headless: list[Ear] | None = None
    """What a scan for ears alone found, if that was done ahead."""
    is_key: bool = False
    """Whether its heads were looked for."""


def follow(
    detector: Detector, guesses: Sequence[Guess], settings: Settings, *, between: bool = False
) -> list[Ear | None]:
    """For each guess, the ear that is there, with the guess's owner; None if it is too faint."""
    least, followed = tuning.HOLD_SHARE * detector.threshold(settings), []
    found = detector.follow(guesses, settings, between=between)
    for (_, guess), ear in zip(guesses, found, strict=True):
        if ear and guess.person_id:
            person_id, yaw_deg = guess.person_id, guess.head_yaw_deg
            ear = replace(ear, side=guess.side, person_id=person_id, head_yaw_deg=yaw_deg)
        followed.append(ear if ear and vouched(ear) >= least else None)
    return followed


def fill_between(
    detector: Detector,
    earlier: tuple[float, list[Ear]],
    frames: list[Scanned],
    key: Scanned,
    settings: Settings,
) -> None:
    """Give these frames their ears, from the time and the ears of the key frame before them.

    An ear that is in both key frames is looked for on the line between its two places, in all
    frames at once. Where a frame looks just as the key frame does, the networks would only repeat
    themselves, so they are not asked. An ear that is in only one key frame is followed from there.
    """
    start_s, ears = earlier
    pairs = [(ear, same_ear(ear, key.ears)) for ear in ears]
    shares = [_share(scanned.frame.time_s, start_s, key.frame.time_s) for scanned in frames]
    kept = [(before, after, patch_at(key.picture, after.box)) for before, after in pairs if after]
    changed = []
    for scanned, share in zip(frames, shares, strict=True):
        for before, after, patch in kept:
            guess = _between(before, after, share)
            if likeness(patch, patch_at(scanned.picture, guess.box)) >= tuning.SAME_PATCH:
                _add(scanned, guess)
            else:
                changed.append((scanned, guess))
    check(detector, changed, settings)
    continued = [after for _, after in pairs]
    new = [ear for ear in key.ears if not any(ear is other for other in continued)]
    _trace(detector, frames[::-1], new, settings)
    _trace(detector, frames, [before for before, after in pairs if not after], settings)


def check(detector: Detector, spots: list[tuple[Scanned, Ear]], settings: Settings) -> None:
    """Give each frame the ear that is at its guess, which comes from a key frame close by."""
    guesses = [(scanned.picture, guess) for scanned, guess in spots]
    found = follow(detector, guesses, settings, between=True)
    for (scanned, _), ear in zip(spots, found, strict=True):
        _add(scanned, ear)


def _add(scanned: Scanned, ear: Ear | None) -> None:
    if ear and _is_new(ear, scanned.ears):
        scanned.ears.append(ear)


def same_ear(ear: Ear, others: list[Ear]) -> Ear | None:
    """The same ear among those of a neighbouring key frame."""
    if owned := next((other for other in others if _is_same_slot(ear, other)), None):
        return owned
    centre, reach = ear.box.centre, tuning.FASTEST_MOVE * ear.box.size
    near = (
        other
        for other in others
        if other.side is ear.side
        and not (ear.person_id and other.person_id)
        and math.dist(other.box.centre, centre) < reach
    )
    return min(near, key=lambda other: math.dist(other.box.centre, centre), default=None)


def twins_ahead(batch: Sequence[Scanned], found: list[list[Ear]]) -> list[list[Ear | None]]:
    """For each ear of each frame, the same one in the next key frame; None in a key frame."""
    twins: list[list[Ear | None]] = []
    ahead: list[Ear] = []
    for scanned, ears in zip(batch[::-1], found[::-1], strict=True):
        twins.append([None if scanned.is_key else same_ear(ear, ahead) for ear in ears])
        ahead = ears if scanned.is_key else ahead
    return twins[::-1]


def moved(ear: Ear, across: float, down: float) -> Ear:
    box = ear.box
    if math.hypot(across, down) < tuning.SLOWEST_MOVE * box.size:
        return ear
    return replace(ear, box=box._replace(x=box.x + across, y=box.y + down))


def _trace(detector: Detector, frames: list[Scanned], ears: list[Ear], settings: Settings) -> None:
    """Follow each ear through these frames until it is lost."""
    for scanned in frames:
        if not (ears := [ear for ear in ears if _is_new(ear, scanned.ears)]):
            return
        found = follow(detector, [(scanned.picture, ear) for ear in ears], settings)
        ears = non_maximum_suppression(ear for ear in found if ear)
        scanned.ears += [ear for ear in ears if _is_new(ear, scanned.ears)]


def _between(before: Ear, after: Ear, share: float) -> Ear:
    box = Box(*(a + (b - a) * share for a, b in zip(before.box, after.box, strict=True)))
    return replace(after, box=box, score=min(before.strength, after.strength))


def _share(time_s: float, start_s: float, end_s: float) -> float:
    return (time_s - start_s) / (end_s - start_s) if end_s > start_s else 0.0


def _is_same_slot(ear: Ear, other: Ear) -> bool:
    return ear.person_id is not None and ear.person_id == other.person_id and ear.side is other.side


def _is_new(ear: Ear, others: list[Ear]) -> bool:
    return is_apart(ear, others) and not any(_is_same_slot(ear, other) for other in others)
