"""Accuracy on photos and clips that no model was trained or tuned on."""

import json
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import eartrack
from benchmarks.common import (
    REFERENCE_IOU,
    clips_in,
    parser_for,
    print_table,
    score_clip,
    track,
)
from benchmarks.degradations import DEGRADATIONS, Labelled
from benchmarks.peers import Haar, Yolo
from eartrack.analysis.models import Models
from eartrack.core.results import Box, Ear, Image, Side
from eartrack.detection.config import ModelConfig
from eartrack.detection.ensemble import Ensemble
from eartrack.detection.grouping import group
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo
from eartrack.imaging.octaves import Octaves
from eartrack.networks.model_files import locate, read_weights
from eartrack.sources.stills import read_image
from eartrack.training.evaluation import Evaluation
from eartrack.training.metrics import Tally

Detect = Callable[[Image], list[Ear]]
HELD_OUT = 0.1
MODELS = {"eartrack": None, "`--model paper`": "paper"}


def detector(model: str | None, **settings: float) -> Detect:
    return partial(eartrack.detect, settings=eartrack.Settings(model=model, **settings))


def ears_alone(model: str | None, **settings: float) -> Detect:
    """The paper's method, with no heads."""
    chosen = eartrack.Settings(model=model, **settings)
    networks = Models(chosen).detector
    return lambda image: networks.detect(Octaves(image), chosen)


def labelled(photos: Iterable[Photo]) -> list[Labelled]:
    return [(read_image(photo.path), photo.labels) for photo in photos]


def awe(options: Namespace) -> list[Labelled]:
    return labelled(read_photos([options.material / "data/test/awe"]))


def tally_of(found: Iterable[list[Ear]], pictures: Iterable[Labelled]) -> Tally:
    tally = Tally()
    for ears, (_, labels) in zip(found, pictures, strict=True):
        tally.add(ears, labels)
    return tally


def measure(detect: Detect, pictures: list[Labelled]) -> Tally:
    return tally_of((detect(image) for image, _ in pictures), pictures)


def by_head_angle(options: Namespace) -> dict[int, list[Labelled]]:
    """The Pointing'04 people who were held out of training."""
    folder = options.material / "data/train/pointing04"
    images = json.loads((folder / "annotations.json").read_text())["images"]
    pans = {Path(image["file_name"]).name: abs(image["pan"]) for image in images}
    angles = defaultdict(list)
    for photo in (photo for photo in read_photos([folder]) if photo.is_held_out(HELD_OUT)):
        angles[pans[photo.path.name]] += labelled([photo])
    return dict(sorted(angles.items()))


def photos(options: Namespace) -> None:
    pictures = awe(options)
    profiles = [one for pan, some in by_head_angle(options).items() if pan >= 45 for one in some]
    close_ups = sorted((options.material / "data/test/ami").rglob("*.jpg"))
    peers = {"YOLOv9-N": Yolo(options.peer), "Haar": Haar(options.material / "peers")}

    def rows() -> Iterator[list[object]]:
        for name, detect in ({n: detector(model) for n, model in MODELS.items()} | peers).items():
            has_sides, right = name in MODELS, 0
            for path in close_ups:
                image, side = read_image(path), Side.LEFT if "_back_" in path.name else Side.RIGHT
                # There are no boxes, but each ear is well over a third of the picture's height.
                best = max(detect(image), key=lambda ear: ear.strength, default=None)
                right += bool(
                    best
                    and best.box.height > len(image) / 3
                    and (best.side is side or not has_sides)
                )
            tally, turned = measure(detect, pictures), measure(detect, profiles)
            found = turned.sides_right if has_sides else turned.found
            yield [
                *(name, tally.f1, tally.precision, tally.recall),
                tally.side_accuracy if has_sides else "",
                f"{right} of {len(close_ups)}",
                f"{found} of {turned.found + turned.missed}",
            ]

    print_table(
        ("Model", "AWE-W F1", "Precision", "Recall", "Side", "AMI close-ups", "Profiles from 45°"),
        rows(),
    )


def robustness(options: Namespace) -> None:
    pictures, peer = awe(options), Yolo(options.peer)

    def rows() -> Iterator[list[object]]:
        for name, spoil in DEGRADATIONS.items():
            random = np.random.default_rng(0)
            spoilt = [spoil(image, labels, random) for image, labels in pictures]
            yield [name, *(measure(detect, spoilt).f1 for detect in (eartrack.detect, peer))]

    print_table(("AWE-W F1", "eartrack", "YOLOv9-N"), rows())
    symmetry = Tally()
    for image, _ in pictures:
        flipped = [
            (ear.box._replace(x=image.shape[1] - ear.box.x - ear.box.width), ear.side.opposite)
            for ear in eartrack.detect(image)
        ]
        symmetry.add(eartrack.detect(image[:, ::-1]), [Label(*ear) for ear in flipped])
    print(f"\nMirrored against unmirrored: F1 {symmetry.f1:.3f}, side {symmetry.side_accuracy:.3f}")


