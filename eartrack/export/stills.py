"""The crops and masks of still pictures, which are named after them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from eartrack.core.errors import OutputError
from eartrack.core.results import FrameResult, Image
from eartrack.export.best import BestPictures, earlier_best
from eartrack.export.crops import crop_ear, person_folder
from eartrack.export.masks import paint_masks
from eartrack.export.picture_folder import PictureFolder, read_origin, write_png
from eartrack.formats.claims import check_file
from eartrack.formats.record import printable
from eartrack.sources.files import absolute


class _StillFolder(PictureFolder):
    def __init__(self, folder: Path, pictures: Mapping[Path, Path]) -> None:
        """`pictures` gives each one a relative name that no other has."""
        super().__init__(folder)
        self._names = {printable(path): folder / name for path, name in png_names(pictures).items()}
        self._pictures = {printable(path): name for path, name in pictures.items()}
        self._inputs = {path.resolve() for path in pictures}
        # The folder that the names are relative to. Files hold only a hash of its place.
        tops = (absolute(path).parents[len(name.parts) - 1] for path, name in pictures.items())
        self._top = next(tops, folder)
        self._top_tag = hashlib.sha256(bytes(self._top)).hexdigest()[:16]

    def _write(self, result: FrameResult, image: Image, ending: str = "") -> None:
        origin = f"{self._top_tag}/{quote(bytes(self._pictures[self.source.name]))}"
        write_png(self._path(result, ending), image, origin)

    def _orphans(self) -> Iterator[Path]:
        """Those made earlier of pictures that have since gone from the same folder."""
        for file in self.folder.rglob("*.png"):
            top_tag, _, name = read_origin(file).partition("/")
            picture = self._top / os.fsdecode(unquote_to_bytes(name))
            is_orphan = top_tag == self._top_tag and not os.path.lexists(picture)
            if is_orphan and file.resolve() not in self._inputs:
                yield file

    def _path(self, result: FrameResult, ending: str = "") -> Path:
        png = self._names[self.source.name]
        page = f".page-{result.index}" if result.index else ""
        return png.with_stem(f"{png.stem}{page}{ending}")

    def _named(self, ending: str) -> Iterator[Path]:
        """The files that `_path` could give, with an ending that matches this pattern."""
        ours, name = set(self._names.values()), re.compile(rf"(.*?)(\.page-\d+)?{ending}\.png")
        for file in (file for folder in {png.parent for png in ours} for file in folder.glob("*")):
            if (match := name.fullmatch(file.name)) and file.with_name(f"{match[1]}.png") in ours:
                yield file


class StillCropSink(_StillFolder):
    def earlier_pictures(self) -> set[Path]:
        return {*self._named(r"-\d+-(left|right)"), *self._orphans(), *earlier_best(self.folder)}

    def write(self, result: FrameResult) -> None:
        assert result.image is not None
        for number, ear in enumerate(result.ears, 1):
            self._write(result, crop_ear(result.image, ear), f"-{number}-{ear.side}")


class StillBestSink(StillCropSink):
    """Nobody is recognised, so each folder is taken for one sitting, with people in one order."""

    def __init__(self, folder: Path, pictures: Mapping[Path, Path], *, count: int) -> None:
        super().__init__(folder, pictures)
        self._best = BestPictures(folder, count)

    def write(self, result: FrameResult) -> None:
        png = self._path(result)
        for ear in result.ears:
            # A close-up shows no head, and is the sitter's.
            person_id = ear.person_id or int(not result.people)
            subfolder = person_folder(person_id, ear) if person_id else f"nobody-{ear.side}"
            self._best.offer(png.parent / subfolder / png.name, self.source, result, ear)

    def finish(self) -> None:
        self._best.finish()
        super().finish()


class StillMaskSink(_StillFolder):
    def __init__(self, folder: Path, pictures: Mapping[Path, Path], *, overwrite: bool) -> None:
        """Its folder may hold other pictures, so each name is checked on its own."""
        super().__init__(folder, pictures)
        self._overwrite = overwrite
        for mask in {*self._names.values(), *self._named("")}:
            if mask.resolve() in self._inputs:
                raise OutputError(f"{mask}: would replace an input; name another folder")
            check_file(mask, overwrite=overwrite)

    def earlier_pictures(self) -> set[Path]:
        return {*self._named(""), *(self._orphans() if self._overwrite else ())}

    def write(self, result: FrameResult) -> None:
        mask = paint_masks(result.ears, self.source.width, self.source.height)
        self._write(result, mask)


def png_names(pictures: Mapping[Path, Path]) -> dict[Path, Path]:
    """`<stem>.png` for each picture, with the old extension kept where two would collide."""
    names = {path: name.with_suffix(".png") for path, name in pictures.items()}
    # Twice, since "a.jpg.png" may itself be another picture's name. Some disks ignore case.
    for _ in range(2):
        uses = Counter(str(name).casefold() for name in names.values())
        for path, name in names.items():
            if uses[str(name).casefold()] > 1:
                names[path] = Path(f"{pictures[path]}.png")
    return names
