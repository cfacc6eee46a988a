"""The record of how a source is analysed."""

import msgspec

from eartrack.detection.detector import load_detector
from eartrack.export.provenance import SettingsUsed, SourceFacts
from eartrack.segmentation.segmenter import load_segmenter
from eartrack.settings import Settings


def analysed_with(source: SourceFacts, settings: Settings) -> SourceFacts:
    detector = load_detector(settings)
    used = SettingsUsed(
        threshold=detector.threshold(settings),
        min_ear=settings.min_ear_for(source.width, source.height),
        smoothing=settings.smoothing,
        mirrored=settings.mirrored,
        exhaustive=settings.exhaustive,
        masks=settings.masks,
    )
    masks = load_segmenter(settings).model_hash if settings.masks else None
    return msgspec.structs.replace(
        source, model_hash=detector.model_hash, mask_model_hash=masks, settings=used
    )
