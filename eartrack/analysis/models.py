"""The models of a run, loaded once and handed to every stage."""

from functools import cached_property

from eartrack.core.errors import SettingsError
from eartrack.core.settings import Settings
from eartrack.core.threads import usable_cores
from eartrack.detection.detector import load_detector
from eartrack.segmentation.loading import load_segmenter

if False:
    from eartrack.segmentation.segmenter import Segmenter


class Models:
    """They hold no state between pictures, so any number of threads and sources may share them.

    The user's own model files are read here and never again, so they may be moved meanwhile.
    """

    def __init__(self, settings: Settings, threads: int | None = None) -> None:
        """`threads` is the run's budget, which the networks and the decoder each keep to."""
        self.threads = threads or usable_cores()
        self._settings = settings
        self.detector = load_detector(settings)
        self.device = self.detector.device
        if settings.masks:
            self.segmenter  # noqa: B018

    @cached_property
    def segmenter(self) -> "Segmenter":
        """The shipped one is loaded only when masks are first wanted."""
        return load_segmenter(self._settings)

    def check_for_video(self, settings: Settings) -> None:
        if settings.masks and not self.segmenter.config.crop:
            raise SettingsError("a whole-picture SegNet is for still pictures only")
