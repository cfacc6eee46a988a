"""Makes the set that the landmark network learns from, in two steps.

`crop` cuts the ears out of data/train. `teach` trains a far wider network on those that have
landmarks, and lets it label the rest. Only the second needs a GPU, and the first's set is small.
"""

import json
from argparse import ArgumentParser
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch

from eartrack.core.results import LANDMARKS, Box, Side
from eartrack.formats.coco_reader import COVERED
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo
from eartrack.landmarks.config import POINT_UNIT, POINTS, landmark_model
from eartrack.sources.stills import read_image
from eartrack.training.corpus import Corpus
from eartrack.training.landmark_sampling import jittered
from eartrack.training.landmark_trainer import LandmarkTrainer
from eartrack.training.models import Cascade
from eartrack.training.trainer import Plan

VALIDATION = 0.1
PUBLISHERS = ("awe", "closeups")
"""The sets whose landmarks were fitted to their publishers' outlines. They keep their labels."""
TRAGUS_POINTS = slice(35, 39)
"""The teacher learns these only from those sets, since the others' are a model's guess."""
SMALLEST_EAR, LARGEST_EAR = 28, 66
"""The network sees an ear at 44 px. A much smaller one shows too little to be labelled."""
SURROUNDINGS = 2.3
WEBP_QUALITY = 88
TEACHER = landmark_model(64, 128, 192, 256, 384, 768, 768)
VIEWS = 48
"""The teacher's label is its median over this many jittered views, which err differently."""


def write_labels(folder: Path, labels: dict[str, Label]) -> None:
    grades = {share: int(grade) for grade, share in COVERED.items()}
    annotations = []
    for number, label in enumerate(labels.values()):
        points = np.full((LANDMARKS, 2), np.nan) if label.landmarks is None else label.landmarks
        keypoints = np.column_stack([np.nan_to_num(points), 2 * np.isfinite(points[:, 0])])
        annotations.append(
            {
                "image_id": number,
                "category_id": list(Side).index(label.side),
                "bbox": np.round(label.box, 2).tolist(),
                "keypoints": keypoints.round(2).ravel().tolist(),
                "covered": grades.get(label.covered),
            }
        )
    coco = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(labels)],
        "annotations": annotations,
        "categories": [{"id": number, "name": f"{side}_ear"} for number, side in enumerate(Side)],
    }
    (folder / "annotations.json").write_text(json.dumps(coco))


def cut_out(image: np.ndarray, label: Label) -> tuple[np.ndarray, Label]:
    scale = min(LARGEST_EAR / label.box.size, 1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    box = Box(*(term * scale for term in label.box))
    around = Box.around(*box.centre, *[SURROUNDINGS * box.size] * 2)
    around = around.within(Box(0, 0, *image.shape[1::-1]))
    left, top, _, _ = around.pixels
    points = None if label.landmarks is None else label.landmarks * scale - (left, top)
    moved = box._replace(x=box.x - left, y=box.y - top)
    return image[around.slices], replace(label, box=moved, landmarks=points)


def crop(train: Path, out: Path) -> None:
    photos = [photo for photo in read_photos([train]) if not photo.is_held_out(VALIDATION)]
    for home, members in groupby(photos, lambda photo: photo.folder.name):
        labels = {}
        for photo in members:
            for number, label in enumerate(photo.labels):
                if label.side and not label.unsure and label.box.size >= SMALLEST_EAR:
                    name = f"{photo.path.stem}-{number}.webp"
                    image, labels[name] = cut_out(read_image(photo.path), label)
                    if label.landmarks is not None and home not in PUBLISHERS:
                        labels[name].landmarks[TRAGUS_POINTS] = np.nan
                    (out / home).mkdir(parents=True, exist_ok=True)
                    quality = cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY
                    cv2.imwrite(str(out / home / name), image, quality)
        if labels:
            write_labels(out / home, labels)


@torch.inference_mode()
def relabelled(teacher: Cascade, corpus: Corpus, photo: int, label: Label) -> Label:
    (network,), config, random = teacher.networks, teacher.config.points, Random(photo)
    spots = [jittered(photo, label, random) for _ in range(VIEWS)]
    side = config.window
    views = np.array([corpus.view(spot, config.object_px, side, side) for spot in spots])
    outputs = network(torch.from_numpy(views).to(network.head.weight.device)).flatten(1)
    steps = POINT_UNIT * outputs[:, POINTS].cpu().numpy().reshape(VIEWS, LANDMARKS, 2)
    axes = np.reshape([spot.axes(1) for spot in spots], (-1, 2, 2))
    points = steps @ axes.swapaxes(1, 2) + [[(spot.x, spot.y)] for spot in spots]
    return replace(label, landmarks=np.median(points, axis=0))


def teach(folder: Path, steps: int, device: str) -> Cascade:
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    photos: list[Photo] = read_photos([folder])
    corpus = Corpus(photos, [folder / PUBLISHERS[0]])
    trainer = LandmarkTrainer(Plan("landmarks", 1, steps), Cascade(TEACHER).to(device), corpus)
    print("The teacher's loss:", *trainer.run_round(lambda: None))
    teacher = trainer.model.eval()
    for home, members in groupby(enumerate(photos), lambda pair: pair[1].folder):
        if home.name not in PUBLISHERS:
            labels = {p.path.name: relabelled(teacher, corpus, n, *p.labels) for n, p in members}
            write_labels(home, labels)
    return teacher


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    first, second = steps.add_parser("crop"), steps.add_parser("teach")
    first.add_argument("train", type=Path, help="the folder data/train")
    first.add_argument("set", type=Path, help="a new folder; the validation split is left out")
    second.add_argument("set", type=Path, help="the same folder, whose labels are replaced")
    second.add_argument("--steps", type=int, default=9000)
    second.add_argument("--device", default="cuda")
    options = parser.parse_args()
    if options.step == "crop":
        crop(options.train, options.set)
    else:
        teach(options.set, options.steps, options.device)
