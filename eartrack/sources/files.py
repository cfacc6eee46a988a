"""Finding the files that a user means."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from eartrack.core.errors import SourceError

PICTURE_SUFFIXES = (
    ".avif",
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
)
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v"),
    *(".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob"),
    *(".webm", ".wmv", ".y4m"),
)


def require_content(path: Path) -> None:
    if not path.exists():
        raise SourceError(f"{path}: no such file or folder")
    if path.is_dir():
        raise SourceError(f"{path}: is a folder, not a file")
    if path.is_file() and not path.stat().st_size:
        raise SourceError(f"{path}: the file is empty")


def files_below(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return _of_kinds(_all_files(folder), suffixes)


def _all_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.rglob("*")) if file.is_file()]


def _of_kinds(files: list[Path], suffixes: Collection[str]) -> list[Path]:
    """Hidden ones, like the "._name" stubs from macOS, are of no kind."""
    return [file for file in files if file.suffix.lower() in suffixes and file.name[0] != "."]


def gather(
    named: Sequence[Path], suffixes: Collection[str], outputs: Collection[Path] = ()
) -> tuple[dict[Path, Path], int]:
    """The named files and those in the named folders, and how many strays the folders hold.

    Each file maps to a relative name that no other has. Folders in `outputs` are not searched.
    """
    found: dict[Path, Path] = {}
    strays = 0
    for path in named:
        if not (path.exists() or is_sequence(path)):
            raise SourceError(f"{path}: no such file or folder")
        files = [path]
        if path.is_dir():
            everything = _all_files(path)
            files = _of_kinds(everything, suffixes)
            strays += len(everything) - len(files)
            for output in (o.resolve() for o in outputs if path.resolve() in o.resolve().parents):
                files = [file for file in files if not file.resolve().is_relative_to(output)]
        if not files:
            kind = "pictures" if suffixes is PICTURE_SUFFIXES else "videos"
            raise SourceError(f"{path}: no {kind} in this folder")
        found |= {_absolute(file): file for file in files}
    top = os.path.commonpath([_absolute(path if path.is_dir() else path.parent) for path in named])
    return {file: place.relative_to(top) for place, file in found.items()}, strays


def _absolute(path: Path) -> Path:
    """Without "..", but keeping the names of links."""
    return Path(os.path.normpath(path.absolute()))


def is_sequence(path: Path) -> bool:
    """Whether this names numbered pictures, like `shot-%04d.png`."""
    return re.search(r"%\d*d", path.name) is not None and not path.exists()
