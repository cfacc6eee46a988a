"""The models of a run, loaded once and handed to every stage."""

import copy
import logging
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from eartrack.analysis.finder import Finder
from eartrack.core.errors import SettingsError
from eartrack.core.settings import Settings
from eartrack.core.threads import usable_cores
from eartrack.detection.config import HeadModelConfig, ModelConfig
from eartrack.detection.detector import Detector
from eartrack.detection.heads import HeadDetector
from eartrack.landmarks.config import LandmarkModelConfig
from eartrack.landmarks.landmarker import Landmarker
from eartrack.networks.devices import checked_device
from eartrack.networks.layers import SegNetConfig
from eartrack.networks.model_files import Weights, locate, read_weights
from eartrack.networks.verdicts import Choice, Verdict, automatic_device
from eartrack.segmentation.segmenter import Segmenter

_log = logging.getLogger(__name__)
_MOST_THREADS = 4
"""The networks are too small to keep more busy."""


class _Choice(NamedTuple):
    """All that another process needs. None stands for the default model, which it has too."""

    detector: Weights[ModelConfig] | None
    heads: Weights[HeadModelConfig] | None
    landmarks: Weights[LandmarkModelConfig] | None
    segnet: Weights[SegNetConfig] | None
    device: str
    threads: int


class Models:
    """They hold no state between pictures, so any number of threads and sources may share them.

    The user's own model files are read here and never again, so they may be moved meanwhile.
    Sent to another process, they load there, on that machine's own device.
    """

    def __init__(self, settings: Settings, threads: int | None = None) -> None:
        """`threads` is the run's budget, which the networks and the decoder each keep to."""
        detector = _read_detector(settings.model) if settings.model else None
        segnet = _read_segnet(settings.mask_model) if settings.mask_model else None
        heads = _read_heads(settings.head_model) if settings.head_model else None
        points = _read_landmarks(settings.landmark_model) if settings.landmark_model else None
        threads = threads or usable_cores()
        self._choice = _Choice(detector, heads, points, segnet, settings.device, threads)
        # Now, so that a fault shows before any work, and no live frame waits.
        _log.debug("Detector %s on %s", self.detector.model_hash[:12], self.device)
        _log.debug("Head detector %s", self.finder.heads.model_hash[:12])
        _log.debug("Landmarks %s", self.landmarker.model_hash[:12])
        if settings.masks:
            _log.debug("SegNet %s", self.segmenter.model_hash[:12])

    @property
    def threads(self) -> int:
        return self._choice.threads

    def with_threads(self, threads: int) -> "Models":
        """The same models, which load again when they are first used."""
        other = copy.copy(self)
        other._choice = self._choice._replace(threads=threads)
        return other

    @cached_property
    def device(self) -> str:
        name = self._choice.device
        return choose_automatically().device if name == "auto" else checked_device(name)

    @cached_property
    def on_cpu(self) -> "Models":
        """The same models, for when a GPU has failed."""
        twin = copy.copy(self)  # Through `__getstate__`, so with nothing loaded.
        twin._choice = self._choice._replace(device="cpu")
        return twin

    @cached_property
    def detector(self) -> Detector:
        weights = self._choice.detector or _read_detector("detector")
        return Detector(weights, self.device, min(self.threads, _MOST_THREADS))

    @cached_property
    def finder(self) -> Finder:
        weights = self._choice.heads or _read_heads("heads")
        heads = HeadDetector(weights, min(self.threads, _MOST_THREADS), self.device)
        return Finder(heads, self.detector, trusts_heads=self._choice.detector is None)

    @cached_property
    def landmarker(self) -> Landmarker:
        weights = self._choice.landmarks or _read_landmarks("landmarks")
        return Landmarker(weights, self.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        """The default one is loaded only when masks are first wanted."""
        weights = self._choice.segnet or _read_segnet("segnet")
        return Segmenter(weights, self.device, min(self.threads, _MOST_THREADS))

    def check_for_video(self, settings: Settings) -> None:
        if settings.masks and not self.segmenter.config.crop:
            raise SettingsError("a whole-picture SegNet is for still pictures only")

    def __getstate__(self) -> dict[str, Any]:
        return {"_choice": self._choice}


def choose_automatically(*, afresh: bool = False) -> Choice:
    def trial(device: str) -> Verdict:
        from eartrack.analysis.gpu_trial import try_gpu  # Its picture brings in matplotlib.

        return try_gpu(device, lambda name: Models(Settings(device=name)).finder)

    choice = automatic_device(trial, afresh=afresh)
    _log.debug("Chose %s: %s", choice.device, choice.reason)
    return choice


def _read_detector(model: Path | str) -> Weights[ModelConfig]:
    return read_weights(locate(model).path, ModelConfig, "detector")


def _read_heads(model: Path | str) -> Weights[HeadModelConfig]:
    return read_weights(locate(model).path, HeadModelConfig, "head detector")


def _read_landmarks(model: Path | str) -> Weights[LandmarkModelConfig]:
    return read_weights(locate(model).path, LandmarkModelConfig, "landmark network")


def _read_segnet(model: Path | str) -> Weights[SegNetConfig]:
    return read_weights(locate(model).path, SegNetConfig, "SegNet")
