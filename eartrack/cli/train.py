"""`eartrack train`"""

from argparse import Namespace

import cv2
from tqdm import tqdm

from eartrack.cli.console import progress, say
from eartrack.cli.evaluate import describe, tally_photos
from eartrack.detection.config import ARCHITECTURES
from eartrack.detection.detector import Detector
from eartrack.detection.devices import choose_device
from eartrack.errors import DatasetError, ModelError
from eartrack.export.outputs import check_output, write_whole
from eartrack.settings import Settings
from eartrack.training.corpus import Corpus
from eartrack.training.dataset import read_photos
from eartrack.training.trainer import Plan, Trainer


def run(options: Namespace) -> None:
    checkpoint = options.out.with_name(options.out.name + ".checkpoint")
    check_output(options.out, overwrite=options.overwrite)
    if options.resume and not checkpoint.is_file():
        raise ModelError(f"{checkpoint}: no checkpoint to resume from")
    if checkpoint.exists() and not (options.resume or options.overwrite):
        raise ModelError(f"{checkpoint}: add --resume to go on from it, or --overwrite")
    device = choose_device(options.device)
    # OpenCV's own threads would only fight the trainer's over tiny windows.
    cv2.setNumThreads(1)

    photos = read_photos(options.folders)
    favoured = {photo.folder for photo in read_photos(options.favour)}
    if not favoured <= {photo.folder for photo in photos}:
        raise DatasetError("--favour must name folders that are among those trained on")
    held_out = [photo for photo in photos if photo.is_held_out(options.validation)]
    training = [photo for photo in photos if not photo.is_held_out(options.validation)]
    say(f"Training on {len(training)} photos on {device}; {len(held_out)} are held out")
    corpus = Corpus(progress(training, "Reading", "photo"), favoured)
    plan = Plan(ARCHITECTURES[options.architecture], options.rounds, options.steps, options.seed)
    trainer = Trainer(plan, corpus, device)
    if options.resume:
        trainer.resume(checkpoint)

    batches = 3 * plan.steps
    done = trainer.rounds_done * batches
    with tqdm(desc="Training", unit="batch", total=plan.rounds * batches, initial=done) as bar:
        while trainer.rounds_done < plan.rounds:
            losses = trainer.run_round(bar.update)
            write_whole(checkpoint, trainer.checkpoint())
            bar.set_postfix(dict(zip("LMS", losses, strict=True)))
    write_whole(options.out, trainer.model.to_bytes())
    checkpoint.unlink()
    say(f"Wrote {options.out}")
    if held_out:
        print(describe(tally_photos(held_out, Detector(trainer.model, device), Settings())))
