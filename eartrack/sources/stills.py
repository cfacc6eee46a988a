"""Still pictures, from files or arrays."""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.core.settings import OVER_THE_LIMIT
from eartrack.sources.base import check_size
from eartrack.sources.files import require_content


def read_image(path: Path) -> Image:
    """A picture file as a viewer shows it, with its EXIF orientation applied."""
    require_content(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from error
    except cv2.error as error:
        raise SourceError(f"{path}: the picture is {OVER_THE_LIMIT}") from error
    if image is None:
        raise SourceError(f"{path}: damaged, or not a picture")
    check_size(path, image.shape[1], image.shape[0])
    if image.dtype != np.uint8:
        # Cameras put 10 or 12 bits into 16-bit files, which would look black at full scale.
        brightest = float(np.nanmax(image))
        bits = max(math.ceil(math.log2(max(brightest, 0) + 1)), 8)
        white = 1 if image.dtype.kind == "f" and brightest < 16 else 2**bits - 1
        image = cv2.convertScaleAbs(image, alpha=255 / white)
    return np.asarray(image, np.uint8)


def as_image(array: NDArray[np.uint8]) -> Image:
    """A caller's grey, BGR or BGRA array as BGR."""
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8:
        kind = getattr(array, "dtype", type(array).__name__)
        raise SourceError(f"a picture must be a path or a NumPy array of uint8, not {kind}")
    if not array.size or array.ndim < 2 or array.shape[2:] not in {(), (1,), (3,), (4,)}:
        raise SourceError(f"a picture must be height × width (× 3), not of shape {array.shape}")
    if array.shape[2:] in {(), (1,)}:
        return np.asarray(cv2.cvtColor(array, cv2.COLOR_GRAY2BGR), np.uint8)
    return np.ascontiguousarray(array[..., :3])
