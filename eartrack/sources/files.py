"""Finding the files that a user means."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from eartrack.core.errors import SourceError
from eartrack.core.urls import is_address, public_name

PICTURE_SUFFIXES = (
    *(".avif", ".bmp", ".dib", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
    *(".dpx", ".exr", ".hdr", ".j2k", ".pam", ".pcx", ".pfm", ".qoi", ".ras", ".sgi"),
)
VIDEO_SUFFIXES = (
    *(".264", ".265", ".3g2", ".3gp", ".asf", ".avc", ".avi", ".dav", ".divx", ".dv", ".f4v"),
    *(".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v"),
    *(".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf"),
    *(".nut", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_MEDIA_SUFFIXES = {*PICTURE_SUFFIXES, *VIDEO_SUFFIXES}
NUMBER_PLACE = re.compile(r"%(\d*)d")
"""Where the number goes in a name such as `shot-%04d.png`."""


def require_content(path: Path) -> None:
    if is_address(path):
        raise SourceError(
            f"{public_name(path)}: no such file; 'track' and the window take a stream's "
            "whole URL, such as rtsp://…"
        )
    require_folder(path)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` can raise.)
        raise SourceError(f"{path}: no such file or folder")
    if path.is_dir():
        raise SourceError(f"{path}: is a folder, not a file")
    if path.is_file() and not path.stat().st_size:
        raise SourceError(f"{path}: the file is empty")


def require_folder(path: Path) -> None:
    """Names only the first one that is missing, since "cam/live/KEY" may be an address."""
    if missing := [folder for folder in path.parents if not os.path.lexists(folder)]:
        raise SourceError(f"{missing[-1]}: no such folder")


def is_sequence(path: Path) -> bool:
    """Whether this names numbered pictures, like `shot-%04d.png`."""
    return bool(NUMBER_PLACE.search(path.name)) and not (os.path.lexists(path) or is_address(path))


def files_below(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In order, and also through linked folders."""
    found = list(_walk(folder))
    if unreadable := [fault for fault in found if isinstance(fault, SourceError)]:
        raise unreadable[0]
    return [file for file in found if isinstance(file, Path) and _is_of(file, suffixes)]


@dataclass
class Gathered:
    files: dict[Path, Path] = field(default_factory=dict)
    """Each file, and a relative name for it that no other has."""
    strays: int = 0
    """How many of the folders' files are of other kinds."""
    faults: list[SourceError] = field(default_factory=list)
    """For folders that can't be read or hold nothing. A missing file fails when it is opened."""


def gather(
    named: Sequence[Path], suffixes: Collection[str], outputs: Collection[Path] = ()
) -> Gathered:
    """The named files, and those in the named folders. Folders in `outputs` are not searched."""
    gathered = Gathered()
    found: dict[Path, Path] = {}
    for path in named:
        files = _search(path, suffixes, outputs, gathered) if _is_folder(path) else [path]
        found |= {absolute(file): file for file in files}
    homes = [absolute(path if _is_folder(path) else path.parent) for path in named]
    gathered.files = dict(zip(found.values(), relative_names(found, homes), strict=True))
    return gathered


def relative_names(places: Iterable[PurePath], homes: Sequence[PurePath]) -> list[Path]:
    """Below the folder that all `homes` share. Across Windows' drives, each drive is a folder."""
    top = next(
        (up for up in (homes[0], *homes[0].parents) if all(h.is_relative_to(up) for h in homes)),
        None,
    )
    return [
        Path(*place.relative_to(top).parts)
        if top
        else Path(*re.findall(r"[^\\/:?]+", place.drive), *place.parts[1:])
        for place in places
    ]


def _search(
    folder: Path, suffixes: Collection[str], outputs: Collection[Path], gathered: Gathered
) -> list[Path]:
    inner_outputs = [o.resolve() for o in outputs if o.resolve() != folder.resolve()]
    inner_outputs = [o for o in inner_outputs if o not in folder.resolve().parents]
    files: dict[Path, Path] = {}
    for file in _walk(folder):
        if isinstance(file, SourceError):
            gathered.faults.append(file)
        elif not _is_of(file, suffixes):
            gathered.strays += 1
        elif not any(file.parent.resolve().is_relative_to(output) for output in inner_outputs):
            # A folder that is also reached through a link is taken once, by its own name.
            place = file.parent.resolve() / file.name
            if place not in files or place == folder.resolve() / file.relative_to(folder):
                files[place] = file
    if not files:
        kind = "pictures" if suffixes is PICTURE_SUFFIXES else "videos"
        gathered.faults.append(SourceError(f"{folder}: no {kind} in this folder"))
    return sorted(files.values())


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path | SourceError]:
    above = (*above, folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        yield SourceError(f"{folder}: {error.strerror}")
        return
    for entry in entries:
        if not _is_folder(entry):
            # A broken link may be a whole disk that is not mounted. A file fails when it is opened.
            may_be_folder = entry.name[0] != "." and not _is_of(entry, _MEDIA_SUFFIXES)
            is_lost = may_be_folder and entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110
            yield SourceError(f"{entry}: the link leads nowhere") if is_lost else entry
        elif not any(seen.is_relative_to(entry.resolve()) for seen in above):
            yield from _walk(entry, above)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (`Path.is_dir` can raise.)


def _is_of(file: Path, suffixes: Collection[str]) -> bool:
    """Hidden files, like the "._name" stubs from macOS, are of no kind."""
    return file.suffix.lower() in suffixes and file.name[0] != "."


def absolute(path: Path) -> Path:
    """Without "..", but keeping the names of links."""
    return Path(os.path.normpath(path.absolute()))
