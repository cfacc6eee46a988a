"""Folders of labelled photos: COCO, YOLO, or images with masks."""

from collections.abc import Iterable
from pathlib import Path

from eartrack.core.errors import DatasetError
from eartrack.formats.coco_reader import read_coco
from eartrack.formats.labels import Photo
from eartrack.formats.mask_reader import read_masked
from eartrack.formats.yolo_reader import read_yolo


def read_photos(folders: Iterable[Path]) -> list[Photo]:
    """The photos of every labelled set at or below these folders."""
    photos: dict[Path, Photo] = {}
    for folder in folders:
        if not folder.is_dir():
            raise DatasetError(f"{folder}: no such folder")
        found: dict[Path, Photo] = {}
        for reader in (read_coco, read_yolo, read_masked):
            found |= {photo.path: photo for photo in reader(folder.resolve(), frozenset(found))}
        if not found:
            raise DatasetError(f"{folder}: no COCO, YOLO or mask labels in or below this folder")
        photos |= found
    return list(photos.values())
