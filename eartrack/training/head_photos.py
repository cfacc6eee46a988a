"""The photos that the head networks learn from."""

from collections.abc import Iterable
from pathlib import Path

from eartrack.core.errors import DatasetError
from eartrack.formats.coco_reader import HEADS_FILE, read_coco, read_coco_file
from eartrack.formats.labels import Photo
from eartrack.sources.files import files_below


def read_head_photos(folders: Iterable[Path]) -> list[Photo]:
    """Those of each heads.json at or below these folders, and of COCO sets that label nothing.

    A set that labels ears but has no heads.json is left out: its heads would pass for background.
    """
    photos: dict[Path, Photo] = {}
    for folder in folders:
        if not folder.is_dir():
            raise DatasetError(f"{folder}: no such folder")
        files = [f for f in files_below(folder.resolve(), [".json"]) if f.name == HEADS_FILE]
        found = [photo for file in files for photo in read_coco_file(file)]
        others = list(read_coco(folder.resolve(), ()))
        with_people = {p.folder for p in found} | {p.folder for p in others if p.labels}
        found += [photo for photo in others if photo.folder not in with_people]
        if not found:
            raise DatasetError(f"{folder}: no {HEADS_FILE} in or below this folder")
        photos |= {photo.path: photo for photo in found}
    return list(photos.values())
