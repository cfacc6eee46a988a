"""What the benchmarks share: their options, their tables and the reference clips."""

import csv
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from eartrack.results import Box, Ear, Side
from eartrack.training.dataset import Label
from eartrack.training.metrics import Tally

REFERENCE_STEP = 5
REFERENCE_IOU = 0.3


def parser_for(
    description: str | None, parts: Iterable[str], *, peer: bool = False
) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("material", type=Path, help="the folder with data/, video/ and peers/")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    if peer:
        parser.add_argument("--peer", type=Path, required=True, help="YOLOv9-N's 256×320 ONNX file")
    return parser


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def clips_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix != ".csv")


def reference_of(clip: Path) -> Path:
    return clip.with_suffix(".reference.csv")


def score_clip(
    clip: Path, ears_by_frame: Sequence[Sequence[Ear]], tally: Tally | None = None
) -> Tally | None:
    """Against the model-labelled boxes beside the clip, if it has any."""
    reference = reference_of(clip)
    if not reference.is_file():
        return None
    labels = defaultdict(list)
    with reference.open(newline="") as file:
        for row in (row for row in csv.DictReader(file) if row["x"]):
            box = Box(*(float(row[name]) for name in Box._fields))
            side = Side(row["side"]) if row["side"] else None
            labels[int(row["frame"])].append(Label(box, side, row["ignore"] == "1"))
    tally = tally or Tally(REFERENCE_IOU)
    for frame in range(0, len(ears_by_frame), REFERENCE_STEP):
        tally.add(ears_by_frame[frame], labels[frame])
    return tally
