"""Writes the set that the landmark network learns from: data/train's labelled ears, cut out."""

import json
from argparse import ArgumentParser
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.results import Box, Side
from eartrack.formats.coco_reader import COVERED
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label
from eartrack.sources.stills import read_image

VALIDATION = 0.1
PUBLISHERS = ("awe", "closeups")
"""The sets whose landmarks were fitted to their publishers' outlines."""
TRAGUS_POINTS = slice(35, 39)
"""These are learnt only from those sets, since the others' are a model's guess."""
SMALLEST_EAR, LARGEST_EAR = 28, 66
"""The network sees an ear at 44 px. A much smaller one shows too little to be labelled."""
SURROUNDINGS = 2.3
WEBP_QUALITY = 88


def write_labels(folder: Path, labels: dict[str, Label]) -> None:
    grades = {share: int(grade) for grade, share in COVERED.items()}
    annotations = []
    for number, label in enumerate(labels.values()):
        points = label.landmarks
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
    points = label.landmarks * scale - (left, top)
    moved = box._replace(x=box.x - left, y=box.y - top)
    return image[around.slices], replace(label, box=moved, landmarks=points)


def crop(train: Path, out: Path) -> None:
    photos = [photo for photo in read_photos([train]) if not photo.is_held_out(VALIDATION)]
    for home, members in groupby(photos, lambda photo: photo.folder.name):
        labels = {}
        for photo in members:
            for number, label in enumerate(photo.labels):
                is_marked = label.side and label.landmarks is not None and not label.unsure
                if is_marked and label.box.size >= SMALLEST_EAR:
                    name = f"{photo.path.stem}-{number}.webp"
                    image, labels[name] = cut_out(read_image(photo.path), label)
                    if home not in PUBLISHERS:
                        labels[name].landmarks[TRAGUS_POINTS] = np.nan
                    (out / home).mkdir(parents=True, exist_ok=True)
                    quality = cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY
                    cv2.imwrite(str(out / home / name), image, quality)
        if labels:
            write_labels(out / home, labels)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="the folder data/train")
    parser.add_argument("out", type=Path, help="a new folder; the validation split is left out")
    options = parser.parse_args()
    crop(options.train, options.out)
