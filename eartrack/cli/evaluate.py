"""`eartrack evaluate`"""

from argparse import Namespace
from collections import deque
from itertools import chain

from eartrack.cli.console import progress, say, smallest_ear
from eartrack.cli.parser import settings_from
from eartrack.core.errors import DatasetError
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.formats.claims import claim_file
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Photo
from eartrack.formats.safe_files import write_whole
from eartrack.training.evaluation import Evaluation
from eartrack.training.report import report


def run(options: Namespace) -> None:
    settings = settings_from(options)
    photos = [p for p in read_photos(options.folders) if p.is_held_out(options.validation)]
    if not photos:
        raise DatasetError("there are no photos to evaluate")
    if not options.report:
        evaluate(photos, settings)
        return
    labelled = (f for folder in options.folders for f in (folder, *folder.rglob("*")))
    inputs = chain(settings.model_files, (file for file in labelled if file.suffix != ".html"))
    with claim_file(options.report, overwrite=options.overwrite, inputs=inputs):
        write_whole(options.report, report(evaluate(photos, settings)))


def evaluate(photos: list[Photo], settings: Settings) -> Evaluation:
    evaluation = Evaluation(settings)
    size = counted(len(photos), "photo")
    say(f"{size}, threshold {evaluation.threshold:g}; {smallest_ear(settings)}")
    deque(progress(evaluation.run(photos), "Evaluating", "photo", len(photos)), 0)
    print(evaluation.describe())
    return evaluation
