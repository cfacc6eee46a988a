"""Changes of light, lens and surroundings that leave an ear an ear, and a head a head."""

import math
from functools import cache
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.results import Floats, Image
from eartrack.imaging.octaves import OUTSIDE

_TO_GREY = np.tile((0.114, 0.587, 0.299, 0.0), (3, 1))
_KEEP_COLOUR = np.eye(3, 4)
_OFFSET = np.tile((0.0, 0.0, 0.0, 1.0), (3, 1))
_PATTERNS = 512
"""Of hair and of shade. Drawing one is slow, so they are made once and picked from."""
_FULL_LIGHT = 128
_NOISE_PER_BLUR = 10
"""Noise of this deviation, of 255, counts as a pixel of blur."""
_CURVES = [
    (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)
    for gamma in np.geomspace(0.6, 2.0, 16)
]


def random_light(random: Random) -> Floats:
    """A 3×4 colour matrix: saturation, colour cast, exposure and haze."""
    saturation = 0.0 if random.random() < 0.12 else random.uniform(0.5, 1.4)
    gain = random.uniform(0.2, 0.6) if random.random() < 0.15 else random.uniform(0.6, 1.35)
    cast = random.choice((0.03, 0.08, 0.18)) if saturation else 0.0
    gains = np.array([[gain * math.exp(random.gauss(0, cast))] for _ in range(3)])
    haze = random.uniform(-20, 25) * gain + random.random() ** 2 * max(1 - gain, 0) * 110
    colour = saturation * _KEEP_COLOUR + (1 - saturation) * _TO_GREY
    matrix: Floats = gains * colour + haze * _OFFSET
    return matrix


def degrade(window: Image, object_px: float, random: Random) -> None:
    """Apply a poor camera's faults, in place and in proportion to the object's size."""
    height, width = window.shape[:2]
    if random.random() < 0.4:
        cv2.LUT(window, random.choice(_CURVES), window)
    if random.random() < 0.12:
        streak = _streak(round(object_px * random.uniform(0.08, 0.28)), random.randrange(8))
        cv2.filter2D(window, -1, streak, window)
    captured = window
    if random.random() < 0.3:
        scale = min(random.uniform(13, 32) / object_px, 0.9)
        shrunk = round(width * scale), round(height * scale)
        captured = np.asarray(cv2.resize(window, shrunk), np.uint8)
    if random.random() < 0.25:
        _add_noise(captured, random.choice((2, 4, 7, 11)), random)
    if random.random() < 0.12:
        _, jpeg = cv2.imencode(".jpg", captured, (cv2.IMWRITE_JPEG_QUALITY, random.randint(15, 70)))
        captured = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    if captured is not window:
        cv2.resize(captured, (width, height), window)


def relight(window: Image, random: Random) -> None:
    cv2.transform(window, random_light(random), window)
    if random.random() < 0.4:
        cv2.LUT(window, random.choice(_CURVES), window)


def soften(window: Image, random: Random) -> float:
    """Blur, shake or add noise, and return the deviation of a blur that would hide as much."""
    blur = shake = noise = 0.0
    if random.random() < 0.3:
        blur = 0.5 + 2.2 * random.random() ** 2
        cv2.GaussianBlur(window, (0, 0), blur, window)
    if random.random() < 0.15:
        shake = random.choice((3, 3, 5, 5, 7, 9, 13))
        cv2.filter2D(window, -1, _streak(shake, random.randrange(8)), window)
    if random.random() < 0.35:
        _add_noise(window, noise := random.choice((1, 2, 4, 7, 11, 16)), random)
    return math.hypot(blur, shake / math.sqrt(12), noise / _NOISE_PER_BLUR)


def cover(window: Image, object_px: float, clutter: Image, random: Random) -> None:
    """Lay a patch of clutter on the object or its surroundings, as hair or a hand would."""
    side = len(window)
    angle, reach = random.uniform(0, math.tau), random.uniform(0.35, 1.3)
    centre = [round(side / 2 + object_px * reach * part(angle)) for part in (math.cos, math.sin)]
    radii = [round(object_px * reach * random.uniform(*span)) for span in ((0.4, 0.9), (0.5, 1.5))]
    mask = np.zeros((side, side), np.uint8)
    cv2.ellipse(mask, centre, radii, math.degrees(angle), 0, 360, (1,), cv2.FILLED)
    cv2.copyTo(clutter, mask, window)


def cover_one_end(window: Image, object_px: float, random: Random) -> None:
    """Lay something plain and straight over it, as a cap, a collar or a strap does."""
    angle = random.choice((0, 90, 90, 180, 270, 270)) + random.gauss(0, 15)
    depth, breadth = (object_px * random.uniform(*span) for span in ((0.25, 1), (0.5, 2)))
    reach = object_px * random.uniform(0, 0.4) + depth / 2
    x, y = (len(window) / 2 + reach * part(math.radians(angle)) for part in (math.cos, math.sin))
    corners = cv2.boxPoints(((x, y), (depth, breadth), angle))
    grey, tint = random.uniform(0, 255), random.choice((5, 20, 60))
    colour = [random.gauss(grey, tint) for _ in range(3)]
    cv2.fillConvexPoly(window, corners.round().astype(np.int32), colour)


