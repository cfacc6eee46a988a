"""Writes a set for the head networks to learn from: data/train, smaller and corrected."""

import json
from argparse import ArgumentParser
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from eartrack.formats.coco_reader import HEADS_FILE
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo
from eartrack.sources.stills import read_image
from eartrack.training.head_photos import read_head_photos

VALIDATION = 0.1
TRUE_YAWS = "pointing04"
"""The one set whose yaws are its publishers'. The others' are model-labelled."""
LABELLED_YAW, TRUE_YAW = (0, 30, 75, 95, 180), (0, 15, 60, 95, 180)
"""Model-labelled yaws read about 15° too far from frontal, between 15° and 60°."""
LARGEST_HEAD, SMALLEST_HEAD, SMALLEST_SURE = 84, 36, 20
"""The networks see a head at 30 px or less, so a photo can shrink until its heads reach these."""
BACKGROUND_SIDE = 384
WEBP_QUALITY = 68


def corrected_yaw(photo: Photo, label: Label) -> float | None:
    if label.yaw_deg is None or photo.folder.name == TRUE_YAWS:
        return label.yaw_deg
    return float(np.sign(label.yaw_deg) * np.interp(abs(label.yaw_deg), LABELLED_YAW, TRUE_YAW))


def all_photos(train: Path) -> list[Photo]:
    """Close-ups of ears count as background, since no head is to be found round them."""
    close_ups = read_photos([train / "closeups"])
    return read_head_photos([train]) + [Photo(p.path, p.folder, (), p.subject) for p in close_ups]


def write_set(photos: list[Photo], folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for number, photo in enumerate(photos):
        image, name = read_image(photo.path), f"images/{photo.path.stem}.webp"
        sizes = [label.box.size for label in photo.labels if not label.unsure]
        scale = BACKGROUND_SIDE / max(image.shape)
        if sizes:
            scale = max(LARGEST_HEAD / max(sizes), SMALLEST_HEAD / min(sizes))
        scale = min(scale, 1)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / name), image, (cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY))
        images.append({"id": number, "file_name": name})
        annotations += [
            {
                "image_id": number,
                "category_id": 1,
                "bbox": [round(term * scale, 1) for term in label.box],
                "iscrowd": int(label.unsure or label.box.size * scale < SMALLEST_SURE),
                "yaw": corrected_yaw(photo, label),
            }
            for label in photo.labels
        ]
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "head"}]}
    (folder / HEADS_FILE).write_text(json.dumps(coco))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="the folder data/train")
    parser.add_argument("out", type=Path, help="a new folder; the validation split is left out")
    options = parser.parse_args()
    training = [photo for photo in all_photos(options.train) if not photo.is_held_out(VALIDATION)]
    for home, members in groupby(training, lambda photo: photo.folder):
        write_set(list(members), options.out / home.name)
