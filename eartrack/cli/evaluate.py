"""`eartrack evaluate`"""

from argparse import Namespace

from eartrack.cli.console import progress, say
from eartrack.cli.parser import settings_from
from eartrack.detection.detector import Detector, load_detector
from eartrack.errors import DatasetError
from eartrack.settings import Settings
from eartrack.sources.stills import read_image
from eartrack.training.dataset import Photo, read_photos
from eartrack.training.metrics import Tally


def run(options: Namespace) -> None:
    settings = settings_from(options)
    photos = [p for p in read_photos(options.folders) if p.is_held_out(options.validation)]
    if not photos:
        raise DatasetError("there are no photos to evaluate")
    detector = load_detector(settings)
    say(f"Evaluating {len(photos)} photos at threshold {detector.threshold(settings):g}")
    print(describe(tally_photos(photos, detector, settings)))


def tally_photos(photos: list[Photo], detector: Detector, settings: Settings) -> Tally:
    tally = Tally()
    for photo in progress(photos, "Evaluating", "photo"):
        tally.add(detector.detect(read_image(photo.path), settings), photo.labels)
    return tally


def describe(tally: Tally) -> str:
    return (
        f"box F1         {tally.f1:.4f}\n"
        f"precision      {tally.precision:.4f}  ({tally.false_alarms} false alarms)\n"
        f"recall         {tally.recall:.4f}  ({tally.found} found, {tally.missed} missed)\n"
        f"side accuracy  {tally.side_accuracy:.4f}  ({tally.sides_right} of {tally.sides_known})"
    )
