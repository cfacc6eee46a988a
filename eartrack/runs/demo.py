"""A generated clip, from a public-domain portrait."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.results import Image
from eartrack.export.video_writer import VideoWriter
from eartrack.sources.portrait import portrait

WIDTH, HEIGHT, RATE, SECONDS = 960, 540, 30, 8


@contextmanager
def demo_clip() -> Iterator[Path]:
    """One portrait sways throughout, and a smaller one comes and goes twice."""
    face = portrait()
    small = np.asarray(
        cv2.resize(face[:, ::-1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), np.uint8
    )
    shade = np.linspace((70, 52, 40), (34, 26, 22), HEIGHT).astype(np.uint8)
    backdrop = np.repeat(shade[:, None], WIDTH, axis=1)
    with tempfile.TemporaryDirectory(prefix="eartrack-") as folder:
        path = Path(folder) / "demo.mp4"
        with closing(VideoWriter(path, WIDTH, HEIGHT, RATE, live=True)) as writer:
            for index in range(RATE * SECONDS):
                turn = math.tau * index / (RATE * SECONDS)
                image = backdrop.copy()
                visit = 980 + 240 * math.cos(2 * turn)
                _place(image, small, (visit, 280), 5 * math.sin(3 * turn), 0.9)
                sway = (300 + 55 * math.sin(2 * turn), 275 + 14 * math.sin(3 * turn))
                _place(image, face, sway, 7 * math.sin(2 * turn), 0.8 + 0.07 * math.sin(turn))
                writer.write(image, index / RATE)
            writer.finish()
        yield path


def _place(
    image: Image, photo: Image, centre: tuple[float, float], degrees: float, scale: float
) -> None:
    middle = (photo.shape[1] / 2, photo.shape[0] / 2)
    matrix = cv2.getRotationMatrix2D(middle, degrees, scale)
    matrix[:, 2] += np.subtract(centre, middle)
    cv2.warpAffine(photo, matrix, (WIDTH, HEIGHT), image, borderMode=cv2.BORDER_TRANSPARENT)
