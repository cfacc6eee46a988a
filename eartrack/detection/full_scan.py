"""Searching whole pictures for ears, which is the one job that is large enough for a GPU."""

from collections.abc import Sequence
from typing import Protocol

from eartrack.core.results import Floats
from eartrack.detection.config import ModelConfig
from eartrack.detection.ensemble import Ensemble, scan_with
from eartrack.detection.stage import Stage
from eartrack.detection.windows import Windows
from eartrack.imaging.views import Picture
from eartrack.networks.model_files import Weights


class FullScan(Protocol):
    def for_source(self) -> "FullScan":
        """One with the same networks, and buffers of its own if it keeps any."""

    def batch_size(self, width: int, height: int) -> int:
        """How many pictures of this size are best scanned at once."""

    def scan(
        self, pictures: Sequence[Picture], min_ear: float, settled: Floats, least: float
    ) -> list[Windows]:
        """The windows that L, M and S all find positive, in pictures of one size.

        To save work, it may leave out those on a `settled` box, and spots that score under `least`.
        """


class HostScan:
    """Paints each pyramid on the CPU. L runs on any back end, and the ensemble confirms hits."""

    def __init__(self, large: Stage, ensemble: Ensemble) -> None:
        self._large, self._ensemble = large, ensemble

    def for_source(self) -> FullScan:
        return self

    def batch_size(self, width: int, height: int) -> int:
        return 1

    def scan(
        self, pictures: Sequence[Picture], min_ear: float, settled: Floats, least: float
    ) -> list[Windows]:
        step, found = self._ensemble.config.pyramid_step, []
        for picture in pictures:
            hits, _ = scan_with(self._large, picture, min_ear, step)
            found.append(self._ensemble.confirm_best(picture, hits, settled, least))
        return found


def full_scan_for(
    model: Weights[ModelConfig], ensemble: Ensemble, device: str, threads: int
) -> FullScan:
    """The fastest way that this device has to scan with this model."""
    config = model.config
    if device == "cuda" and not config.needs_fine_grid:
        from eartrack.detection.gpu_scan import GpuScan  # It imports torch.

        return GpuScan(model, device)
    return HostScan(Stage.on(device, model.part("large", config.large), threads), ensemble)
