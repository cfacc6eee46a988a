"""Still pictures, from files through Pillow, or from a caller's arrays."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, PngImagePlugin
from PIL.Image import Transpose
from PIL.ImageFile import ImageFile

from eartrack.core.errors import SourceError
from eartrack.core.results import Image
from eartrack.core.settings import OVER_THE_LIMIT
from eartrack.imaging.depth import as_bgr_bytes
from eartrack.sources.base import check_size
from eartrack.sources.files import require_content
from eartrack.sources.raw_stills import RawStill, as_raw_still

_FORMATS = (
    *("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "DIB", "GIF", "PPM", "JPEG2000"),
    *("PCX", "QOI", "SUN"),
)
"""Named, since Pillow would also hand a PostScript file to Ghostscript."""
_SINGLE_PICTURE = ("MPO", "HEIF")
"""Their further pictures are previews, depth maps or a second lens's view."""
_IS_THUMBNAIL = 1
_UPRIGHTING = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's `exif_transpose` fails on a flaw in any other tag."""
_JPEG_END, _FILLERS = b"\xff\xd9", (b"", b"\xaa" * 256)
_BACKDROP = (128, 128, 128, 255)
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


class Page(NamedTuple):
    """One picture in a file. A TIFF stack or an animation has several."""

    path: Path
    number: int | None = None
    """None in a file that has only one."""


class Header(NamedTuple):
    size: tuple[int, int]
    """Width and height as a viewer shows the picture."""
    orientation: int
    """EXIF's, from 1 to 8. From 5 on, width and height are stored the other way round."""


def read_image(path: Path) -> Image:
    """A picture file as a viewer first shows it."""
    return as_bgr_bytes(read_pixels(Page(path)))


def read_pixels(page: Page, stack: ImageFile | None = None) -> NDArray[Any]:
    """Upright, in grey or BGR, at their own depth. An open `stack` saves finding each page anew."""
    if not stack and (raw := _raw_still(page.path)):
        with naming_damage(page.path):
            pixels = raw.read(page.number or 0)
        check_size(page.path, *pixels.shape[1::-1])
        return pixels
    with naming_damage(page.path), _turned_to(page, stack) as picture:
        check_size(page.path, *picture.size)
        if picture.format == "JPEG":
            return _pixels_of_jpeg(picture, page.path)
        if not _is_deep_colour(picture):
            return _pixels_of(picture)
        # Pillow keeps one byte of each sample: the high one, unless told the order is the reverse.
        tiles = picture.tile
        high = _pixels_of(picture, blend=False)
        with _turned_to(page) as again:
            again.tile = [tile._replace(args=_for_other_byte(tile.args)) for tile in tiles]
            return np.asarray(high.astype(np.uint16) << 8 | _pixels_of(again, blend=False))


def read_header(path: Path) -> Header:
    if _raw_still(path):
        height, width = read_pixels(Page(path)).shape[:2]
        return Header((width, height), 1)
    with naming_damage(path), open_picture(path) as picture:
        orientation = _orientation(picture)
        # Pillow has already turned a TIFF's size.
        turned = orientation in range(5, 9) and picture.format != "TIFF"
        return Header(picture.size[::-1] if turned else picture.size, orientation)


def pages_of(path: Path) -> list[Page]:
    if raw := _raw_still(path):
        return (
            [Page(path, n) for n in range(raw.page_count)] if raw.page_count > 1 else [Page(path)]
        )
    with naming_damage(path), open_picture(path) as picture:
        count = 1 if picture.format in _SINGLE_PICTURE else getattr(picture, "n_frames", 1)
        numbers = [n for n in range(count) if count > 1 and not _is_thumbnail(picture, n)]
    return [Page(path, number) for number in numbers] if numbers not in ([], [0]) else [Page(path)]


def open_stack(path: Path) -> ImageFile | None:
    """For `read_pixels`, where it can use one."""
    return None if _raw_still(path) else open_picture(path)


def open_picture(path: Path) -> ImageFile:
    require_content(path)
    # Photo editors leave megabytes of XMP. The limit on all of a file's text still holds.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    if "HEIF" not in PIL.Image.OPEN:
        pillow_heif.register_heif_opener()
    # A Targa file has no signature, so any damaged file could pass for one.
    return PIL.Image.open(path, formats=("TGA",) if path.suffix.lower() == ".tga" else _FORMATS)


