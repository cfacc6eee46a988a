"""Finding the files that a user means."""

import re
from collections.abc import Collection
from pathlib import Path

from eartrack.errors import SourceError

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


def list_folder(folder: Path, suffixes: Collection[str]) -> tuple[list[Path], int]:
    """The files of these kinds at or below a folder, and how many others it holds."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    # Hidden files include the "._name.jpg" stubs that macOS leaves on other disks.
    wanted = [f for f in files if f.suffix.lower() in suffixes and not f.name.startswith(".")]
    return wanted, len(files) - len(wanted)


def is_sequence(path: Path) -> bool:
    """Whether this names numbered pictures, like `shot-%04d.png`."""
    return re.search(r"%\d*d", path.name) is not None and not path.exists()
