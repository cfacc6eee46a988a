"""Images with masks. Each region of a mask is an ear."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.results import Box
from eartrack.formats.labels import Label, Photo, read_mask, read_text, side_named, subject_of
from eartrack.sources.files import PICTURE_SUFFIXES, files_below
from eartrack.sources.stills import read_image

# The usual folders, and CVAT's.
_MASK_FOLDERS = {"images": "masks", "JPEGImages": "SegmentationClass"}
_SPECK = 16
Colour = tuple[int, ...]


def find_mask(picture: Path) -> Path | None:
    places = [picture.with_name(f"{picture.stem}_mask.png")]  # Roboflow's
    for folder in picture.parents:
        if folder.name in _MASK_FOLDERS:
            masks = folder.with_name(_MASK_FOLDERS[folder.name])
            places.append(masks / picture.relative_to(folder).with_suffix(".png"))
    return next((place for place in places if place.is_file()), None)


def read_masked(folder: Path, taken: Collection[Path]) -> Iterator[Photo]:
    for path in files_below(folder, PICTURE_SUFFIXES):
        if path not in taken and (mask := find_mask(path)):
            root = next((f.parent for f in path.parents if f.name in _MASK_FOLDERS), path.parent)
            photo = Photo(path, root, (), subject_of(path.name), mask)
            yield replace(photo, labels=tuple(_labels(photo, _class_names(root))))


def _labels(photo: Photo, names: dict[Colour, str]) -> Iterator[Label]:
    assert photo.mask
    ears, colours = read_mask(photo, read_image(photo.path).shape), read_image(photo.mask)
    count, regions, boxes, _ = cv2.connectedComponentsWithStats(ears.view(np.uint8))
    for region in range(1, count):
        *box, area = boxes[region].tolist()
        if area >= _SPECK:
            name = names.get(tuple(colours[regions == region][0].tolist()), "ear")
            yield Label(Box(*box), side_named(name, photo.mask))


def _class_names(root: Path) -> dict[Colour, str]:
    """By the BGR colour that they have in the masks. With no list, sides are unknown."""
    file = next((root / n for n in ("labelmap.txt", "_classes.csv") if (root / n).is_file()), None)
    names: dict[Colour, str] = {}
    for line in read_text(file).splitlines() if file else ():
        if cvat := re.match(r"([^#:]+):\s*(\d+),\s*(\d+),\s*(\d+)", line):
            names[int(cvat[4]), int(cvat[3]), int(cvat[2])] = cvat[1]
        elif roboflow := re.match(r'\s*"?(\d+)"?\s*[,;\t](.+)', line):
            names[(int(roboflow[1]),) * 3] = roboflow[2]
    return names
