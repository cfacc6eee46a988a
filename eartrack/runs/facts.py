"""The record of how a source is analysed."""

import msgspec

from eartrack.core.settings import Settings
from eartrack.detection.detector import load_detector
from eartrack.formats.record import SettingsUsed, SourceFacts
from eartrack.segmentation.loading import load_segmenter


def settings_used(source: SourceFacts, settings: Settings) -> SettingsUsed:
    return SettingsUsed(
        threshold=load_detector(settings).threshold(settings),
        min_ear=settings.min_ear_for(source.width, source.height),
        smoothing=settings.smoothing,
        mirrored=settings.mirrored,
        exhaustive=settings.exhaustive,
        masks=settings.masks,
    )


def analysed_with(source: SourceFacts, settings: Settings) -> SourceFacts:
    return msgspec.structs.replace(
        source,
        model_hash=load_detector(settings).model_hash,
        mask_model_hash=load_segmenter(settings).model_hash if settings.masks else None,
        settings=settings_used(source, settings),
    )