def clips(options: Namespace) -> None:
    pooled, exhaustive = Tally(REFERENCE_IOU), Tally(REFERENCE_IOU)

    def rows() -> Iterator[list[object]]:
        for folder in ("video/ears", "video/empty"):
            for clip in clips_in(options.material / folder):
                results = list(eartrack.track(clip))
                found = [result.ears for result in results]
                numbers = {ear.track_id for ears in found for ear in ears}
                people = {person.person_id for result in results for person in result.people}
                row = [
                    clip.stem,
                    f"{sum(map(bool, found))} of {len(found)}",
                    len(people),
                    len(numbers),
                ]
                if tally := score_clip(clip, found):
                    score_clip(clip, found, pooled)
                    score_clip(clip, track(clip, exhaustive=True), exhaustive)
                    yield [*row, tally.recall, tally.precision, tally.side_accuracy]
                else:
                    yield [*row, "", "", ""]

    print_table(
        ("Clip", "Frames with an ear", "People", "Tracks", "Recall", "Precision", "Side"), rows()
    )
    print(f"\nPooled F1: {pooled.f1:.3f}; exhaustive: {exhaustive.f1:.3f}")


def masks(options: Namespace) -> None:
    rows = []
    for model in ("segnet", "ped-ced"):
        evaluation = Evaluation(eartrack.Settings(masks=True, mask_model=model))
        deque(evaluation.run(read_photos([options.material / "data/test/awe"])), 0)
        means = evaluation.pixels.means()
        rows.append([model, *(f"{100 * mean:.2f}" for mean in means.values()), evaluation.boxes.f1])
    print_table(("AWE-W masks", *means, "Box F1"), rows)


def paper(options: Namespace) -> None:
    """The 3-CNN paper's experiments. Its F1 counts a wrong side as a false alarm and a miss."""
    pictures, angles = awe(options), by_head_angle(options)

    def f1(found: list[list[Ear]], threshold: float) -> float:
        tally = tally_of(([e for e in ears if e.strength >= threshold] for ears in found), pictures)
        return tally.f1 * tally.side_accuracy if tally.found else 0.0

    thresholds, rows = (0.1, 0.224, 0.3, 0.5, 0.7, 0.9), []
    for name, model in MODELS.items():
        weights = read_weights(locate(model or "detector").path, ModelConfig, "detector")
        ensemble = Ensemble(weights, "cpu")
        alone = [
            group(ensemble.scan(Octaves(image), 24)[0], ensemble.config.support)
            for image, _ in pictures
        ]
        detect = ears_alone(model, threshold=thresholds[0])
        three = [detect(image) for image, _ in pictures]
        for networks, found in (("L alone", alone), ("three networks", three)):
            rows.append(
                [f"{name}, {networks}", *(f1(found, threshold) for threshold in thresholds)]
            )
    print_table(("AWE-W F1 by threshold", *map(str, thresholds)), rows)

    sizes = (16, 20, 24, 32, 64)
    by_size = {
        size: [_with_ear_of(size, *one) for one in pictures[::2] if one[1]] for size in sizes
    }
    detectors = {name: ears_alone(model) for name, model in MODELS.items()} | {
        "Haar": Haar(options.material / "peers")
    }
    for title, sets in (
        ("Recall by ear size, px", by_size),
        ("Recall by head angle, degrees", angles),
    ):
        recalls = (
            [name, *(measure(detect, some).recall for some in sets.values())]
            for name, detect in detectors.items()
        )
        print_table((title, *map(str, sets)), recalls)


def _with_ear_of(size: int, image: Image, labels: tuple[Label, ...]) -> Labelled:
    """Scaled so that its first ear has this size; only that ear counts."""
    scale = size / labels[0].box.size
    scaled = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return scaled, (replace(labels[0], box=Box(*(term * scale for term in labels[0].box))),)


PARTS = {part.__name__: part for part in (photos, robustness, clips, masks, paper)}

if __name__ == "__main__":
    options = parser_for(__doc__, PARTS, peer=True).parse_args()
    for part in options.only:
        PARTS[part](options)
