"""Changes of light, lens and surroundings that leave an ear an ear."""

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
_FULL_LIGHT = 128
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


def degrade(window: Image, ear_px: float, random: Random) -> None:
    """Apply a poor camera's faults, in place and in proportion to the ear's size."""
    height, width = window.shape[:2]
    if random.random() < 0.4:
        cv2.LUT(window, random.choice(_CURVES), window)
    if random.random() < 0.12:
        streak = _streak(round(ear_px * random.uniform(0.08, 0.28)), random.randrange(8))
        cv2.filter2D(window, -1, streak, window)
    captured = window
    if random.random() < 0.3:
        scale = min(random.uniform(13, 32) / ear_px, 0.9)
        shrunk = round(width * scale), round(height * scale)
        captured = np.asarray(cv2.resize(window, shrunk), np.uint8)
    if random.random() < 0.25:
        noise = _noise(random.choice((2, 4, 7, 11)))
        top, left = random.randrange(128), random.randrange(128)
        patch = noise[top : top + captured.shape[0], left : left + captured.shape[1]]
        cv2.add(captured, patch, captured, dtype=cv2.CV_8U)
    if random.random() < 0.12:
        _, jpeg = cv2.imencode(".jpg", captured, (cv2.IMWRITE_JPEG_QUALITY, random.randint(15, 70)))
        captured = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    if captured is not window:
        cv2.resize(captured, (width, height), window)


def cover(window: Image, ear_px: float, clutter: Image, random: Random) -> None:
    """Lay a patch of clutter over part of the ear or its surroundings, as hair or a hand would."""
    side = len(window)
    angle, reach = random.uniform(0, math.tau), random.uniform(0.35, 1.3)
    centre = [round(side / 2 + ear_px * reach * part(angle)) for part in (math.cos, math.sin)]
    radii = [round(ear_px * reach * random.uniform(*span)) for span in ((0.4, 0.9), (0.5, 1.5))]
    mask = np.zeros((side, side), np.uint8)
    cv2.ellipse(mask, centre, radii, math.degrees(angle), 0, 360, (1,), cv2.FILLED)
    cv2.copyTo(clutter, mask, window)


def lay_hair(window: Image, ear_px: float, hair: Image, random: Random) -> None:
    """Let strands of `hair`, a view of the head above, fall over part of the window."""
    strands = _strands(len(window), ear_px, random.randrange(_PATTERNS))
    darkened = hair // np.uint8(random.choice((1, 1, 2, 4)))
    cv2.blendLinear(darkened, window, strands, 1 - strands, window)


def shade(window: Image, ear_px: float, random: Random) -> None:
    """Light the window unevenly, as a lamp at one side or a hat's brim does."""
    shadows = _shadows(len(window), ear_px, random.randrange(_PATTERNS))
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


@cache
def _strands(side: int, ear_px: float, seed: int) -> NDArray[np.float32]:
    """How much of each pixel is covered by wavy strands that hang from above the ear."""
    random, fine = np.random.default_rng(seed), 4
    cover = np.zeros((fine * side,) * 2, np.uint8)
    lean, curl, end = random.normal(0, 0.5), random.uniform(0, 0.12), random.uniform(-0.4, 0.3)
    parting, spread = random.normal(0, 0.25), random.uniform(0.15, 0.6)
    for _ in range(random.integers(10, 70)):
        down = np.linspace(-1.1, end + random.normal(0, 0.25), 24)
        waves = curl * np.sin(down * random.uniform(4, 16) + random.uniform(0, math.tau))
        across = random.normal(parting, spread) + random.normal(lean, 0.15) * down + waves
        path = (np.column_stack([across, down]) * ear_px + side / 2) * fine
        cv2.polylines(cover, [path.astype(np.int32)], False, (255,), round(ear_px / 12))
    shrunk = cv2.resize(cover, (side, side), interpolation=cv2.INTER_AREA)
    return shrunk.astype(np.float32) / np.float32(255)


@cache
def _shadows(side: int, ear_px: float, seed: int) -> Image:
    random = np.random.default_rng(seed)
    patches = round(side / ear_px * random.uniform(0.7, 1.8)) + 1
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
