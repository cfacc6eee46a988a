"""Frame rates beside the peers, with accuracy next to each. Run it on an idle machine."""

import itertools
import os
import tempfile
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

import eartrack
from benchmarks.common import (
    clips_in,
    images_of,
    parser_for,
    print_table,
    score_clip,
    track,
    write_like,
)
from benchmarks.peers import Haar, Yolo
from eartrack.core.results import Ear, Image
from eartrack.formats.datasets import read_photos
from eartrack.runs.demo import portrait
from eartrack.runs.handoff import Handoff
from eartrack.runs.pipeline import QUEUED_FRAMES
from eartrack.sources.stills import read_image
from eartrack.sources.video import Video
from eartrack.training.metrics import Tally

Detect = Callable[[Image], list[Ear]]
SPEED_COLUMNS = ("Decoding alone", "eartrack", "YOLOv9-N", "Against YOLOv9-N")
_REPEATS = 3
_TURNS = 5
_HAAR_FRAMES = 8
_1080P = (1920, 1080)


def timed[Result](work: Callable[[], Result], repeats: int = _REPEATS) -> tuple[float, Result]:
    """The fastest of a few runs, in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run_on(clip: Path, detect: Detect, limit: int | None = None) -> list[list[Ear]]:
    """A detector on every frame, decoded in another thread just as eartrack's are."""
    images = Handoff[Image](QUEUED_FRAMES)
    with Video(clip) as video:
        converted = (frame.image for frame in itertools.islice(video.frames(), limit))
        thread = threading.Thread(target=images.feed, args=[converted])
        thread.start()
        found = [detect(image) for image in images]
        thread.join()
    return found


def decode(clip: Path) -> list[list[Ear]]:
    """The floor: not even a conversion to BGR."""
    with Video(clip) as video:
        return [[] for _ in video.timed()]


def fastest_peer(path: Path, trial: Callable[[Detect], object]) -> Yolo:
    """With all cores, or with one left for decoding, whichever suits it."""
    counts = {os.cpu_count() or 1, max((os.cpu_count() or 1) - 1, 1)}
    return min((Yolo(path, n) for n in counts), key=lambda peer: timed(partial(trial, peer))[0])


def side_by_side[Result](
    *works: Callable[[], Result], turns: int = _TURNS
) -> list[tuple[float, Result]]:
    """Mean seconds over several turns. The best turn would depend on the machine's fast spells."""
    rounds = [[timed(work, 1) for work in works] for _ in range(turns)]
    return [(fmean(s for s, _ in runs), runs[0][1]) for runs in zip(*rounds, strict=True)]


class Race(NamedTuple):
    decoding_s: float
    ours_s: float
    ours: list[Sequence[Ear]]
    peer_s: float
    peer: list[Sequence[Ear]]

    def speeds(self) -> list[object]:
        rates = (round(len(self.ours) / s) for s in (self.decoding_s, self.ours_s, self.peer_s))
        return [*rates, f"{self.peer_s / self.ours_s:.1f}×"]


def race(clip: Path, peer: Path, turns: int = _TURNS) -> Race:
    next(eartrack.track(clip))  # Importing and loading are not what is timed.
    yolo = fastest_peer(peer, partial(run_on, clip, limit=30))
    (decoding_s, _), ours, theirs = side_by_side(
        partial(decode, clip), partial(track, clip), partial(run_on, clip, yolo), turns=turns
    )
    return Race(decoding_s, *ours, *theirs)


def clips_to_time(material: Path) -> Iterator[Path]:
    yield from clips_in(material / "video/ears") + clips_in(material / "video/empty")
    with tempfile.TemporaryDirectory() as folder:
        for name, source, tiles in (
            ("father_daughter, enlarged", "father_daughter.mp4", 1),
            ("eight ears", "webcam_small_turns.mp4", 2),
        ):
            yield in_1080p(material / "video/ears" / source, tiles, Path(folder, f"{name}.mp4"))


