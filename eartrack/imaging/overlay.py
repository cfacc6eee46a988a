"""Drawing ears on a picture, for the window and for exported video."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from eartrack.core.results import Box, Ear, FrameResult, Image, Side, State

COLOURS = {Side.LEFT: (233, 180, 86), Side.RIGHT: (0, 159, 230)}
"""Sky blue and orange, in BGR, from the Okabe-Ito palette for colour-blind viewers."""
TRAIL_S = 1.0
_INK = (16, 16, 16)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SHIFT = 4
"""Bits of sub-pixel precision. Rounding to whole pixels would make a steady box shiver."""


class View(NamedTuple):
    """How a source's pixels map to the picture being drawn on."""

    scale: float = 1.0
    mirror: bool = False
    text_px: float | None = None
    """The height of labels; None suits the picture's size."""

    def place(self, box: Box, width: float) -> Box:
        x, y, across, down = (term * self.scale for term in box)
        return Box(width - x - across if self.mirror else x, y, across, down)


AS_IS = View()


class Recent:
    """The last second of results, for trails."""

    def __init__(self) -> None:
        self.results: deque[FrameResult] = deque()

    def add(self, result: FrameResult) -> None:
        self.results.append(result)
        while result.time_s - self.results[0].time_s > TRAIL_S:
            self.results.popleft()


def label(ear: Ear) -> str:
    name = f"{ear.side[0].upper()}{ear.track_id or ''}"
    return name if ear.score is None else f"{name} {ear.score:.2f}"


def draw_overlay(
    image: Image, ears: Sequence[Ear], view: View = AS_IS, trails: Iterable[FrameResult] = ()
) -> None:
    """Draw in place, on a picture that is already scaled and mirrored as `view` says."""
    width = image.shape[1]
    text_px = view.text_px or max(min(image.shape[:2]) / 55, 9)
    line = max(round(text_px / 7), 1)
    paths: dict[int | None, list[tuple[float, float]]] = {ear.track_id: [] for ear in ears}
    for past in (ear for result in trails for ear in result.ears if ear.track_id in paths):
        paths[past.track_id].append(view.place(past.box, width).centre)
    for ear in ears:
        box, colour = view.place(ear.box, width), COLOURS[ear.side]
        if ear.mask is not None:
            _draw_mask(image, ear, view)
        strokes = [
            paths[ear.track_id],
            *_frame_of(box, ear.state is State.DETECTED or ear.corrected),
        ]
        points = [(np.array(s) * 2**_SHIFT).round().astype(np.int32) for s in strokes if s]
        # A dark edge keeps the line visible on any background.
        for shade, thickness in ((_INK, line + 2), (colour, line)):
            cv2.polylines(image, points, False, shade, thickness, cv2.LINE_AA, _SHIFT)
    for ear in ears:
        _draw_label(image, ear, view.place(ear.box, width), text_px, view.mirror)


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


def _draw_label(image: Image, ear: Ear, box: Box, text_px: float, mirror: bool) -> None:
    text, weight = label(ear), max(round(text_px / 12), 1)
    scale, pad = text_px / 22, round(text_px / 3)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = text_width + 2 * pad, text_height + 2 * pad
    # Labels reach away from the face, so that those of one head don't collide.
    outwards = box.x if (ear.side is Side.LEFT) != mirror else box.x + box.width - width
    left = round(max(min(outwards, image.shape[1] - width), 0))
    top = round(box.y - height - 2 if box.y > height + 2 else box.y + box.height + 2)
    top = min(top, image.shape[0] - height)
    cv2.rectangle(image, (left, top), (left + width, top + height), COLOURS[ear.side], cv2.FILLED)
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
    patch[inside] = 0.7 * patch[inside] + 0.3 * np.array(COLOURS[ear.side])
    outlines, _ = cv2.findContours(
        inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1
    )
    cv2.drawContours(image, outlines, -1, (255, 255, 255), 1, cv2.LINE_AA, offset=(left, top))
