"""`eartrack train`"""

from argparse import Namespace
from functools import partial
from pathlib import Path

import cv2

from eartrack.cli.console import progress, progress_bar, say
from eartrack.core.errors import DatasetError, ModelError
from eartrack.core.settings import Settings
from eartrack.core.wording import counted
from eartrack.detection.heads import load_head_detector
from eartrack.formats.claims import claim_file
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Photo
from eartrack.formats.safe_files import write_whole
from eartrack.networks.devices import naming_failure, training_device
from eartrack.networks.model_files import locate
from eartrack.segmentation.config import SEGNETS
from eartrack.training.head_metrics import tally_heads
from eartrack.training.head_photos import read_head_photos
from eartrack.training.recipes import FINE_TUNING, SCHEDULES, prepare
from eartrack.training.trainer import Plan, Trainer


def run(options: Namespace) -> None:
    inputs = [locate(options.start).path] if options.start else []
    with claim_file(options.out, overwrite=options.overwrite, inputs=inputs):
        _train(options)


def _train(options: Namespace) -> None:
    checkpoint = Path(f"{options.out}.checkpoint")
    if options.resume and not checkpoint.is_file():
        raise ModelError(f"{checkpoint}: no checkpoint to resume from")
    if checkpoint.exists() and not (options.resume or options.overwrite):
        raise ModelError(f"{checkpoint}: add --resume to go on from it, or --overwrite")
    device = training_device(options.device or "auto")
    # OpenCV's own threads would only fight the trainer's over tiny windows.
    cv2.setNumThreads(1)

    plan = _plan(options)
    read = read_head_photos if plan.architecture == "heads" else read_photos
    photos = read(options.folders)
    favoured = {photo.folder for photo in read(options.favour)}
    if not favoured <= {photo.folder for photo in photos}:
        raise DatasetError("--favour must name folders that are among those trained on")
    held_out = [photo for photo in photos if photo.is_held_out(options.validation)]
    training = [photo for photo in photos if not photo.is_held_out(options.validation)]
    say(f"Training on {counted(len(training), 'photo')}, on {device}; {len(held_out)} held out")
    with naming_failure(device):
        trainer = prepare(
            plan, training, device, favoured, partial(progress, title="Reading", unit="photo")
        )
        if options.resume:
            trainer.resume(checkpoint)
        _run_rounds(trainer, plan.rounds, checkpoint)
        write_whole(options.out, trainer.model.weights().to_bytes())
    checkpoint.unlink()
    say(f"Wrote {options.out}")
    if held_out:
        _evaluate(options.out, plan.architecture, held_out, device)


def _evaluate(model: Path, architecture: str, photos: list[Photo], device: str) -> None:
    if architecture == "heads":
        watched = progress(photos, "Evaluating", "photo")
        print(tally_heads(load_head_detector(model, threads=1), watched).describe())
        return
    from eartrack.cli.evaluate import evaluate  # It brings in the video and plotting libraries.

    if architecture in SEGNETS:
        evaluate(photos, Settings(device=device, masks=True, mask_model=model))
    elif architecture == "landmarks":
        evaluate(photos, Settings(device=device, landmark_model=model))
    else:
        evaluate(photos, Settings(device=device, model=model))


def _run_rounds(trainer: Trainer, rounds: int, checkpoint: Path) -> None:
    batches = trainer.batches_per_round
    with progress_bar("Training", "batch", rounds * batches, trainer.rounds_done * batches) as bar:
        while trainer.rounds_done < rounds:
            losses = ", ".join(f"{loss:.3f}" for loss in trainer.run_round(bar.update))
            write_whole(checkpoint, trainer.checkpoint())
            say(f"Round {trainer.rounds_done} of {rounds}: loss {losses}")


def _plan(options: Namespace) -> Plan:
    architecture = options.architecture or (
        options.start if options.start in SCHEDULES else "default"
    )
    rounds, steps = FINE_TUNING if options.start else SCHEDULES[architecture]
    return Plan(
        architecture, options.rounds or rounds, options.steps or steps, options.seed, options.start
    )