def in_1080p(clip: Path, tiles: int, path: Path) -> Path:
    """The clip's first 300 frames, repeated this many times across and down."""
    images = itertools.islice(images_of(clip), 300)
    tiled = (cv2.resize(np.tile(image, (tiles, tiles, 1)), _1080P) for image in images)
    return write_like(clip, tiled, path)


def video(options: Namespace) -> None:
    haar = Haar(options.material / "peers")

    def rows() -> Iterator[list[object]]:
        for clip in clips_to_time(options.material):
            run = race(clip, options.peer)
            _, full = timed(partial(track, clip, exhaustive=True), 1)
            haar_s, _ = timed(partial(run_on, clip, haar, _HAAR_FRAMES), 1)
            tallies = [score_clip(clip, found) for found in (run.ours, full, run.peer)]
            with Video(clip) as opened:
                size = f"{opened.width}×{opened.height}"
            yield [
                *(clip.stem, size, *run.speeds()),
                f"{haar_s / _HAAR_FRAMES * len(run.ours) / run.ours_s:.0f}×",
                *(tally.f1 if tally else "" for tally in tallies),
            ]

    speeds = (*SPEED_COLUMNS, "Against Haar")
    print_table(("Clip", "Size", *speeds, "F1", "F1, exhaustive", "F1, YOLOv9-N"), rows())


def quick(options: Namespace) -> None:
    """One turn on each real clip, and only against YOLOv9-N."""
    clips = clips_in(options.material / "video/ears") + clips_in(options.material / "video/empty")
    rows = ([clip.stem, *race(clip, options.peer, turns=1).speeds()] for clip in clips)
    print_table(("Clip", *SPEED_COLUMNS), rows)


def stills(options: Namespace) -> None:
    eartrack.detect(portrait(), eartrack.Settings(masks=True))  # Loads the SegNet.
    photos = read_photos([options.material / "data/test/awe"])

    def on_all(detect: Detect) -> list[list[Ear]]:
        return [detect(read_image(photo.path)) for photo in photos]

    detectors = {
        "`eartrack.detect`": eartrack.detect,
        "The same with masks": partial(eartrack.detect, settings=eartrack.Settings(masks=True)),
        "YOLOv9-N": Yolo(options.peer),
    }
    times = side_by_side(*(partial(on_all, detect) for detect in detectors.values()))
    runs = dict(zip(detectors, times, strict=True))
    runs["Haar"] = timed(partial(on_all, Haar(options.material / "peers")), 1)
    rows = []
    for name, (seconds, found) in runs.items():
        tally = Tally()
        for ears, photo in zip(found, photos, strict=True):
            tally.add(ears, photo.labels)
        rows.append(
            (
                name,
                f"{1000 * seconds / len(photos):.1f}",
                f"{runs['YOLOv9-N'][0] / seconds:.2f}×",
                tally.f1,
            )
        )
    print_table(("AWE-W stills", "ms each, with reading", "Against YOLOv9-N", "F1"), rows)


def masks(options: Namespace) -> None:
    eartrack.detect(portrait(), eartrack.Settings(masks=True))  # Loads the SegNet.
    rows = []
    for name in ("father_daughter.mp4", "selfie_glasses.mp4", "webcam_small_turns.mp4"):
        clip = options.material / "video/ears" / name
        (plain_s, found), (masked_s, _) = side_by_side(
            *(partial(track, clip, masks=on) for on in (False, True))
        )
        ears = sum(map(len, found))
        rows.append(
            (
                clip.stem,
                f"{ears / len(found):.1f}",
                round(len(found) / masked_s),
                f"{1000 * (masked_s - plain_s) / ears:.1f}",
            )
        )
    print_table(("Clip, with masks", "Ears in a frame", "Frames/s", "Added ms for each ear"), rows)


PARTS = {"quick": quick, "video": video, "stills": stills, "masks": masks}

if __name__ == "__main__":
    options = parser_for(__doc__, PARTS, peer=True).parse_args()
    for part in options.only:
        PARTS[part](options)
