"""Drawing people and their ears on a picture, for the window and for exported video."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from eartrack.core.heads import Head, Point, cos_and_sin
from eartrack.core.results import (
    LOBE,
    TOP,
    TRAGUS,
    Box,
    Ear,
    FrameResult,
    Image,
    Person,
    Side,
    State,
)
from eartrack.core.shapes import CURVES

Colour = tuple[int, int, int]
_PALETTE = (
    *((233, 180, 86), (0, 159, 230), (143, 200, 40), (167, 121, 204)),
    *((66, 228, 240), (60, 110, 240), (255, 140, 150), (225, 225, 225)),
)
"""In BGR, after the Okabe-Ito palette for colour-blind viewers, and light enough for dark text."""
TRAIL_S = 1.0
_INK = (16, 16, 16)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SHIFT = 4
"""Bits of sub-pixel precision. Rounding to whole pixels would make a steady box shiver."""
_LEAST_FOR_CURVES = 5
"""An ear's size in label heights, below which more than its outline would hide it."""
_LEAST_FOR_DOTS = 3
"""The same for the dots, which are left out if there is an outline to show instead."""
_WHITE = (255, 255, 255)


class View(NamedTuple):
    """How a source's pixels map to the picture being drawn on."""

    scale: float = 1.0
    mirror: bool = False
    text_px: float | None = None
    """The height of labels; None suits the picture's size."""

    def place(self, box: Box, width: float) -> Box:
        x, y, across, down = (term * self.scale for term in box)
        return Box(width - x - across if self.mirror else x, y, across, down)

    def point(self, point: Point, width: float) -> Point:
        x, y = point[0] * self.scale, point[1] * self.scale
        return width - x if self.mirror else x, y


AS_IS = View()


class Recent:
    """The last second of results, for trails."""

    def __init__(self) -> None:
        self.results: deque[FrameResult] = deque()

    def add(self, result: FrameResult) -> None:
        self.results.append(result)
        while result.time_s - self.results[0].time_s > TRAIL_S:
            self.results.popleft()


def colour_of(person_id: int | None, side: Side = Side.LEFT) -> Colour:
    """Each person has one. An ear that is nobody's is sky blue if left, and orange if right."""
    return _PALETTE[(person_id - 1) % len(_PALETTE) if person_id else side is Side.RIGHT]


def name_of(person_id: int | None, side: Side, track_id: int | None) -> str:
    """Such as "P2 L" for a person's ear, and "L5" for one that is nobody's."""
    return f"P{person_id} {side[0].upper()}" if person_id else f"{side[0].upper()}{track_id or ''}"


def label(ear: Ear) -> str:
    name = name_of(ear.person_id, ear.side, ear.track_id)
    return name if ear.score is None else f"{name} {ear.score:.2f}"


