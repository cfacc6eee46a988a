"""COCO JSON."""

from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box
from eartrack.formats.labels import Label, Photo, read_text, side_named, subject_of
from eartrack.formats.mask_reader import find_mask

# The usual name, Roboflow's, and CVAT's.
_NAMES = ("annotations.json", "_annotations.coco.json", "annotations/instances_*.json")
HEADS_FILE = "heads.json"


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    person: int | str | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0
    yaw: float | None = None


class _Category(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(
    folder: Path, taken: Collection[Path], names: Collection[str] = _NAMES
) -> Iterator[Photo]:
    for file in sorted(file for name in names for file in folder.rglob(name)):
        try:
            coco = msgspec.json.decode(read_text(file), type=_Coco, strict=False)
        except msgspec.DecodeError as error:
            raise DatasetError(f"{file}: not COCO JSON: {error}") from error
        labels = _labels(coco, file)
        root = file.parent.parent if file.name.startswith("instances_") else file.parent
        homes = (root, root / "images", root / "images" / file.stem.removeprefix("instances_"))
        for image in coco.images:
            name = image.file_name.replace("\\", "/")
            path = next((home / name for home in homes if (home / name).is_file()), None)
            if path is None:
                raise DatasetError(f"{file}: lists {image.file_name}, which is missing")
            subject = subject_of(name) if image.person is None else f"person {image.person}"
            yield Photo(path, root, tuple(labels[image.id]), subject, find_mask(path))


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
        side = None if file.name == HEADS_FILE else side_named(names[annotation.category_id], where)
        labels[annotation.image_id].append(
            Label(box, side, bool(annotation.iscrowd), annotation.yaw)
        )
    return labels
