"""The crops and masks of still pictures, which are named after them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from eartrack.core.errors import OutputError
from eartrack.core.results import FrameResult
from eartrack.export.crops import crop_ear
from eartrack.export.masks import paint_masks
from eartrack.export.picture_folder import PictureFolder, write_png
from eartrack.formats.claims import check_file
from eartrack.formats.record import printable


class _StillFolder(PictureFolder):
    def __init__(self, folder: Path, pictures: Mapping[Path, Path]) -> None:
        """`pictures` gives each one a relative name that no other has."""
        super().__init__(folder)
        self._names = {printable(path): folder / name for path, name in png_names(pictures).items()}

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
    def earlier_pictures(self) -> Iterator[Path]:
        return self._named(r"-\d+-(left|right)")

    def write(self, result: FrameResult) -> None:
        assert result.image is not None
        for number, ear in enumerate(result.ears, 1):
            write_png(self._path(result, f"-{number}-{ear.side}"), crop_ear(result.image, ear))


class StillMaskSink(_StillFolder):
    def __init__(self, folder: Path, pictures: Mapping[Path, Path], *, overwrite: bool) -> None:
        """Its folder may hold other pictures, so each name is checked on its own."""
        super().__init__(folder, pictures)
        inputs = {path.resolve() for path in pictures}
        for mask in {*self._names.values(), *self._named("")}:
            if mask.resolve() in inputs:
                raise OutputError(f"{mask}: would replace an input; name another folder")
            check_file(mask, overwrite=overwrite)

    def earlier_pictures(self) -> Iterator[Path]:
        return self._named("")

    def write(self, result: FrameResult) -> None:
        mask = paint_masks(result.ears, self.source.width, self.source.height)
        write_png(self._path(result), mask)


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
