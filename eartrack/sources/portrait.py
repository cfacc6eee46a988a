"""A picture with two ears that every installation has."""

from pathlib import Path

import matplotlib

from eartrack.core.results import Image
from eartrack.sources.stills import read_image


def portrait() -> Image:
    """The public-domain one of Grace Hopper that matplotlib ships."""
    return read_image(Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg")
