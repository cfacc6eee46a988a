"""The outputs that a run can write: one list for the parser, archives and the export dialog."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple


class OutputKind(NamedTuple):
    name: str
    """Its option on the command line, and its word after `--also`."""
    title: str
    contents: str
    suffix: str
    """What follows the video's name, where eartrack chooses the name."""
    is_folder: bool = False
    holds_several_sources: bool = False

    def path_for(self, stem: Path) -> Path:
        return stem.with_name(stem.name + self.suffix)


CSV = OutputKind("csv", "CSV", "a row for each ear in each frame", ".csv", False, True)
SUMMARY = OutputKind("summary", "Summary", "a row for each track", ".tracks.csv", False, True)
PEOPLE = OutputKind(
    "people", "People", "a row for each person in each frame", ".people.csv", False, True
)
BOUTS = OutputKind(
    "bouts", "Bouts", "a row for each stretch in which an ear shows", ".bouts.csv", False, True
)
PERSON_SUMMARY = OutputKind(
    "person-summary", "Summary by person", "a row for each person", ".by-person.csv", False, True
)
LANDMARK_TABLE = OutputKind(
    "landmarks", "Landmarks", "all 55 points of each ear", ".landmarks.csv", False, True
)
COCO = OutputKind("coco", "COCO", "boxes and keypoints as COCO JSON", ".coco.json", False, True)
MOT = OutputKind("mot", "MOT", "tracks as MOT Challenge text", ".mot.txt")
VIDEO = OutputKind("video", "Annotated video", "an MP4 with the overlay", ".annotated.mp4")
CROPS = OutputKind("crops", "Crops", "a picture of each ear", ".crops", True)
MASKS = OutputKind("masks", "Masks", "a picture of the ears' pixels", ".masks", True)

OUTPUT_KINDS = {
    kind.name: kind
    for kind in (
        *(CSV, SUMMARY, PEOPLE, BOUTS, PERSON_SUMMARY, LANDMARK_TABLE),
        *(COCO, MOT, VIDEO, CROPS, MASKS),
    )
}


@dataclass(frozen=True)
class Outputs:
    """What one run is to write, and where."""

    paths: Mapping[OutputKind, Path] = field(default_factory=dict)
    jsonl: bool = False
    sharpest: bool = False
    """Keep only each track's crop of the highest quality."""
    best: int | None = None
    """Keep only so many crops of each person's left and right ear, turned upright."""
    trails: bool = False
    """Draw each ear's last second in the annotated video."""
    draw_landmarks: bool = False
    """In the annotated video."""

    def __bool__(self) -> bool:
        return bool(self.paths) or self.jsonl

    def without(self, kind: OutputKind) -> "Outputs":
        return replace(self, paths={k: path for k, path in self.paths.items() if k != kind})

    @property
    def take_one_source(self) -> bool:
        return not all(kind.holds_several_sources for kind in self.paths)

    @property
    def need_pictures(self) -> bool:
        return VIDEO in self.paths or CROPS in self.paths
