"""What the benchmarks share: their options, their tables and the reference clips."""

import csv
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import eartrack
from eartrack.core.results import Box, Ear, Image, Side
from eartrack.export.video_writer import VideoWriter
from eartrack.formats.labels import Label
from eartrack.sources.video import Video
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


def images_of(clip: Path, times: int = 1) -> Iterator[Image]:
    for _ in range(times):
        with Video(clip) as video:
            yield from (frame.image for frame in video.frames())


def write_like(clip: Path, images: Iterator[Image], path: Path) -> Path:
    """A new video at the clip's frame rate."""
    first = next(images)
    height, width, _ = first.shape
    with Video(clip) as video, closing(VideoWriter(path, width, height, video.rate)) as writer:
        for index, image in enumerate(chain([first], images)):
            writer.write(image, index / video.rate)
        writer.finish()
    return path


def track(clip: Path, **settings: bool) -> list[tuple[Ear, ...]]:
    return [result.ears for result in eartrack.track(clip, eartrack.Settings(**settings))]


def score_clip(
    clip: Path, ears_by_frame: Sequence[Sequence[Ear]], tally: Tally | None = None
) -> Tally | None:
    """Against the model-labelled boxes beside the clip, if it has any."""
    reference = clip.with_suffix(".reference.csv")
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
