"""Still pictures, from files or arrays."""

from pathlib import Path

import cv2
import numpy as np

from eartrack.errors import SourceError
from eartrack.results import Image


def read_image(path: Path) -> Image:
    image = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_COLOR)
    return np.asarray(image, np.uint8)
