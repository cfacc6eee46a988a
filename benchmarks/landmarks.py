"""Landmarks and quality: accuracy on the detector's own boxes, steadiness, and cost."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

import eartrack
from benchmarks.common import parser_for, print_table
from benchmarks.speed import timed
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models
from eartrack.core.results import LOBE, TRAGUS, Box, Ear, Floats, Image, Side
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label, Photo, read_mask
from eartrack.imaging.octaves import Octaves
from eartrack.landmarks.outline import OUTLINE
from eartrack.networks.onnx_backend.session import onnxruntime
from eartrack.sources.base import Frame
from eartrack.sources.portrait import portrait
from eartrack.sources.stills import read_image
from eartrack.training.landmark_metrics import found_at

VALIDATION = 0.1
Locate = Callable[[Image, Ear], Floats]


class Found(NamedTuple):
    photo: Photo
    image: Image
    label: Label
    ear: Ear
    facts: dict
    """Its COCO annotation, which has the publishers' own fields."""


class EarLandmarker:
    """The peer, on one thread."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def __call__(self, image: Image, ear: Ear) -> Floats:
        x, y, side, _ = Box.around(*ear.box.centre, *[1.3 * ear.box.size] * 2)
        step = side / 192
        matrix = np.array([(step, 0, x + step / 2 - 0.5), (0, step, y + step / 2 - 0.5)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(image, matrix, (192, 192), flags=flags, borderValue=(128,) * 3)
        blob = cv2.dnn.blobFromImage(view, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        return self._session.run(None, {"image": blob})[0].reshape(-1, 2) * side + (x, y)


@cache
def found_in(folder: Path, model: str | None) -> list[Found]:
    """The labelled ears that are found: all of a test set, and a training set's held-out ones."""
    coco = json.loads((folder / "annotations.json").read_text())
    facts = {tuple(each["bbox"]): each for each in coco["annotations"]}
    found, share = [], VALIDATION if folder.parent.name == "train" else 1
    for photo in (photo for photo in read_photos([folder]) if photo.is_held_out(share)):
        image = read_image(photo.path)
        ears = eartrack.detect(image, eartrack.Settings(landmark_model=model))
        pairs = ((label, found_at(label, ears)) for label in photo.labels)
        found += [Found(photo, image, label, e, facts[label.box]) for label, e in pairs if e]
    return found


