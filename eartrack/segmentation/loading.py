"""Loading a SegNet, and torch with it, only once masks are wanted."""

from functools import lru_cache
from typing import TYPE_CHECKING

from eartrack.core.importing import importing_quickly
from eartrack.core.settings import Settings
from eartrack.networks.devices import choose_device
from eartrack.networks.model_files import ModelFile, locate

if TYPE_CHECKING:
    from eartrack.segmentation.segmenter import Segmenter


def load_segmenter(settings: Settings) -> "Segmenter":
    return _load(locate(settings.mask_model or "segnet"), settings.device)


@lru_cache(maxsize=4)
def _load(file: ModelFile, device: str) -> "Segmenter":
    with importing_quickly():
        from eartrack.segmentation.segmenter import Segmenter
        from eartrack.segmentation.segnet import SegNet

    return Segmenter(SegNet.load(file.path), choose_device(device))