def lay_hair(window: Image, object_px: float, hair: Image, random: Random) -> None:
    """Let strands of `hair`, a view of the head above, fall over part of the window."""
    strands = _strands(len(window), object_px, random.randrange(_PATTERNS))
    darkened = hair // np.uint8(random.choice((1, 1, 2, 4)))
    cv2.blendLinear(darkened, window, strands, 1 - strands, window)


def shade(window: Image, object_px: float, random: Random) -> None:
    """Light the window unevenly, as a lamp at one side or a hat's brim does."""
    shadows = _shadows(len(window), object_px, random.randrange(_PATTERNS))
    cv2.multiply(window, shadows, window, 1 / _FULL_LIGHT)


def cut_surroundings(window: Image, ear: tuple[float, ...], random: Random) -> None:
    """End the picture near the ear (centre x, centre y, width, height): an edge or a close-up."""
    x, y, width, height = ear
    close_up = random.random() < 0.6
    views = (window, window[::-1], window.swapaxes(0, 1), window.swapaxes(0, 1)[::-1])
    side = len(window)
    rooms = (y - height / 2, side - y - height / 2, x - width / 2, side - x - width / 2)
    edge, reach = random.randrange(4), random.uniform(0.1, 0.6) * max(width, height)
    for index, (view, room) in enumerate(zip(views, rooms, strict=True)):
        if close_up or index == edge:
            view[: max(round(room - reach * random.uniform(-0.1, 1)), 0)] = OUTSIDE


def frame_tightly(
    window: Image, head: tuple[float, ...], turn: float, shade: int, random: Random
) -> None:
    """End the picture close to a head or within it, with its edges turned by `turn` radians."""
    x, y, width, height = head
    size, is_portrait, edge = max(width, height), random.random() < 0.6, random.randrange(4)
    left, right, top, bottom = (
        size * random.uniform(0.28, 0.7) if is_portrait or index == edge else 2 * len(window)
        for index in range(4)
    )
    corners = np.array([(-left, -top), (right, -top), (right, bottom), (-left, bottom)])
    cos, sin = math.cos(turn), math.sin(turn)
    turned = corners @ np.array([(cos, sin), (-sin, cos)]) + (x, y)
    fill_beyond(window, turned, np.full_like(window, shade))


def fill_beyond(view: Image, corners: Floats, filling: Image | None = None) -> None:
    """Fill all but this convex polygon, by default with the grey beyond a picture's edge."""
    outside = np.ones(view.shape[:2], np.uint8)
    cv2.fillConvexPoly(outside, corners.round().astype(np.int32), (0,))
    cv2.copyTo(np.full_like(view, OUTSIDE) if filling is None else filling, outside, view)


def _add_noise(window: Image, deviation: int, random: Random) -> None:
    top, left = random.randrange(128), random.randrange(128)
    patch = _noise(deviation)[top : top + window.shape[0], left : left + window.shape[1]]
    cv2.add(window, patch, window, dtype=cv2.CV_8U)


@cache
def _strands(side: int, object_px: float, seed: int) -> NDArray[np.float32]:
    """How much of each pixel is covered by wavy strands that hang from above the ear."""
    random, fine = np.random.default_rng(seed), 4
    cover = np.zeros((fine * side,) * 2, np.uint8)
    lean, curl, end = random.normal(0, 0.5), random.uniform(0, 0.12), random.uniform(-0.4, 0.3)
    parting, spread = random.normal(0, 0.25), random.uniform(0.15, 0.6)
    for _ in range(random.integers(10, 70)):
        down = np.linspace(-1.1, end + random.normal(0, 0.25), 24)
        waves = curl * np.sin(down * random.uniform(4, 16) + random.uniform(0, math.tau))
        across = random.normal(parting, spread) + random.normal(lean, 0.15) * down + waves
        path = (np.column_stack([across, down]) * object_px + side / 2) * fine
        cv2.polylines(cover, [path.astype(np.int32)], False, (255,), round(object_px / 12))
    shrunk = cv2.resize(cover, (side, side), interpolation=cv2.INTER_AREA)
    return shrunk.astype(np.float32) / np.float32(255)


@cache
def _shadows(side: int, object_px: float, seed: int) -> Image:
    random = np.random.default_rng(seed)
    patches = round(side / object_px * random.uniform(0.7, 1.8)) + 1
    stops = cv2.resize(random.normal(-0.3, 0.6, (patches, patches)), (side, side))
    light = (_FULL_LIGHT * 2**stops).clip(30, 200).astype(np.uint8)
    return np.dstack([light] * 3)


@cache
def _streak(length: int, direction: int) -> NDArray[np.float32]:
    radius = max(length // 2, 1)
    angle = direction * math.pi / 8
    x, y = round(radius * math.cos(angle)), round(radius * math.sin(angle))
    kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
    cv2.line(kernel, (radius - x, radius - y), (radius + x, radius + y), (1,))
    kernel /= kernel.sum()
    return kernel


@cache
def _noise(deviation: int) -> NDArray[np.int16]:
    return np.random.default_rng(deviation).normal(0, deviation, (512, 512, 3)).astype(np.int16)
