"""Which copy a macOS bundle uses, of a library that several wheels ship under one name."""

Entry = tuple[str, str, str]
"""PyInstaller's: a name in the bundle, its source or its link's target, and its kind."""

_HARFBUZZ = "libharfbuzz.0.dylib"
_OPENCVS = f"cv2/.dylibs/{_HARFBUZZ}"


def with_opencvs_harfbuzz(entries: list[Entry]) -> list[Entry]:
    """PyInstaller sends every user of a library through one link, to the first copy it found.

    PyAV's HarfBuzz lacks symbols that OpenCV needs. OpenCV's has all that PyAV and Pillow need.
    """
    if not any(name == _OPENCVS for name, _, _ in entries):
        return entries
    return [*(each for each in entries if each[0] != _HARFBUZZ), (_HARFBUZZ, _OPENCVS, "SYMLINK")]
