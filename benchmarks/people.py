"""Who is who, and where hidden ears are, on scenes made from the validation photos."""

import json
import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, median

import cv2
import numpy as np

from benchmarks.common import parser_for, print_table
from benchmarks.head_training_set import TRUE_YAWS, VALIDATION
from benchmarks.peers import Yolo
from benchmarks.sequences import (
    RATE,
    WIDTH,
    Actor,
    Found,
    Scene,
    accumulate,
    identity_scores,
)
from benchmarks.tracking import analyse, validation_heads
from eartrack.analysis.models import Models
from eartrack.analysis.stills import analyse_still
from eartrack.core.results import Box, Image, PlaceState
from eartrack.core.settings import Settings
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo
from eartrack.sources.stills import read_image
from eartrack.training.head_photos import read_head_photos

_SCENES, _SECONDS, _COVER_S = 24, 8, 3
_CUT_PX, _HEAD_PX = 180, 144
"""A cut-out's side, and its head's size."""
_HEAD = Label(Box.around(_CUT_PX / 2, _CUT_PX / 2, 0.87 * _HEAD_PX, _HEAD_PX), None)


def cut_out(photo: Photo) -> Image:
    box = max((label.box for label in photo.labels), key=lambda box: box.area)
    scale = _HEAD_PX / box.size
    image = cv2.resize(
        read_image(photo.path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    return cv2.getRectSubPix(image, (_CUT_PX, _CUT_PX), [scale * term for term in box.centre])


def turning_heads(train: Path) -> list[list[Image]]:
    """Each series of the held-out Pointing'04 people, from one profile to the other."""
    folder = train / TRUE_YAWS
    listed = json.loads((folder / "annotations.json").read_text())["images"]
    pans = {Path(each["file_name"]).name: each["pan"] for each in listed if each["tilt"] == 0}
    series: dict[str, list[Photo]] = {}
    for photo in read_head_photos([folder]):
        if photo.path.name in pans and photo.labels and photo.is_held_out(VALIDATION):
            series.setdefault(photo.path.name.partition("_tilt")[0], []).append(photo)
    return [
        [cut_out(photo) for photo in sorted(photos, key=lambda photo: pans[photo.path.name])]
        for photos in series.values()
    ]


def lone_heads(train: Path) -> list[Image]:
    photos = read_head_photos([train / "lfw", train / "genki4k"])
    lone = (photo for photo in photos if photo.is_held_out(VALIDATION) and len(photo.labels) == 1)
    return [cut_out(p) for p in lone if not p.labels[0].unsure and p.labels[0].box.size > 100]


def meeting(turning: list[Image], others: list[Image], random: Random) -> Scene:
    """Two pairs of heads cross, and one of the four turns to and fro.

    The upper pair is slow, so that one head is behind the other for seconds. In the lower pair,
    one is covered for 3 s as it goes.
    """
    casts = [turning, *([image] for image in others)]
    random.shuffle(casts)
    actors = []
    for number, poses in enumerate(casts):
        reach, lane = (100, 110) if number >= 2 else (320, 340)
        ends = [(WIDTH / 2 + x, lane + random.uniform(-20, 20)) for x in (-reach, reach)]
        scales = random.uniform(0.6, 0.8), random.uniform(0.6, 0.8)
        start_s = random.uniform(1, 3.5)
        covered = (start_s, start_s + _COVER_S) if number == 0 else (0, 0)
        actors.append(Actor(poses[0], [_HEAD], *ends[:: (-1) ** number], scales, covered, poses))
    return Scene(actors, _SECONDS)


def byte_tracked(scene: Scene, yolo: Yolo) -> Found:
    """With ByteTrack's memory raised from one second to eartrack's."""
    import supervision
    from trackers import ByteTrackTracker

    tracker, found = ByteTrackTracker(lost_track_buffer=6 * RATE, frame_rate=RATE), []
    for frame in scene.frames():
        heads = yolo.find(frame.image, Yolo.HEAD, 0.1)
        corners = [(b.x, b.y, b.x + b.width, b.y + b.height) for b, _ in heads]
        scores = np.array([score for _, score in heads])
        tracked = tracker.update(
            supervision.Detections(np.reshape(corners, (-1, 4)), confidence=scores)
        )
        rows = zip(tracked.tracker_id.tolist(), tracked.xyxy.tolist(), strict=True)
        found.append([(n, Box(x, y, x2 - x, y2 - y)) for n, (x, y, x2, y2) in rows if n >= 0])
    return found


def people_in(scene: Scene, *, live: bool) -> Found:
    return [[(p.person_id, p.head) for p in result.people] for result in analyse(scene, live=live)]


def identities(options: Namespace) -> None:
    train, random, yolo = options.material / "data/train", Random(options.seed), Yolo(options.peer)
    turning, lone = turning_heads(train), lone_heads(train)
    scenes = [
        meeting(random.choice(turning), random.sample(lone, 3), random) for _ in range(_SCENES)
    ]
    trackers = {
        "File": lambda scene: people_in(scene, live=False),
        "Live": lambda scene: people_in(scene, live=True),
        "YOLOv9-N's heads with ByteTrack": lambda scene: byte_tracked(scene, yolo),
    }

    def rows() -> Iterator[list[object]]:
        for name, run in trackers.items():
            scores = identity_scores([accumulate(scene, run(scene)) for scene in scenes])
            yield [name, scores["idf1"], scores["mota"], round(scores["num_switches"])]

    print_table(("By person", "IDF1", "MOTA", "Switches"), rows())


def places(options: Namespace) -> None:
    """Each ear is painted over. In video, that happens after it has shown for half a second."""
    settings, in_stills, in_video = Settings(), [], []
    models = Models(settings)
    for photo in read_photos([options.material / "data/test/awe"]):
        for ear in (label for label in photo.labels if label.side and not label.unsure):
            image = read_image(photo.path)
            cv2.ellipse(image, (ear.box.centre, np.multiply(ear.box[2:], 1.3), 0), (60, 70, 60), -1)
            people = analyse_still(image, models, settings).people
            if near := [person for person in people if person.head.within(ear.box).area]:
                in_stills += _error(getattr(near[0], ear.side), ear.box)
    for image, labels in validation_heads(options)[:24]:
        scale, ear = 40 / labels[0].box.size, labels[0]
        actor = Actor(image, [ear], (250, 220), (450, 240), (scale, scale), (0.5, 2))
        scene = Scene([replace(actor, cover_radius=0.6)], 2)
        for result in analyse(scene, live=False)[RATE:]:
            box, _ = scene.truth[result.index][0]
            for person in result.people[:1] if ear.side else ():
                in_video += _error(getattr(person, ear.side), box)
    print_table(
        ("Error of an estimated place, in ear sizes", "Count", "Mean", "Median", "95%"),
        (
            (name, len(errors), fmean(errors), median(errors), float(np.percentile(errors, 95)))
            for name, errors in (("AWE-W stills", in_stills), ("Video", in_video))
        ),
    )


def _error(place: tuple[float, float, PlaceState], ear: Box) -> list[float]:
    return [math.dist(place[:2], ear.centre) / ear.size] * (place[2] is PlaceState.ESTIMATED)


PARTS = {part.__name__: part for part in (identities, places)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS, peer=True)
    parser.add_argument("--seed", type=int, default=10, help="decides the scenes")
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](arguments)
