"""Folders of labelled photos: COCO, YOLO, or images with masks."""

from collections.abc import Iterable
from pathlib import Path

from eartrack.core.errors import DatasetError
from eartrack.core.urls import is_address, public_name
from eartrack.formats.coco_reader import read_coco
from eartrack.formats.labels import Photo
from eartrack.formats.mask_reader import read_masked
from eartrack.formats.yolo_reader import read_yolo
from eartrack.sources.files import require_folder


def read_photos(folders: Iterable[Path]) -> list[Photo]:
    """The photos of every labelled set at or below these folders. Links are followed."""
    photos: dict[Path, Photo] = {}
    for folder in folders:
        if not folder.is_dir():
            if not is_address(folder):
                require_folder(folder)
            kind = "is a file; name its folder" if folder.exists() else "no such folder"
            raise DatasetError(f"{public_name(folder)}: {kind}")
        found: dict[Path, Photo] = {}
        for reader in (read_coco, read_yolo, read_masked):
            found |= {photo.path: photo for photo in reader(folder.resolve(), frozenset(found))}
        if not found:
            raise DatasetError(f"{folder}: no COCO, YOLO or mask labels in or below this folder")
        photos |= found
    # A set that is also reached through a link counts once.
    return list({photo.path.resolve(): photo for photo in photos.values()}.values())
