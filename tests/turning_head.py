"""A head that turns: the demo's portrait, wrapped round a rough model of a skull."""

import math
from functools import cache

import cv2
import numpy as np

from eartrack.sources.portrait import portrait

SIZE = 400
_MIDDLE = 267
_WALL, _HAIR, _COAT = (175, 165, 150), (30, 28, 34), (40, 25, 20)
# Round the skull from the nose: the portrait's column, and how far out and forward that lies.
_COLUMNS = (0, 14, 30, 60, 78, 111, 112, 113, 114)
_OUT = (0, 14, 30, 62, 80, 104, 80, 55, 0)
_FORWARD = (100, 96, 90, 62, 0, -66, -70, -100, -120)
# Down the portrait: the skull's girth, and how far the nose and lips stand out.
_ROWS = (60, 75, 110, 160, 260, 300, 335, 350)
_GIRTH = (0.1, 0.5, 0.85, 1, 1, 0.95, 0.9, 0.85)
_NOSE = (185, 235, 246, 268, 285, 315, 340, 350), (0, 34, 8, 12, 0, 6, -10, -70)


@cache
def turned_head(yaw_deg):
    face = portrait().copy()
    face[:, _MIDDLE + 112 :], face[:150] = _HAIR, _HAIR
    face[:184, _MIDDLE + 82 :], face[266:, _MIDDLE + 80 :] = _HAIR, _HAIR
    cos, sin = math.cos(math.radians(yaw_deg)), math.sin(math.radians(abs(yaw_deg)))
    around = np.linspace(-8, 8, 161)
    columns, out, forward = (
        np.interp(abs(around), range(9), v) for v in (_COLUMNS, _OUT, _FORWARD)
    )
    picture = np.full((SIZE, SIZE, 3), _WALL, np.uint8)
    cv2.rectangle(picture, (160, 300), (240, SIZE), (105, 135, 195), cv2.FILLED)
    cv2.ellipse(picture, (200, SIZE + 30), (170, 70), 0, 0, 360, _COAT, cv2.FILLED)
    for row in range(_ROWS[0], _ROWS[-1]):
        nose = np.interp(row, *_NOSE) * np.exp(-((columns / 22) ** 2))
        back = np.interp(row, (250, 330), (1, 0.1))
        depth = np.where(forward > 0, forward + nose, forward * back)
        x = np.interp(row, _ROWS, _GIRTH) * (np.sign(around) * out * cos - depth * sin) + SIZE / 2
        seen = slice(x.argmin(), None)
        across = np.arange(math.ceil(x.min()), int(x.max()))
        source = np.interp(across, np.maximum.accumulate(x[seen]), columns[seen])
        picture[row - 30, across] = face[row, _MIDDLE + source.round().astype(int)]
    return picture if yaw_deg >= 0 else picture[:, ::-1].copy()
