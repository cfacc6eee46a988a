"""COCO-format folders of labelled photos."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from eartrack.errors import DatasetError
from eartrack.results import Box, Side

ANNOTATIONS = "annotations.json"
_SIDES = {"left_ear": Side.LEFT, "right_ear": Side.RIGHT, "ear": None}


@dataclass(frozen=True, slots=True)
class Label:
    box: Box
    side: Side | None
    """None where the side is unknown."""
    unsure: bool = False
    """Counts neither as an ear nor as background."""


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path
    folder: Path
    labels: tuple[Label, ...]
    subject: str
    """Photos of one subject stay on one side of the validation split."""

    def is_held_out(self, share: float) -> bool:
        """Whether it is in the validation split, which depends on no seed and no other photo."""
        return zlib.crc32(self.subject.encode()) % 1000 < share * 1000


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    person: int | str | None = None


class _CocoAnnotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0


class _CocoCategory(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory]


def read_photos(folders: Iterable[Path]) -> list[Photo]:
    """The photos of every labelled set at or below these folders."""
    files: list[Path] = []
    for folder in folders:
        found = sorted(folder.resolve().rglob(ANNOTATIONS))
        if not found:
            raise DatasetError(f"{folder}: no {ANNOTATIONS} in or below this folder")
        files += found
    return [photo for file in dict.fromkeys(files) for photo in _read_coco(file)]


def _read_coco(file: Path) -> list[Photo]:
    try:
        coco = msgspec.json.decode(file.read_text("utf-8-sig"), type=_Coco, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DatasetError(f"{file}: not COCO JSON in UTF-8: {error}") from error
    names = {category.id: category.name for category in coco.categories}
    labels: dict[int | str, list[Label]] = {image.id: [] for image in coco.images}
    if len(labels) < len(coco.images):
        raise DatasetError(f"{file}: two images have the same id")
    for index, annotation in enumerate(coco.annotations):
        where = f"{file}: annotations[{index}]"
        name = names.get(annotation.category_id, f"number {annotation.category_id}")
        kind = "_".join(name.lower().replace("-", " ").split())
        box = Box(*annotation.bbox)
        if kind not in _SIDES:
            raise DatasetError(f"{where} has category {name!r}; use {', '.join(_SIDES)}")
        if annotation.image_id not in labels:
            raise DatasetError(f"{where} is for image {annotation.image_id}, which is not listed")
        if not (box.width > 0 and box.height > 0):
            raise DatasetError(f"{where} has a box with no area")
        labels[annotation.image_id].append(Label(box, _SIDES[kind], bool(annotation.iscrowd)))

    photos = []
    for image in coco.images:
        path = file.parent / image.file_name
        if not path.is_file():
            raise DatasetError(f"{file}: lists {image.file_name}, which is missing")
        subject = image.file_name if image.person is None else f"person {image.person}"
        photos.append(Photo(path, file.parent, tuple(labels[image.id]), subject))
    return photos
