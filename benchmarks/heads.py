"""Heads first: ears at any roll, thin ears, and the head networks themselves."""

import math
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

import cv2
import numpy as np

import eartrack
from benchmarks.common import clips_in, images_of, parser_for, print_table
from benchmarks.head_training_set import TRUE_YAWS, VALIDATION, all_photos
from eartrack.core.heads import cos_and_sin
from eartrack.core.results import Box, Image, Side
from eartrack.detection.heads import HeadDetector, load_head_detector
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo
from eartrack.imaging.octaves import Octaves
from eartrack.sources.stills import read_image
from eartrack.training.head_metrics import tally_heads
from eartrack.training.head_photos import read_head_photos
from eartrack.training.metrics import Tally

THRESHOLDS = (0.6, 0.9)
_THIN = 0.3
"""An ear's width over its height."""


def awe(options: Namespace) -> list[Photo]:
    if not options.validation:
        return read_photos([options.material / "data/test/awe"])
    return [
        p for p in read_photos([options.material / "data/train/awe"]) if p.is_held_out(VALIDATION)
    ]


def turned(image: Image, labels: tuple[Label, ...], roll_deg: float) -> tuple[Image, list[Label]]:
    """Whole, on black. Each box becomes the bounds of the ellipse that it held."""
    height, width, _ = image.shape
    cos, sin = map(abs, cos_and_sin(roll_deg))
    size = round(width * cos + height * sin), round(width * sin + height * cos)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), -roll_deg, 1)
    matrix[:, 2] += np.subtract(size, (width, height)) / 2

    def moved(box: Box) -> Box:
        across = math.hypot(box.width * cos, box.height * sin)
        down = math.hypot(box.width * sin, box.height * cos)
        return Box.around(*matrix @ (*box.centre, 1), across, down)

    return cv2.warpAffine(image, matrix, size), [replace(e, box=moved(e.box)) for e in labels]


def ears(_: HeadDetector, options: Namespace) -> None:
    random, settings = Random(0), eartrack.Settings(head_model=options.model)
    rolls = {
        "Upright": lambda: 0,
        "On its side": lambda: random.choice((-90, 90)),
        "Upside down": lambda: 180,
        "Any roll": lambda: random.uniform(-180, 180),
    }
    rows = []
    for name, roll in rolls.items():
        tally, thin = Tally(), Tally()
        for photo in awe(options):
            image, labels = turned(read_image(photo.path), photo.labels, roll())
            tally.add(found := eartrack.detect(image, settings), labels)
            pairs = zip(photo.labels, labels, strict=True)
            thin.add(found, [e for was, e in pairs if was.box.width < _THIN * was.box.height])
        thinnest = f"{thin.found} of {thin.found + thin.missed}"
        rows.append((name, tally.f1, tally.recall, tally.side_accuracy, thinnest))
    print_table(("AWE-W", "F1", "Recall", "Side", "Ears narrower than 0.3"), rows)


def close_ups(_: HeadDetector, options: Namespace) -> None:
    settings, verdicts = eartrack.Settings(head_model=options.model), []
    for path in sorted((options.material / "data/test/ami").rglob("*.jpg")):
        side = Side.LEFT if "_back_" in path.name else Side.RIGHT
        found = eartrack.detect(read_image(path)[::-1, ::-1], settings)
        verdicts.append(all(ear.side is side for ear in found) if found else None)
    counts = [verdicts.count(verdict) for verdict in (True, None, False)]
    print_table(("AMI upside down: right side", "No ear", "Wrong side"), [counts])


def anatomy(detector: HeadDetector, options: Namespace) -> None:
    """The constants of `eartrack.core.heads`, from each training ear that lies on one head."""
    rows, sets = [], ("awe", TRUE_YAWS, "stanford40")
    for photo in read_photos([options.material / "data/train" / name for name in sets]):
        heads = (
            [] if photo.is_held_out(VALIDATION) else detector.find(Octaves(read_image(photo.path)))
        )
        for ear in (label for label in photo.labels if label.side and not label.unsure):
            near = [h for h in heads if max(map(abs, h.offset_of(ear.box.centre))) < 0.65]
            if len(near) == 1:
                sign, (head,) = 1 if ear.side is Side.LEFT else -1, near
                (x, y), (cos, sin) = (
                    head.offset_of(ear.box.centre),
                    cos_and_sin(sign * head.yaw_deg),
                )
                rows.append((cos, sin, cos * sin, sign * x, y, ear.box.size / head.box.size))
    table = np.array(rows)
    across, *_ = np.linalg.lstsq(table[:, :3], table[:, 3])
    print_table(
        ("Ears", "Across: cosine", "Sine", "Their product", "Down", "Size"),
        [(len(rows), *across.tolist(), *np.median(table[:, 4:], axis=0).tolist())],
    )


def held_out(detector: HeadDetector, options: Namespace) -> None:
    photos = [p for p in all_photos(options.material / "data/train") if p.is_held_out(VALIDATION)]

    def only_from_behind(photo: Photo) -> Photo:
        labels = (
            replace(label, unsure=label.unsure or abs(label.yaw_deg or 0) < 135)
            for label in photo.labels
        )
        return replace(photo, labels=tuple(labels))

    sets = {
        "All": photos,
        "From behind": [only_from_behind(photo) for photo in photos if photo.labels],
        "Pointing'04": [photo for photo in photos if photo.folder.name == TRUE_YAWS],
    }
    rows = []
    for name, members in sets.items():
        tally = tally_heads(detector, members)
        boxes, yaw = tally.boxes, f"{fmean(tally.yaw_errors):.1f}"
        precision = "" if name == "From behind" else boxes.precision
        rows.append((name, boxes.found + boxes.missed, boxes.recall, precision, yaw))
    print_table(("Held-out photos", "Heads", "Recall", "Precision", "Mean yaw error, °"), rows)


def empty(detector: HeadDetector, options: Namespace) -> None:
    if options.validation:
        photos = read_head_photos([options.material / "data/train/backgrounds"])
        sources = {"backgrounds": (read_image(p.path) for p in photos if p.is_held_out(VALIDATION))}
    else:
        sources = {
            clip.stem: images_of(clip) for clip in clips_in(options.material / "video/empty")
        }
    thresholds, rows = sorted({*THRESHOLDS, detector.config.threshold}), []
    for name, images in sources.items():
        frames = [detector.find(Octaves(image), threshold=thresholds[0]) for image in images]
        scores = np.array([head.score for heads in frames for head in heads])
        rows.append((name, len(frames), *((scores >= t).sum() / len(frames) for t in thresholds)))
    print_table(("False heads in each frame, by threshold", "Frames", *map(str, thresholds)), rows)


PARTS = {part.__name__: part for part in (ears, close_ups, held_out, empty, anatomy)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--model", type=Path, help="from `train --architecture heads`")
    parser.add_argument(
        "--validation", action="store_true", help="use held-out training photos, and no test data"
    )
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](load_head_detector(arguments.model or "heads", threads=1), arguments)