def draw_overlay(
    image: Image,
    ears: Sequence[Ear],
    people: Sequence[Person] = (),
    view: View = AS_IS,
    trails: Iterable[FrameResult] = (),
    *,
    landmarks: bool = False,
) -> None:
    """Draw in place, on a picture that is already scaled and mirrored as `view` says."""
    width = image.shape[1]
    text_px = view.text_px or max(min(image.shape[:2]) / 55, 9)
    line = max(round(text_px / 7), 1)
    paths: dict[int | None, list[tuple[float, float]]] = {ear.track_id: [] for ear in ears}
    for past in (ear for result in trails for ear in result.ears if ear.track_id in paths):
        paths[past.track_id].append(view.place(past.box, width).centre)
    for person in people:
        _stroke(image, _marks_of(person, ears, view, width), colour_of(person.person_id), line // 2)
    for ear in ears:
        if ear.mask is not None:
            _draw_mask(image, ear, view)
        frame = _frame_of(view.place(ear.box, width), ear.state is State.DETECTED or ear.corrected)
        _stroke(image, [paths[ear.track_id], *frame], colour_of(ear.person_id, ear.side), line)
    for person in people:
        above = view.place(person.head, width)
        _draw_label(image, f"P{person.person_id}", colour_of(person.person_id), above, 0, text_px)
    for ear in ears:
        # Labels reach away from the face, so that those of one head don't collide.
        lean = 1 if (ear.side is Side.LEFT) != view.mirror else -1
        colour = colour_of(ear.person_id, ear.side)
        _draw_label(image, label(ear), colour, view.place(ear.box, width), lean, text_px)
        if landmarks:
            draw_landmarks(image, ear, view, text_px)


def draw_landmarks(image: Image, ear: Ear, view: View = AS_IS, text_px: float = 11) -> None:
    """Its curves as thin lines, and a dot on its top, lobe and tragus."""
    if ear.landmarks is None:
        return
    shown = ear.landmarks * view.scale
    if view.mirror:
        shown[:, 0] = image.shape[1] - shown[:, 0]
    # OpenCV counts from the first pixel's centre, and results from its corner.
    points = (np.nan_to_num(shown - 0.5).clip(-1e6, 1e6) * 2**_SHIFT).round().astype(np.int32)
    line = max(round(text_px / 14), 1)
    if np.isfinite(shown).all():
        size = ear.box.size * view.scale / text_px
        curves = [points[curve] for curve in (CURVES if size >= _LEAST_FOR_CURVES else CURVES[:1])]
        cv2.polylines(image, curves, False, _WHITE, line, cv2.LINE_AA, _SHIFT)
        if size < _LEAST_FOR_DOTS:
            return
    colour = colour_of(ear.person_id, ear.side)
    for point in points[[TOP, LOBE, TRAGUS]].tolist():
        for shade, radius in ((_INK, 2 * line + 2), (colour, 2 * line + 1)):
            cv2.circle(image, point, radius << _SHIFT, shade, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _stroke(image: Image, strokes: list[list[Point]], colour: Colour, thickness: int) -> None:
    points = [(np.array(s) * 2**_SHIFT).round().astype(np.int32) for s in strokes if s]
    # A dark edge keeps the line visible on any background.
    for shade, width in ((_INK, max(thickness, 1) + 2), (colour, max(thickness, 1))):
        cv2.polylines(image, points, False, shade, width, cv2.LINE_AA, _SHIFT)


def _marks_of(person: Person, ears: Sequence[Ear], view: View, width: int) -> list[list[Point]]:
    """An arc over the crown, which shows the roll, and a cross where each hidden ear should be."""
    head = Head(person.head, person.roll_deg, person.yaw_deg)
    arc = [head.point_at((cos / 2, sin / 2)) for cos, sin in map(cos_and_sin, range(-150, -29, 10))]
    strokes, arm = [arc], person.head.size / 45
    boxed = {ear.side for ear in ears if ear.person_id == person.person_id}
    for side, (x, y, _) in zip(Side, (person.left, person.right), strict=True):
        if side not in boxed:
            strokes += [[(x - arm, y + lean), (x + arm, y - lean)] for lean in (-arm, arm)]
    return [[view.point(point, width) for point in each] for each in strokes]


def _frame_of(box: Box, sure: bool) -> list[list[tuple[float, float]]]:
    """A whole rectangle for a detection; only its corners for a prediction."""
    left, top = box.x - 0.5, box.y - 0.5
    right, bottom = left + box.width, top + box.height
    if sure:
        return [[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]]
    arm = min(box.width, box.height) / 3
    return [
        [(x + across, y), (x, y), (x, y + down)]
        for x, across in ((left, arm), (right, -arm))
        for y, down in ((top, arm), (bottom, -arm))
    ]


def _draw_label(
    image: Image, text: str, colour: Colour, box: Box, lean: int, text_px: float
) -> None:
    """Above the box: reaching out to its left if `lean` is -1, its right if 1, or else centred."""
    weight = max(round(text_px / 12), 1)
    scale, pad = text_px / 22, round(text_px / 3)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = text_width + 2 * pad, text_height + 2 * pad
    outwards = box.x + (box.width - width) * (1 - lean) / 2
    left = round(max(min(outwards, image.shape[1] - width), 0))
    # At the top edge, an ear's label goes below it, and a head's onto its hair.
    fits = box.y > height + 2 or not lean
    top = round(box.y - height - 2 if fits else box.y + box.height + 2)
    top = max(min(top, image.shape[0] - height), 0)
    cv2.rectangle(image, (left, top), (left + width, top + height), colour, cv2.FILLED)
    cv2.putText(
        image, text, (left + pad, top + height - pad), _FONT, scale, _INK, weight, cv2.LINE_AA
    )


def _draw_mask(image: Image, ear: Ear, view: View) -> None:
    assert ear.mask is not None
    frame = Box(0, 0, image.shape[1], image.shape[0])
    left, top, width, height = view.place(ear.box, image.shape[1]).within(frame).pixels
    patch = image[top : top + height, left : left + width]
    if not patch.size:
        return
    mask = ear.mask[:, ::-1] if view.mirror else ear.mask
    inside = cv2.resize(mask * np.uint8(255), patch.shape[1::-1]) > 127
    patch[inside] = 0.7 * patch[inside] + 0.3 * np.array(colour_of(ear.person_id, ear.side))
    outlines, _ = cv2.findContours(
        inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1
    )
    cv2.drawContours(image, outlines, -1, _WHITE, 1, cv2.LINE_AA, offset=(left, top))
