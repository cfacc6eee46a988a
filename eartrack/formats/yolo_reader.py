"""Labels in YOLO text: boxes, polygons or poses."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath

import cv2
import msgspec
import numpy as np
import yaml

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box, Floats
from eartrack.core.wording import counted
from eartrack.formats.labels import Label, Photo, landmarks_from, read_text, side_named, subject_of
from eartrack.sources.files import PICTURE_SUFFIXES, files_below
from eartrack.sources.stills import read_header

_log = logging.getLogger(__name__)
_YAML = (".yaml", ".yml")
_CLASS_LISTS = ("data.yaml", "dataset.yaml", "obj.names", "classes.txt")
_LEAST_SOLIDITY = 0.8
"""An ear's outline fills at least this share of its convex hull."""
_Split = str | list[str] | None


class _Description(msgspec.Struct):
    """Ultralytics' YAML."""

    names: list[str] | dict[int, str]
    path: str | None = None
    train: _Split = None
    val: _Split = None
    valid: _Split = None
    test: _Split = None
    kpt_shape: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Row:
    where: str
    kind: float
    terms: Floats


def read_yolo(folder: Path, taken: Collection[Path]) -> Iterator[Photo]:
    below = _class_lists(files_below(folder, (*_YAML, ".names", ".txt")))
    # A split such as "valid" has its list of classes in the folder above.
    above = [] if below else _class_lists(sorted(folder.parent.glob("*")), are_required=False)
    seen = set(taken)
    for file, description in below or above:
        root = file.parent if below else folder
        groups = [[p for p in group if p not in seen] for group in _groups(file, description, root)]
        if not below:
            groups = [[p for p in group if p.is_relative_to(folder)] for group in groups]
        labelled = [group for group in groups if any(_label_file(p).is_file() for p in group)]
        pictures = list(dict.fromkeys(path for group in labelled for path in group))
        if labelled and (left_out := {path for group in groups for path in group} - {*pictures}):
            where = min(left_out).parent
            _log.warning(
                "Left out %s with no labels, in %s", counted(len(left_out), "photo"), where
            )
        _warn_of_unused_labels(pictures)
        seen.update(pictures, *groups if labelled else ())
        yield from _photos(pictures, root, file, description)


def _warn_of_unused_labels(pictures: list[Path]) -> None:
    """Beside pictures that lack labels, they are likely theirs, under a name that YOLO ignores."""
    files = {_label_file(picture) for picture in pictures}
    found = {file for file in files if file.is_file()}
    folders = {file.parent for file in found} if found != files else set()
    unused = [
        file
        for folder in sorted(folders)
        for file in sorted(folder.glob("*.txt", case_sensitive=False))
        if file not in found and file.name not in _CLASS_LISTS
    ]
    if unused:
        _log.warning(
            "No photo has the name of %s, such as %s; %s will count as having no ears",
            counted(len(unused), "label file"),
            unused[0],
            counted(len(files - found), "photo"),
        )


def _class_lists(
    files: list[Path], *, are_required: bool = True
) -> list[tuple[Path, _Description]]:
    """YAML first, since it says more than a list beside it."""
    found = []
    for file in sorted(
        files, key=lambda file: (file.suffix not in _YAML, file.name not in _CLASS_LISTS)
    ):
        is_usual = file.name in _CLASS_LISTS
        if not (file.is_file() and (is_usual or file.suffix in _YAML)):
            continue
        if file.suffix not in _YAML:
            found.append((file, _Description(read_text(file).strip().splitlines())))
            continue
        content = None
        try:
            content = yaml.safe_load(read_text(file))
            found.append((file, msgspec.convert(content, _Description, strict=False)))
        except (yaml.YAMLError, msgspec.ValidationError, DatasetError) as error:
            # A folder may hold YAML that is about other things.
            if is_usual or (are_required and isinstance(content, dict) and "names" in content):
                raise DatasetError(f"{file}: needs the classes' names in YAML: {error}") from error
    return found


def _groups(file: Path, description: _Description, root: Path) -> Iterator[list[Path]]:
    """The pictures of each split, or with no splits, of each folder.

    In a group that has labels, a picture with no label file has no ears, as in YOLO itself.
    """
    splits = description.train, description.val, description.valid, description.test
    if not any(splits):
        pictures = sorted(files_below(root, PICTURE_SUFFIXES), key=lambda path: path.parent)
        yield from (list(group) for _, group in groupby(pictures, lambda path: path.parent))
        return
    named = [[split] if isinstance(split, str) else split for split in splits if split]
    places = [[_find_split(name, file, description.path) for name in split] for split in named]
    if not any(any(split) for split in places):
        raise DatasetError(f"{file}: lists {named[0][0]}, which is missing")
    for names, split in zip(named, places, strict=True):
        # Exports list a test split whether or not there is one.
        for name in (name for name, place in zip(names, split, strict=True) if not place):
            _log.warning("%s lists %s, which is missing", file, name)
        yield [picture for place in split if place for picture in _pictures_at(place)]


def _find_split(name: str, file: Path, top: str | None) -> Path | None:
    """A set is often moved from where its YAML says, and Roboflow's names start with "../"."""
    parts = _parts(name)
    tries = len(parts) if parts[:1] in (("/",), ("..",)) else 1
    places = [file.parent.joinpath(top or "", *parts)]
    return _first(places + [file.parent.joinpath(*parts[start:]) for start in range(tries)])


