"""Labels in COCO JSON."""

import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box, Floats
from eartrack.core.wording import counted
from eartrack.formats.coco_writer import DESCRIPTION
from eartrack.formats.labels import Label, Photo, landmarks_from, read_text, side_named, subject_of
from eartrack.formats.mask_reader import find_mask
from eartrack.sources.files import files_below
from eartrack.sources.stills import Header, read_header

_log = logging.getLogger(__name__)
# The usual name, Roboflow's, and COCO's own and CVAT's.
_NAMES = ("annotations.json", "_annotations.coco.json", "annotations/instances_*.json")
_SAME_EAR_IOU = 0.5
COVERED = {"0": 0.0, "1": 0.2, "2": 0.5}
"""The hidden share of an ear, by AWE's grades: none, mild and severe."""
HEADS_FILE = "heads.json"
_SPLIT_PREFIXES = ("instances_", "person_keypoints_")


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None
    person: int | str | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0
    yaw: float | None = None
    keypoints: list[float] | None = None
    covered: object = None


class _Category(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class _Outline(msgspec.Struct):
    """Enough of any JSON file to tell whether it is meant as labels of ears."""

    images: msgspec.Raw
    categories: list[_Category]
    info: dict[str, object] | None = None


def read_coco(folder: Path, taken: Collection[Path]) -> Iterator[Photo]:
    """Files that label the same photo add up. Where both have an ear, the usual name's counts."""
    files = files_below(folder, [".json"])
    usual = [file for file in files if any(map(file.match, _NAMES))]
    photos: dict[Path, Photo] = {}
    for file in [*usual, *(f for f in files if f not in usual and _labels_ears(f))]:
        extended = 0
        for photo in read_coco_file(file):
            first = photos.setdefault(photo.path, photo)
            if first is not photo:
                labels = tuple(_with_landmarks_in(photo, label) for label in first.labels)
                first = photos[photo.path] = replace(first, labels=labels)
            if further := [label for label in photo.labels if not _has_ear_at(first, label.box)]:
                photos[photo.path] = replace(first, labels=(*first.labels, *further))
                extended += 1
        if extended:
            _log.warning("%s adds ears to %s of another file", file, counted(extended, "photo"))
    yield from photos.values()


def _has_ear_at(photo: Photo, box: Box) -> bool:
    return any(label.box.iou(box) > _SAME_EAR_IOU for label in photo.labels)


def _with_landmarks_in(other: Photo, label: Label) -> Label:
    """COCO's own layout keeps keypoints in a second file."""
    twins = (twin for twin in other.labels if twin.box.iou(label.box) > _SAME_EAR_IOU)
    known = (each.landmarks for each in (label, *twins) if each.landmarks is not None)
    return replace(label, landmarks=next(known, None))


def _labels_ears(file: Path) -> bool:
    """Not so eartrack's own results, which often lie beside the photos."""
    content = file.read_bytes() if file.is_file() and file.name != HEADS_FILE else b""
    if not (b'"images"' in content and b'"categories"' in content):
        return False
    try:
        outline = msgspec.json.decode(read_text(file), type=_Outline, strict=False)
    except (msgspec.DecodeError, DatasetError):
        _log.warning("Left out %s, which is damaged or not COCO JSON", file)
        return False
    if outline.info and outline.info.get("description") == DESCRIPTION:
        return False
    for category in outline.categories:
        with suppress(DatasetError):
            side_named(category.name, file)
            return True
    _log.warning("Left out %s, which has no class left_ear, right_ear or ear", file)
    return False


def read_coco_file(file: Path) -> Iterator[Photo]:
    try:
        coco = msgspec.json.decode(read_text(file), type=_Coco, strict=False)
    except msgspec.DecodeError as error:
        raise DatasetError(f"{file}: not COCO JSON: {error}") from error
    labels = _labels(coco, file)
    root = file.parent.parent if file.parent.name == "annotations" else file.parent
    split = next((file.stem.removeprefix(p) for p in _SPLIT_PREFIXES if p in file.stem), file.stem)
    # The split's own folder comes first, since two splits may use the same names.
    homes = (root / split, root / "images" / split, root, root / "images", file.parent)
    paths = [_find(image, homes, file) for image in coco.images]
    if len(set(paths)) < len({image.file_name for image in coco.images}):
        raise DatasetError(f"{file}: two of its images can't be told apart by their file names")
    headers = [read_header(path) for path in paths]
    # A tool that ignored one photo's EXIF orientation ignored all, even where no size shows it.
    as_stored = [_is_as_stored(*each, file) for each in zip(coco.images, headers, strict=True)]
    ignores_exif = any(as_stored)
    for image, path, header, is_stored in zip(coco.images, paths, headers, as_stored, strict=True):
        its = labels[image.id]
        if ignores_exif if is_stored is None else is_stored:
            its = [_as_shown(label, header) for label in its]
        if not all(label.box.within(Box(0, 0, *header.size)).area for label in its):
            raise DatasetError(f"{file}: a box lies outside {image.file_name}")
        name = image.file_name.replace("\\", "/")
        subject = subject_of(name) if image.person is None else f"person {image.person}"
        yield Photo(path, root, tuple(its), subject, find_mask(path))


def _find(image: _Image, homes: tuple[Path, ...], file: Path) -> Path:
    parts = PurePosixPath(image.file_name.replace("\\", "/")).parts
    # Label Studio gives a picture's place on its own server, of which only the end still holds.
    is_elsewhere = parts[:1] in (("/",), ("..",)) or file.name == "result.json"
    for start in range(len(parts) if is_elsewhere else 1):
        for home in homes:
            if (path := home.joinpath(*parts[start:])).is_file():
                return path
    raise DatasetError(f"{file}: lists {image.file_name}, which is missing")


def _is_as_stored(image: _Image, header: Header, file: Path) -> bool | None:
    """Whether its boxes are for the picture before EXIF turns it. None if its size can't tell."""
    if not (image.width and image.height):
        return None
    stated, (width, height) = (image.width, image.height), header.size
    is_transposed = header.orientation > 4 and width != height
    if stated == (width, height):
        return False if is_transposed else None
    if is_transposed and stated == (height, width):
        return True
    raise DatasetError(
        f"{file}: says that {image.file_name} is {image.width:g}×{image.height:g}, but it is "
        f"{width}×{height}, so its boxes would be in the wrong place"
    )


def _as_shown(label: Label, header: Header) -> Label:
    """Sides stay, since they are the person's own."""
    box, landmarks = label.box, label.landmarks
    corners = _shown(np.array([box[:2], (box.x + box.width, box.y + box.height)]), header)
    return replace(
        label,
        box=Box(*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()),
        landmarks=None if landmarks is None else _shown(landmarks, header),
    )


def _shown(points: Floats, header: Header) -> Floats:
    turned = points[:, ::-1] if header.orientation > 4 else points
    is_reversed = header.orientation in (2, 3, 6, 7), header.orientation in (3, 4, 7, 8)
    return np.where(is_reversed, np.subtract(header.size, turned), turned)


def _labels(coco: _Coco, file: Path) -> dict[int | str, list[Label]]:
    names = {category.id: category.name for category in coco.categories}
    labels: dict[int | str, list[Label]] = {image.id: [] for image in coco.images}
    if len(labels) < len(coco.images):
        raise DatasetError(f"{file}: two images have the same id")
    for index, annotation in enumerate(coco.annotations):
        where, box = f"{file}: annotations[{index}]", Box(*annotation.bbox)
        if annotation.category_id not in names:
            raise DatasetError(
                f"{where} has category {annotation.category_id}, which is not listed"
            )
        if annotation.image_id not in labels:
            raise DatasetError(f"{where} is for image {annotation.image_id}, which is not listed")
        if not (0 < box.width < 1e6 and 0 < box.height < 1e6 and abs(box.x) + abs(box.y) < 1e6):
            raise DatasetError(f"{where} has a box with no area, or one far outside any picture")
        if box.size <= 1 and max(box.x, box.y) <= 1:
            raise DatasetError(f"{where} has a box in shares of the picture; COCO's are in pixels")
        side = None if file.name == HEADS_FILE else side_named(names[annotation.category_id], where)
        landmarks = landmarks_from(annotation.keypoints or (), 3)
        covered = COVERED.get(str(annotation.covered))
        labels[annotation.image_id].append(
            Label(box, side, bool(annotation.iscrowd), annotation.yaw, landmarks, covered)
        )
    return labels
