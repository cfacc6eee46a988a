"""The record of how a source is analysed."""

import msgspec

from eartrack.analysis.models import Models
from eartrack.core.settings import Settings
from eartrack.formats.record import SettingsUsed, SourceFacts


def settings_used(source: SourceFacts, settings: Settings, models: Models) -> SettingsUsed:
    return SettingsUsed(
        threshold=models.detector.threshold(settings),
        min_ear=float(settings.min_ear_for(source.width, source.height)),
        smoothing=settings.smoothing,
        mirrored=settings.mirrored,
        exhaustive=settings.exhaustive,
        masks=settings.masks,
        ears_alone=not models.finder.trusts_heads,
    )


def analysed_with(source: SourceFacts, settings: Settings, models: Models) -> SourceFacts:
    return msgspec.structs.replace(
        source,
        model_hash=models.detector.model_hash,
        head_model_hash=models.finder.heads.model_hash,
        landmark_model_hash=models.landmarker.model_hash,
        mask_model_hash=models.segmenter.model_hash if settings.masks else None,
        settings=settings_used(source, settings, models),
    )
