"""YOLO text labels, of boxes or polygons."""

from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec
import numpy as np
import yaml

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box
from eartrack.formats.labels import Label, Photo, read_text, side_named, subject_of
from eartrack.sources.files import PICTURE_SUFFIXES, files_below
from eartrack.sources.stills import read_image

_CLASS_LISTS = ("data.yaml", "dataset.yaml", "obj.names", "classes.txt")


class _Data(msgspec.Struct):
    names: list[str] | dict[int, str]


def read_yolo(folder: Path, taken: Collection[Path]) -> Iterator[Photo]:
    below = sorted(file for name in _CLASS_LISTS for file in folder.rglob(name))
    # A split such as "valid" has its list of classes in the folder above.
    above = [folder.parent / name for name in _CLASS_LISTS if (folder.parent / name).is_file()]
    for file in below or above[:1]:
        names, root = _class_names(file), file.parent if below else folder
        pictures = [path for path in files_below(root, PICTURE_SUFFIXES) if path not in taken]
        if any(_label_file(path, root).is_file() for path in pictures):
            for path in pictures:
                labels = tuple(_labels(path, _label_file(path, root), names))
                yield Photo(path, root, labels, subject_of(path.name))


def _class_names(file: Path) -> dict[int, str]:
    if file.suffix != ".yaml":
        return dict(enumerate(read_text(file).strip().splitlines()))
    try:
        names = msgspec.convert(yaml.safe_load(read_text(file)), _Data, strict=False).names
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise DatasetError(f"{file}: needs the classes' names in YAML: {error}") from error
    return names if isinstance(names, dict) else dict(enumerate(names))


def _label_file(picture: Path, root: Path) -> Path:
    parts = ["labels" if part == "images" else part for part in picture.relative_to(root).parts]
    apart = root.joinpath(*parts).with_suffix(".txt")
    return apart if apart.is_file() else picture.with_suffix(".txt")


def _labels(picture: Path, file: Path, names: dict[int, str]) -> Iterator[Label]:
    """As in YOLO itself, a picture with no label file has no ears."""
    lines = read_text(file).splitlines() if file.is_file() else []
    size = read_image(picture).shape[1::-1] if lines else (0, 0)
    for number, line in ((n, line) for n, line in enumerate(lines, 1) if line.strip()):
        where = f"{file}: line {number}"
        try:
            kind, *terms = map(float, line.split())
            pairs = np.array(terms).reshape(-1, 2)
        except ValueError as error:
            raise DatasetError(f"{where} is not a class and pairs of numbers") from error
        if kind not in names:
            raise DatasetError(f"{where} has class {kind:g}, which is not listed")
        if len(pairs) < 2 or not (np.abs(pairs - 0.5) < 0.51).all():
            raise DatasetError(f"{where} needs x, y, width and height, each from 0 to 1")
        points = pairs * size
        if len(points) == 2:
            box = Box.around(*points.ravel().tolist())
        else:
            box = Box(*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist())
        if min(box.width, box.height) <= 0:
            raise DatasetError(f"{where} has a box with no area")
        yield Label(box, side_named(names[int(kind)], where))
