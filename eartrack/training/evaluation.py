"""Running a model over labelled photos."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from eartrack.analysis.models import Models
from eartrack.analysis.stills import detect_files
from eartrack.core.errors import EartrackError
from eartrack.core.results import Ear
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.export.masks import paint_masks
from eartrack.formats.labels import Photo, read_mask
from eartrack.training.landmark_metrics import LandmarkTally
from eartrack.training.metrics import PixelTally, Tally


class Evaluation:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._models = Models(settings)
        self.threshold = self._models.detector.threshold(settings)
        self.boxes, self.pixels, self.landmarks = Tally(), PixelTally(), LandmarkTally()
        self.candidates: list[tuple[Photo, list[Ear]]] = []
        """Each photo's ears, also those under the threshold, for curves."""

    def run(self, photos: Sequence[Photo]) -> Iterator[Photo]:
        """Yields each photo when it is done."""
        everything = replace(self.settings, threshold=min(0.02, self.threshold))
        paths = [photo.path for photo in photos]
        results = detect_files(paths, self._models, everything, every_page=False)
        for photo, (_, found) in zip(photos, results, strict=True):
            if isinstance(found, EartrackError):
                raise found
            ears = [ear for ear in found.ears if ear.strength >= self.threshold]
            self.boxes.add(ears, photo.labels)
            self.landmarks.add(ears, photo.labels)
            if self.settings.masks and photo.mask:
                assert found.image is not None
                truth = read_mask(photo, found.image.shape)
                self.pixels.add(paint_masks(ears, *truth.shape[::-1]) > 0, truth)
            self.candidates.append((photo, [replace(ear, mask=None) for ear in found.ears]))
            yield photo

    def at(self, threshold: float) -> Tally:
        tally = Tally()
        for photo, ears in self.candidates:
            tally.add([ear for ear in ears if ear.strength >= threshold], photo.labels)
        return tally

    def describe(self) -> str:
        boxes = self.boxes
        sides = f"{boxes.sides_right} of {boxes.sides_known}"
        wrong = counted(boxes.false_alarms, "false alarm")
        lines = [
            f"box F1           {boxes.f1:.4f}",
            f"precision        {boxes.precision:.4f}  ({wrong})",
            f"recall           {boxes.recall:.4f}  ({boxes.found} found, {boxes.missed} missed)",
            f"side accuracy    {boxes.side_accuracy:.4f}  ({sides})",
        ]
        lines += [f"pixel {name:11}{100 * mean:.2f}" for name, mean in self.pixels.means().items()]
        errors = self.landmarks.means().items()
        lines += [f"{name + ' error':17}{mean:.4f}" for name, mean in errors]
        return "\n".join(lines)
