"""The head networks: what they find, how well they pose it, and what they cost."""

import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

import eartrack
from benchmarks.common import clips_in, images_of, parser_for, print_table
from benchmarks.head_training_set import TRUE_YAWS, VALIDATION, all_photos
from benchmarks.speed import timed
from eartrack.core.results import Box, Image
from eartrack.detection.config import DEFAULT
from eartrack.detection.heads import MIN_HEAD, Head, HeadDetector, load_head_detector
from eartrack.detection.pyramid import plan_pyramid
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Photo
from eartrack.imaging.octaves import OUTSIDE, Octaves
from eartrack.networks.layers import NetworkConfig
from eartrack.runs.demo import portrait
from eartrack.sources.stills import read_image
from eartrack.training.head_metrics import degrees_apart, tally_heads
from eartrack.training.head_photos import read_head_photos
from eartrack.training.metrics import Tally

HEAD_MARGIN = 1.15
"""An ear lies on a head if its centre is within the head's box, made this much larger."""
UPRIGHT_PX, UPRIGHT_HEAD_PX = 256, 160
THRESHOLDS = (0.3, 0.5, 0.7, 0.9)


class Scene(NamedTuple):
    """A photo, perhaps cut or turned."""

    image: Image
    matrix: np.ndarray
    """2×3, from the photo to the image."""
    roll_deg: float


def turned(
    image: Image, centre: tuple[float, float], roll_deg: float, zoom: float, side: int
) -> Scene:
    matrix = cv2.getRotationMatrix2D(centre, -roll_deg, zoom)
    matrix[:, 2] += side / 2 - np.array(centre)
    return Scene(
        cv2.warpAffine(image, matrix, (side, side), borderValue=(OUTSIDE,) * 3), matrix, roll_deg
    )


def scenes(image: Image, head: Box, random: Random) -> dict[str, Scene]:
    height, width, _ = image.shape
    inside = head.within(Box(0, 0, width, height))
    left, top, _, _ = inside.pixels
    diagonal = round(math.hypot(width, height))
    return {
        "Upright": Scene(image, np.eye(2, 3), 0),
        "Any roll": turned(image, (width / 2, height / 2), random.uniform(-180, 180), 1, diagonal),
        "Cut to the head": Scene(image[inside.slices], np.array([(1, 0, -left), (0, 1, -top)]), 0),
    }


def holds(head: Head, point: np.ndarray) -> bool:
    offset = complex(*(point - head.box.centre)) * np.exp(-1j * math.radians(head.roll_deg))
    reach = HEAD_MARGIN / 2
    return abs(offset.real) < reach * head.box.width and abs(offset.imag) < reach * head.box.height


def with_ears(options: Namespace) -> Iterator[tuple[Photo, Box]]:
    """AWE-W's photos, each with its largest head's box."""
    folder = options.material / "data" / ("train" if options.validation else "test") / "awe"
    heads = {photo.path: photo.labels for photo in read_head_photos([folder])}
    for photo in read_photos([folder]):
        if heads[photo.path] and (photo.is_held_out(VALIDATION) or not options.validation):
            yield photo, max((label.box for label in heads[photo.path]), key=lambda box: box.area)


def ears(detector: HeadDetector, options: Namespace) -> None:
    """Each ear's head is turned upright, and the ear detector is run on that."""
    random, counts = Random(0), {}
    for photo, largest in with_ears(options):
        for name, scene in scenes(read_image(photo.path), largest, random).items():
            on_head, wrong_roll, tally = counts.setdefault(name, ([], [], Tally()))
            heads = detector.find(Octaves(scene.image))
            for label in (label for label in photo.labels if not label.unsure):
                if name == "Cut to the head" and not largest.overlaps(label.box):
                    continue
                centre = scene.matrix @ (*label.box.centre, 1)
                head = next((head for head in heads if holds(head, centre)), None)
                on_head.append(head is not None)
                if head is None:
                    tally.add([], [label])
                    continue
                wrong_roll.append(degrees_apart(head.roll_deg, scene.roll_deg) > 45)
                zoom = UPRIGHT_HEAD_PX / head.box.size
                upright = turned(scene.image, head.box.centre, -head.roll_deg, zoom, UPRIGHT_PX)
                box = Box.around(*upright.matrix @ (*centre, 1), *np.multiply(label.box[2:], zoom))
                found = eartrack.detect(upright.image, eartrack.Settings(min_ear=16, device="cpu"))
                tally.add(found, [replace(label, box=box)])
    print_table(
        ("AWE-W", "Ears", "On a found head", "Roll wrong by over 45°", "Ear recall", "Right side"),
        (
            (name, len(on_head), fmean(on_head), fmean(wrong), tally.recall, tally.side_accuracy)
            for name, (on_head, wrong, tally) in counts.items()
        ),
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


def multiplications(config: NetworkConfig, height: int, width: int) -> int:
    total, channels = 0, 3
    for layer in config.layers:
        height, width = ((side - layer.kernel) // layer.stride + 1 for side in (height, width))
        total += height * width * channels * layer.channels * layer.kernel**2
        channels = layer.channels
    return total + height * width * channels * config.output_count


def cost(detector: HeadDetector, options: Namespace) -> None:
    image = np.full((720, 1280, 3), OUTSIDE, np.uint8)
    image[60:660, 384:896] = portrait()
    config = detector.config
    ours, ear_scan = (
        multiplications(network, *plan_pyramid(1280, 720, least, step, network).shape)
        for network, least, step in (
            (config.scan, MIN_HEAD, config.pyramid_step),
            (DEFAULT.large, 24, DEFAULT.pyramid_step),
        )
    )
    find_s, heads = timed(lambda: detector.find(Octaves(image)), 30)
    follow_s, _ = timed(lambda: detector.follow(Octaves(image), heads), 30)
    print_table(
        ("720p, one thread", "Scan's arithmetic, as a share of L's", "Find, ms", "Follow, ms"),
        [("One portrait", ours / ear_scan, f"{1000 * find_s:.1f}", f"{1000 * follow_s:.1f}")],
    )


PARTS = {part.__name__: part for part in (ears, held_out, empty, cost)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument(
        "--model", type=Path, required=True, help="from `train --architecture heads`"
    )
    parser.add_argument(
        "--validation", action="store_true", help="use held-out training photos, and no test data"
    )
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](load_head_detector(arguments.model, threads=1), arguments)
