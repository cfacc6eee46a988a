"""What to tell a person, so that the next picture of their ear is better than this one."""

from enum import Enum

import cv2

from eartrack.core.heads import EAR_SHARE
from eartrack.core.results import Box, Ear, Person, Side
from eartrack.sources.base import Frame

SIDE_ON_DEG = (50.0, 120.0)
"""How far a head may be turned. Ears stand out, so they face the camera before a full profile."""
_AIM_DEG = (60.0, 105.0)
"""What is asked for: well within that, since a yaw can be out by ten degrees."""
GOOD_QUALITY = 0.6
WEAK_PART = 0.5
_OBLIQUE_SHARE = 0.9
_SMALL_EAR_PX = 32
"""Where the quality's part for size is a half."""
_BRIGHT = 150
"""An ear's mean level, above which poor exposure means too much light."""


class Prompt(Enum):
    """Those that come first win, when several cameras each have one."""

    DONE = "Both ears are taken. Thank you"
    SAVED = "Saved. Thank you"
    HOLD_STILL = "Hold still"
    COME_CLOSER = "Come closer"
    MORE_LIGHT = "More light, please"
    LESS_LIGHT = "Less light, please"
    CENTRE = "Move to the middle of the picture"
    MOVE_HAIR = "Move your hair off your ear"
    TURN_RIGHT = "Turn your head to your right"
    TURN_LEFT = "Turn your head to your left"
    SOMEONE_ELSE = "Is this someone else?"
    NEXT_PERSON = "Next person, please"
    COME_INTO_VIEW = "Come into the picture"
    NO_PICTURE = "Waiting for a camera"


def turn_of(person: Person, side: Side) -> float:
    """How far the head has turned to show this ear. Below 0, it shows the other."""
    return person.yaw_deg if side is Side.LEFT else -person.yaw_deg


def is_side_on(side: Side, person: Person | None, ear: Ear | None) -> bool:
    """By the head's yaw; in a close-up, which has no head, by the ear's own shape."""
    if person:
        return SIDE_ON_DEG[0] <= turn_of(person, side) <= SIDE_ON_DEG[1]
    return bool(ear and ear.quality_parts and ear.quality_parts.squareness >= WEAK_PART)


def is_good(ear: Ear) -> bool:
    return (ear.quality or 0) >= GOOD_QUALITY


def merit(ear: Ear) -> float:
    """Its quality, which alone can hardly tell a three-quarter view from a profile."""
    is_oblique = ear.head_yaw_deg is not None and abs(ear.head_yaw_deg) < _AIM_DEG[0]
    return (ear.quality or 0) * (_OBLIQUE_SHARE if is_oblique else 1)


def prompt_for(side: Side, person: Person | None, ear: Ear | None, frame: Frame) -> Prompt:
    """`ear` is the one of that side, if it shows."""
    further, back = Prompt.TURN_RIGHT, Prompt.TURN_LEFT
    if side is Side.RIGHT:
        further, back = back, further
    if person and turn_of(person, side) > _AIM_DEG[1]:
        return back
    if not is_side_on(side, person, ear) or (person and turn_of(person, side) < _AIM_DEG[0]):
        return further
    if not ear:
        assert person
        x, y, _ = person.left if side is Side.LEFT else person.right
        size = EAR_SHARE * person.head.size
        if size < _SMALL_EAR_PX:
            return Prompt.COME_CLOSER
        return Prompt.CENTRE if _is_cut(Box.around(x, y, size, size), frame) else Prompt.MOVE_HAIR
    if not (parts := ear.quality_parts) or is_good(ear):
        return Prompt.HOLD_STILL
    # Causes before effects: a small or dim ear also looks blurred.
    if parts.size < WEAK_PART or parts.size == min(parts):
        return Prompt.COME_CLOSER
    if parts.exposure < WEAK_PART:
        is_bright = max(cv2.mean(frame.image[ear.box.slices])) > _BRIGHT
        return Prompt.LESS_LIGHT if is_bright else Prompt.MORE_LIGHT
    if parts.uncovered < WEAK_PART:
        return Prompt.CENTRE if _is_cut(ear.box, frame) else Prompt.MOVE_HAIR
    # On a head that is side-on already, a narrow ear is narrow, and no turn would help.
    return further if parts.squareness < WEAK_PART and not person else Prompt.HOLD_STILL


def _is_cut(box: Box, frame: Frame) -> bool:
    height, width = frame.image.shape[:2]
    return min(box.x, box.y, width - box.x - box.width, height - box.y - box.height) < 1