def errors_of(each: Found, points: Floats) -> dict[str, float]:
    """As shares of the true box's diagonal."""
    errors = {}
    if "tragus" in each.facts:
        errors["Tragus"] = np.hypot(*(points[TRAGUS] - each.facts["tragus"]))
    if each.photo.mask:
        # Enlarged, since an edge runs between pixels and a contour through them.
        mask = cv2.resize(
            255 * read_mask(each.photo, each.image.shape).view(np.uint8), None, fx=4, fy=4
        )
        edges, _ = cv2.findContours(
            (mask > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        edge = (np.vstack(edges) + 0.5) / 4
        errors["Outline"] = np.linalg.norm(edge - points[OUTLINE], axis=2).min(axis=0).mean()
    if each.label.landmarks is not None:
        errors["All 55"] = np.hypot(*(points - each.label.landmarks).T).mean()
    return {name: error / np.hypot(*each.label.box[2:]) for name, error in errors.items()}


def mean_errors(found: list[Found], locate: Locate = lambda _, ear: ear.landmarks) -> list[str]:
    errors = [errors_of(each, locate(each.image, each.ear)) for each in found]
    columns = ([e[name] for e in errors if name in e] for name in ("Tragus", "Outline", "All 55"))
    return [f"{fmean(column):.4f}" if column else "" for column in columns]


def accuracy(options: Namespace, sets: tuple[str, ...] = ("test/awe", "test/ibug")) -> None:
    rows, peer = [], EarLandmarker(options.peer)
    for name in sets:
        found = found_in(options.material / "data" / name, options.model)
        rows.append((name, len(found), "eartrack", *mean_errors(found)))
        rows.append((name, len(found), "Ear_Landmarker", *mean_errors(found, peer)))
    print_table(("Set", "Ears", "Model", "Tragus", "Outline", "All 55"), rows)


def groups(options: Namespace) -> None:
    members = defaultdict(list)
    for each in found_in(options.material / "data/test/awe", options.model):
        for field in ("gender", "ethnicity"):
            if field in each.facts:
                members[f"{field} {each.facts[field]}"].append(each)
    rows = ((name, len(some), *mean_errors(some)[:2]) for name, some in sorted(members.items()))
    print_table(("Publishers' code", "Ears", "Tragus", "Outline"), rows)


def spoilt(image: Image, ear: Ear, random: np.random.Generator) -> Iterator[tuple[str, Image, Ear]]:
    size, box = ear.box.size, ear.box
    blurred = cv2.GaussianBlur(image, (0, 0), size / 35)
    noise = random.normal(0, 10, image.shape)
    yield "Blurred", blurred, ear
    yield "Shaken", cv2.blur(image, (round(size / 8) | 1, 1)), ear
    yield "Dark", image // 4, ear
    yield "Noisy", (image + noise).clip(0, 255).astype(np.uint8), ear
    yield "Blurred and noisy", (blurred + noise).clip(0, 255).astype(np.uint8), ear
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    yield "Shrunken", small, replace(ear, box=Box(*(term / 2 for term in box)))
    covered, top = image.copy(), box.y + random.choice((0, 2 / 3)) * box.height
    covered[box._replace(y=top, height=box.height / 3).slices] = random.integers(0, 256, 3)
    yield "A third covered", covered, ear


def quality(options: Namespace, name: str = "test/awe") -> None:
    found, random = (
        found_in(options.material / "data" / name, options.model),
        np.random.default_rng(0),
    )
    landmarker, lower = Models(eartrack.Settings(landmark_model=options.model)).landmarker, {}
    for each in found:
        for way, image, ear in spoilt(each.image, each.ear, random):
            (copy,) = landmarker.mark([(Octaves(image), ear)])
            lower.setdefault(way, []).append(copy.quality < each.ear.quality)
    print_table(("Copy", "Ranked below its original"), ((w, fmean(s)) for w, s in lower.items()))
    rows = []
    for way, measure in (
        ("quality", lambda e: e.quality),
        ("uncovered", lambda e: e.quality_parts[-1]),
    ):
        clear, hidden = (
            [measure(f.ear) for f in found if f.facts.get("covered") == g] for g in (0, 2)
        )
        rows.append((way, len(clear), len(hidden), float(np.greater.outer(clear, hidden).mean())))
    print_table(("Measure", "Clear ears", "Severely covered", "AUC"), rows)


def lobes(options: Namespace, speed: float, *, live: bool) -> tuple[Floats, float]:
    """The portrait's left lobe under sensor noise, less its true move; and the ear's height."""
    face, random = portrait()[60:400], np.random.default_rng(0)
    settings = eartrack.Settings(landmark_model=options.model)
    analyser, results = Analyser(Models(settings), 960, 340, live=live), []
    for index in range(90):
        image = cv2.warpAffine(face, np.array([(1, 0, speed * index), (0, 1, 0.0)]), (960, 340))
        noisy = (image + random.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)
        results += analyser.update(Frame(index, index / 30, noisy), settings)
    results += analyser.finish(settings)
    ears = [(r.index, ear) for r in results[15:] for ear in r.ears if ear.side is Side.LEFT]
    points = np.array([ear.landmarks[LOBE] - (speed * index, 0) for index, ear in ears])
    return points, fmean(ear.box.height for _, ear in ears)


def steadiness(options: Namespace) -> None:
    rows = []
    for live in (False, True):
        (still, height), (moving, _) = (lobes(options, speed, live=live) for speed in (0, 5))
        step = np.hypot(*np.diff(still, axis=0).T).mean() / height
        lag = (still[:, 0].mean() - moving[:, 0].mean()) / 5
        rows.append(("Live" if live else "File", f"{step:.2%}", f"{lag:.2f}"))
    print_table(
        ("Lobe", "Still: its step, of the ear's height", "At 5 px a frame: lag in frames"), rows
    )


def cost(options: Namespace) -> None:
    image, peer = portrait(), EarLandmarker(options.peer)
    landmarker, ears = Models(eartrack.Settings(device="cpu")).landmarker, eartrack.detect(image)
    ours, _ = timed(lambda: landmarker.mark([(Octaves(image), ear) for ear in ears]), 300)
    theirs, _ = timed(lambda: [peer(image, ear) for ear in ears], 30)
    times = (1000 * seconds / len(ears) for seconds in (ours, theirs))
    print_table(("ms for each ear", "Ear_Landmarker's", "Share"), [(*times, ours / theirs)])


def validation(options: Namespace) -> None:
    """For choosing between models, which the test sets must never do."""
    accuracy(options, ("train/awe", "train/closeups"))
    quality(options, "train/awe")


PARTS = {part.__name__: part for part in (validation, accuracy, groups, quality, steadiness, cost)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--peer", type=Path, required=True, help="EarLandmarker_web.onnx")
    parser.add_argument("--model", help="a landmark network, in place of the shipped one")
    options = parser.parse_args()
    for part in options.only:
        PARTS[part](options)
