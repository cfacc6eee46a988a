"""Loading a SegNet."""

from functools import lru_cache

from eartrack.core.settings import Settings
from eartrack.networks.devices import choose_device
from eartrack.networks.layers import SegNetConfig
from eartrack.networks.model_files import ModelFile, locate, read_weights
from eartrack.segmentation.segmenter import Segmenter


def load_segmenter(settings: Settings) -> Segmenter:
    return _load(locate(settings.mask_model or "segnet"), settings.device)


@lru_cache(maxsize=4)
def _load(file: ModelFile, device: str) -> Segmenter:
    return Segmenter(read_weights(file.path, SegNetConfig, "SegNet"), choose_device(device), 2)
