"""Making what a person typed into part of a file's name."""

import itertools
import unicodedata
from collections.abc import Iterator

_LONGEST_BYTES = 100
"""File systems allow 255, and prefixes and suffixes need room too."""


def safe_stem(text: str) -> str:
    """Its letters and digits in any script, with a hyphen for all else. It may come out empty."""
    kept = "".join(
        character if character == "_" or unicodedata.category(character)[0] in "LMN" else " "
        for character in unicodedata.normalize("NFC", text)
    )
    return "-".join(kept.split()).encode()[:_LONGEST_BYTES].decode(errors="ignore").rstrip("-")


def numbered(stem: str, separator: str = "-") -> Iterator[str]:
    """The stem itself, and then with 2, 3 and so on, to find one that is free."""
    yield stem
    yield from (f"{stem}{separator}{number}" for number in itertools.count(2))
