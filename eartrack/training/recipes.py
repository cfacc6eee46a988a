"""From a plan and photos to a trainer that is ready to run."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import torch

from eartrack.analysis.models import Models
from eartrack.core.errors import DatasetError
from eartrack.core.settings import Settings
from eartrack.detection.config import ARCHITECTURES, HEADS, HeadModelConfig, ModelConfig
from eartrack.formats.labels import Photo
from eartrack.landmarks.config import LANDMARK_MODEL, LandmarkModelConfig
from eartrack.networks.model_files import locate
from eartrack.networks.torch_backend.segnet import SegNet
from eartrack.segmentation.config import SEGNETS
from eartrack.training.corpus import Corpus
from eartrack.training.ear_trainer import EarTrainer
from eartrack.training.head_trainer import HeadTrainer
from eartrack.training.landmark_trainer import LandmarkTrainer
from eartrack.training.mask_sampling import MaskSampler
from eartrack.training.mask_trainer import MaskTrainer
from eartrack.training.models import Cascade, load_cascade
from eartrack.training.trainer import Plan

SCHEDULES = {
    "default": (18, 2400),
    "paper": (6, 800),
    "heads": (18, 1150),
    "landmarks": (8, 2000),
    "segnet": (6, 800),
    "ped-ced": (10, 800),
}
"""Rounds and steps, as the shipped models had them."""
FINE_TUNING = (3, 300)


def prepare(
    plan: Plan,
    photos: Sequence[Photo],
    device: str,
    favoured: Collection[Path] = (),
    watch: Callable[[Sequence[Photo]], Iterable[Photo]] = iter,
) -> EarTrainer | HeadTrainer | LandmarkTrainer | MaskTrainer:
    """`watch` passes on the photos as they are read, and so can show progress."""
    start = locate(plan.start).path if plan.start else None
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        if plan.architecture == "heads":
            heads = (
                load_cascade(start, HeadModelConfig, "head detector") if start else Cascade(HEADS)
            )
            return HeadTrainer(plan, heads.to(device), Corpus(watch(photos), favoured, "heads"))
        if plan.architecture == "landmarks":
            points = (
                load_cascade(start, LandmarkModelConfig, "landmark network")
                if start
                else Cascade(LANDMARK_MODEL)
            )
            return LandmarkTrainer(plan, points.to(device), Corpus(watch(photos), favoured))
        if config := ARCHITECTURES.get(plan.architecture):
            ears = load_cascade(start, ModelConfig, "detector") if start else Cascade(config)
            return EarTrainer(plan, ears.to(device), Corpus(watch(photos), favoured))
        network = SegNet.load(start) if start else SegNet(SEGNETS[plan.architecture])
    masked = [photo for photo in photos if photo.mask]
    if not masked:
        raise DatasetError("none of the training photos has a mask")
    settings = Settings(device=device, threshold=0)
    detector = Models(settings).detector
    sampler = MaskSampler(
        masked,
        Corpus(watch(masked)),
        network.config,
        lambda picture: detector.detect(picture, settings) if network.config.crop else [],
    )
    return MaskTrainer(plan, network.to(device), sampler)