def as_image(given: object) -> Image:
    """A caller's PIL image, or grey, BGR or BGRA array, as BGR. It may share the array's memory."""
    if isinstance(given, PIL.Image.Image):
        with naming_damage("the PIL image"):
            return as_bgr_bytes(_pixels_of(given))
    if not isinstance(given, np.ndarray) or given.dtype != np.uint8:
        kind = getattr(given, "dtype", type(given).__name__)
        raise SourceError(f"a picture must be a PIL image or a NumPy array of uint8, not {kind}")
    if not given.size or given.ndim < 2 or given.shape[2:] not in {(), (1,), (3,), (4,)}:
        raise SourceError(f"a picture must be height × width (× 3), not of shape {given.shape}")
    check_size("the picture", *given.shape[1::-1])
    if given.shape[2:] in {(), (1,)}:
        return as_bgr_bytes(given.reshape(given.shape[:2]))
    return np.ascontiguousarray(given[..., :3])


@contextmanager
def naming_damage(name: object) -> Iterator[None]:
    try:
        yield
    except PIL.Image.DecompressionBombError as error:
        raise SourceError(f"{name}: the picture is {OVER_THE_LIMIT}") from error
    except SourceError:
        raise
    # Pillow's decoders raise nearly every kind of error for a damaged file.
    except Exception as error:
        cause = getattr(error, "strerror", None) or "damaged, or not a picture"
        raise SourceError(f"{name}: {cause}") from error


@contextmanager
def _turned_to(page: Page, stack: ImageFile | None = None) -> Iterator[ImageFile]:
    picture = stack or open_picture(page.path)
    try:
        if page.number is not None:
            picture.seek(page.number)
        # Pillow would round a deep PPM's samples to bytes. Read raw, they are like a PNG's.
        if (
            picture.format == "PPM"
            and picture.mode == "RGB"
            and picture.tile[0].codec_name == "ppm"
        ):
            (tile,) = picture.tile
            if isinstance(tile.args, tuple) and tile.args[-1] > 255:
                picture.tile = [tile._replace(codec_name="raw", args="RGB;16B")]
        yield picture
    finally:
        if not stack:
            picture.close()


def _pixels_of(picture: PIL.Image.Image, *, blend: bool = True) -> NDArray[Any]:
    picture.load()  # Which turns a TIFF, and drops its orientation.
    if (orientation := _orientation(picture)) in _UPRIGHTING:
        picture = picture.transpose(_UPRIGHTING[orientation])
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture).astype(np.float32 if picture.mode == "F" else np.int32)
    if blend and picture.has_transparency_data:
        backdrop = PIL.Image.new("RGBA", picture.size, _BACKDROP)
        picture = PIL.Image.alpha_composite(backdrop, picture.convert("RGBA"))
    colour = picture if picture.mode == "RGB" else picture.convert("RGB")
    return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)


def _pixels_of_jpeg(picture: ImageFile, path: Path) -> NDArray[Any]:
    """Some cameras leave out the end marker. No pixel is lost if no filler before it shows."""
    try:
        return _pixels_of(picture)
    except OSError:
        ended = (io.BytesIO(path.read_bytes() + filler + _JPEG_END) for filler in _FILLERS)
        one, other = (_pixels_of(PIL.Image.open(each, formats=["JPEG"])) for each in ended)
        if not np.array_equal(one, other):
            raise
        return one


def _orientation(picture: PIL.Image.Image) -> int:
    """Viewers show a picture with malformed EXIF as it is stored."""
    with suppress(Exception):
        if (orientation := picture.getexif().get(ExifTags.Base.Orientation)) in _UPRIGHTING:
            return int(orientation)
    return 1


def _raw_still(path: Path) -> RawStill | None:
    require_content(path)
    with naming_damage(path):
        return as_raw_still(path)


def _is_deep_colour(picture: ImageFile) -> bool:
    return bool(picture.tile) and _raw_mode(picture.tile[0].args)[:-1] in ("RGB;16", "RGBA;16")


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _for_other_byte(arguments: Any) -> Any:
    mode = _raw_mode(arguments)
    other = mode[:-1] + _OTHER_BYTE[mode[-1]]
    return (other, *arguments[1:]) if isinstance(arguments, tuple) else other


def _is_thumbnail(picture: ImageFile, number: int) -> bool:
    if picture.format != "TIFF":
        return False
    picture.seek(number)
    return bool(picture.getexif().get(ExifTags.Base.NewSubfileType, 0) & _IS_THUMBNAIL)