def _pictures_at(place: Path) -> list[Path]:
    """A split is a folder, or a text file that lists pictures."""
    if place.is_dir():
        return files_below(place, PICTURE_SUFFIXES)
    pictures = []
    for name in filter(None, map(str.strip, read_text(place).splitlines())):
        # CVAT's lists start each name with a folder that its export lacks.
        parts = _parts(name)
        picture = _first(place.parent.joinpath(*parts[start:]) for start in range(len(parts)))
        if not picture:
            raise DatasetError(f"{place}: lists {name}, which is missing")
        pictures.append(picture)
    return pictures


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


def _first(places: Iterable[Path]) -> Path | None:
    return next((Path(os.path.normpath(place)) for place in places if place.exists()), None)


def _label_file(picture: Path) -> Path:
    """In the `labels` that mirrors the nearest `images`, or else beside the picture."""
    if images := next((folder for folder in picture.parents if folder.name == "images"), None):
        apart = images.with_name("labels") / picture.relative_to(images).with_suffix(".txt")
        if apart.is_file():
            return apart
    return picture.with_suffix(".txt")


def _photos(
    pictures: list[Path], root: Path, file: Path, description: _Description
) -> Iterator[Photo]:
    listed = description.names
    names = listed if isinstance(listed, dict) else dict(enumerate(listed))
    rows = {path: list(_rows(_label_file(path))) for path in pictures}
    longer = [row for its in rows.values() for row in its if len(row.terms) > 4]
    # By vote, since a single polygon can look like a pose.
    if not description.kpt_shape and sum(map(_looks_like_pose, longer)) > len(longer) / 2:
        raise DatasetError(
            f"{longer[0].where} looks like a pose, with keypoints after its box; state their "
            f"kpt_shape in a YAML file beside {file.name}"
        )
    for path, its in rows.items():
        size = read_header(path).size if its else (0, 0)
        labels = tuple(_label(row, size, names, description.kpt_shape) for row in its)
        yield Photo(path, root, labels, subject_of(path.name))


def _rows(file: Path) -> Iterator[_Row]:
    lines = read_text(file).splitlines() if file.is_file() else []
    for number, line in ((n, line) for n, line in enumerate(lines, 1) if line.strip()):
        where = f"{file}: line {number}"
        try:
            kind, *terms = map(float, line.split())
        except ValueError as error:
            raise DatasetError(f"{where} is not a class and pairs of numbers") from error
        yield _Row(where, kind, np.array(terms))


def _looks_like_pose(row: _Row) -> bool:
    """A polygon's first two corners lie on one outline with the rest. A centre and a size don't."""
    centre, size, rest = row.terms[:2], row.terms[2:4], row.terms[4:]
    if len(rest) % 3 == 0 and np.isin(rest[2::3], (0, 1, 2)).all():
        return True
    if len(rest) % 2:
        return False
    points = rest.reshape(-1, 2)
    # Confidences among the coordinates scatter the pairs.
    if len(rest) % 3 == 0:
        triples = rest.reshape(-1, 3)[:, :2]
        is_tighter = np.ptp(triples, axis=0).sum() < np.ptp(points, axis=0).sum() / 3
        points = triples if is_tighter else points
    return _are_keypoints(points[points.any(axis=1)], centre, size)


def _are_keypoints(points: Floats, centre: Floats, size: Floats) -> bool:
    if not len(points):
        return True
    distance, middle = partial(np.linalg.norm, axis=-1), points.mean(axis=0)
    surround_centre = distance(centre - middle) < distance(points - middle).mean() / 2
    others = np.vstack([centre, points])
    is_size_apart = distance(others - size).min() > distance(np.ptp(others, axis=0))
    are_in_box = (np.abs(points - centre) <= 0.75 * size).all()
    is_size_outside = (np.abs(size - centre) > 0.75 * size).any()
    # In a close-up, the size falls among the points too. But they make no outline with it.
    is_pose_in_box = are_in_box and (is_size_outside or _is_tangled([centre, size, *points]))
    return bool(surround_centre or is_size_apart or is_pose_in_box)


def _is_tangled(corners: list[Floats]) -> bool:
    outline = np.array(corners, np.float32)
    return cv2.contourArea(outline) < _LEAST_SOLIDITY * cv2.contourArea(cv2.convexHull(outline))


def _label(
    row: _Row, size: tuple[int, int], names: dict[int, str], keypoints: tuple[int, int] | None
) -> Label:
    terms, landmarks = row.terms, None
    if keypoints:
        if len(terms) not in (4, 4 + keypoints[0] * keypoints[1]):
            raise DatasetError(f"{row.where} is not a box and the keypoints that kpt_shape states")
        terms, landmarks = terms[:4], landmarks_from(terms[4:], keypoints[1])
    if len(terms) % 2:
        raise DatasetError(f"{row.where} is not a class and pairs of numbers")
    if row.kind not in names:
        raise DatasetError(f"{row.where} has class {row.kind:g}, which is not listed")
    pairs = terms.reshape(-1, 2)
    if len(pairs) < 2 or not (np.abs(pairs - 0.5) < 0.51).all():
        raise DatasetError(f"{row.where} needs x, y, width and height, each from 0 to 1")
    points = pairs * size
    if len(points) == 2:
        box = Box.around(*points.ravel().tolist())
    else:
        box = Box(*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist())
    if min(box.width, box.height) <= 0:
        raise DatasetError(f"{row.where} has a box with no area")
    side = side_named(names[int(row.kind)], row.where)
    return Label(box, side, landmarks=None if landmarks is None else landmarks * size)
