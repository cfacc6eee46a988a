"""Ways to spoil a labelled photo. Each returns the new picture and its labels."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from eartrack.core.results import Box, Image
from eartrack.formats.labels import Label

Labelled = tuple[Image, tuple[Label, ...]]


def _grey(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR), labels


def _dim(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    return (0.3 * image + random.normal(0, 6, image.shape)).clip(0, 255).astype(np.uint8), labels


def _blur(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    return cv2.blur(image, (9, 1)), labels


def _jpeg(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 10))
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR), labels


def _roll(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    height, width = image.shape[:2]
    cos, sin = math.cos(math.pi / 6), math.sin(math.pi / 6)
    size = round(width * cos + height * sin), round(width * sin + height * cos)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), random.choice((-30.0, 30.0)), 1)
    matrix[:, 2] += np.subtract(size, (width, height)) / 2

    def turned(box: Box) -> Box:
        # The box of the turned ellipse that fills the old one, as an ear roughly does.
        across, down = (
            math.hypot(box.width * cos, box.height * sin),
            math.hypot(box.width * sin, box.height * cos),
        )
        return Box.around(*(matrix @ (*box.centre, 1)).tolist(), across, down)

    return cv2.warpAffine(image, matrix, size), tuple(
        replace(one, box=turned(one.box)) for one in labels
    )


def _cover(image: Image, labels: tuple[Label, ...], random: np.random.Generator) -> Labelled:
    covered = image.copy()
    for box in (label.box for label in labels):
        quarter = box._replace(
            y=box.y + random.choice((0, 0.75)) * box.height, height=box.height / 4
        )
        covered[quarter.slices] = random.integers(0, 256)
    return covered, labels


DEGRADATIONS: dict[str, Callable[[Image, tuple[Label, ...], np.random.Generator], Labelled]] = {
    "Clean": lambda image, labels, random: (image, labels),
    "Grey": _grey,
    "Dim (30%) and noisy (deviation 6)": _dim,
    "Motion blur, 9 px": _blur,
    "JPEG quality 10": _jpeg,
    "Rolled ±30°": _roll,
    "Top or bottom quarter of the ear covered": _cover,
}
