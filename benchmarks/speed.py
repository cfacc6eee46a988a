"""Frame rates beside the peers, as ratios from one run. Run it on an idle machine."""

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
from eartrack.analysis.models import Models
from eartrack.core.results import Ear, Image
from eartrack.formats.datasets import read_photos
from eartrack.imaging.octaves import Octaves
from eartrack.runs.handoff import Handoff
from eartrack.runs.pipeline import QUEUED_FRAMES
from eartrack.sources.portrait import portrait
from eartrack.sources.stills import read_image
from eartrack.sources.video import Video
from eartrack.training.metrics import Tally

Detect = Callable[[Image], list[Ear]]
SPEED_COLUMNS = ("Decoding alone", "eartrack", "YOLOv9-N", "Against YOLOv9-N", "Of decoding alone")
_REPEATS = 3
_TURNS = 2
_PEER_FRAMES, _HAAR_FRAMES = 100, 8
"""A peer takes as long over one frame as over another, so these few give its rate."""
_HELD_FRAMES = 120
_1080P = (1920, 1080)
_CROWDED = ("classroom_walk_out", "four_people", "crowd_walking")
_720P = ("selfie_glasses", "father_daughter", "four_people", "classroom_walk_out")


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
    return min((Yolo(path, n) for n in counts), key=lambda peer: timed(partial(trial, peer), 2)[0])


def side_by_side[Result](
    *works: Callable[[], Result], turns: int = _TURNS
) -> list[tuple[float, Result]]:
    """Mean seconds over several turns. The best turn would depend on the machine's fast spells."""
    rounds = [[timed(work, 1) for work in works] for _ in range(turns)]
    return [(fmean(s for s, _ in runs), runs[0][1]) for runs in zip(*rounds, strict=True)]


class Race(NamedTuple):
    """In frames a second."""

    decoding: float
    ours: float
    peer: float
    found: list[Sequence[Ear]]

    def speeds(self) -> list[object]:
        ratios = f"{self.ours / self.peer:.1f}×", f"{self.ours / self.decoding:.0%}"
        return [*map(round, self[:3]), *ratios]


def race(clip: Path, peer: Path, **settings: bool) -> Race:
    next(eartrack.track(clip))  # Importing and loading are not what is timed.
    yolo = fastest_peer(peer, partial(run_on, clip, limit=15))
    runs = side_by_side(
        partial(decode, clip),
        partial(track, clip, **settings),
        partial(run_on, clip, yolo, _PEER_FRAMES),
    )
    return Race(*(len(frames) / seconds for seconds, frames in runs), found=runs[1][1])


def clip_called(name: str, options: Namespace) -> Path:
    return next(clip for clip in clips_in(options.material / "video/ears") if clip.stem == name)


def size_of(clip: Path) -> tuple[int, int]:
    with Video(clip) as video:
        return video.width, video.height


def clips_to_time(material: Path) -> Iterator[Path]:
    yield from clips_in(material / "video/ears") + clips_in(material / "video/empty")
    with tempfile.TemporaryDirectory() as folder:
        source = material / "video/ears/father_daughter.mp4"
        enlarged = (cv2.resize(image, _1080P) for image in images_of(source))
        yield write_like(source, enlarged, Path(folder, "father_daughter, enlarged.mp4"))


def clips(options: Namespace) -> None:
    """From 720p on, four fifths of the decoder's own rate would also do."""

    def rows() -> Iterator[list[object]]:
        for clip in clips_to_time(options.material):
            run, size = race(clip, options.peer), size_of(clip)
            aim = 6.0
            if min(size) >= 720:
                aim = min(2.5 if clip.stem in _CROWDED else 3, 0.8 * run.decoding / run.peer)
            yield [clip.stem, "{}×{}".format(*size), *run.speeds(), f"{aim:.1f}×"]

    print_table(("Frames/s", "Size", *SPEED_COLUMNS, "Aim"), rows())


def exhaustive(options: Namespace) -> None:
    names = ("foreman", "stage_cuts_profiles", "father_daughter")
    runs = ((n, race(clip_called(n, options), options.peer, exhaustive=True)) for n in names)
    print_table(("Frames/s, `--exhaustive`", *SPEED_COLUMNS), ([n, *r.speeds()] for n, r in runs))


def update(options: Namespace) -> None:
    """On frames that are decoded already."""

    def tracked(frames: list[tuple[Image, float]]) -> list[object]:
        return list(itertools.starmap(eartrack.Tracker().update, frames))

    def detected(frames: list[tuple[Image, float]]) -> list[object]:
        return [yolo(image) for image, _ in frames]

    yolo, rows = fastest_peer(options.peer, lambda peer: [peer(portrait()) for _ in range(9)]), []
    eartrack.Tracker().update(portrait(), 0)
    for name in _720P:
        with Video(clip_called(name, options)) as video:
            frames = [(f.image, f.time_s) for f in itertools.islice(video.frames(), _HELD_FRAMES)]
        (ours_s, _), (peer_s, _) = side_by_side(partial(tracked, frames), partial(detected, frames))
        rates = (round(len(frames) / seconds) for seconds in (ours_s, peer_s))
        rows.append((name, *rates, f"{peer_s / ours_s:.1f}×"))
    print_table(("Frames/s, 720p", "`Tracker.update`", "YOLOv9-N", "Against YOLOv9-N"), rows)


def peers(options: Namespace) -> None:
    """Haar's speed and YOLOv9-N's accuracy on the clips, which take minutes to measure."""
    haar, yolo = Haar(options.material / "peers"), Yolo(options.peer)

    def rows() -> Iterator[list[object]]:
        for clip in clips_in(options.material / "video/ears"):
            ours_s, ours = timed(partial(track, clip), 2)
            haar_s, _ = timed(partial(run_on, clip, haar, _HAAR_FRAMES), 1)
            tallies = (score_clip(clip, found) for found in (ours, run_on(clip, yolo)))
            against = f"{haar_s / _HAAR_FRAMES * len(ours) / ours_s:.0f}×"
            yield [clip.stem, against, *(tally.f1 if tally else "" for tally in tallies)]

    print_table(("Clip", "Against Haar", "F1", "F1, YOLOv9-N"), rows())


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
    """Beside what it takes to segment every ear in every frame."""
    settings, rows = eartrack.Settings(masks=True), []
    eartrack.detect(portrait(), settings)  # Loads the SegNet.
    segmenter = Models(settings).segmenter
    for name in ("father_daughter", "selfie_glasses", "webcam_small_turns"):
        clip = clip_called(name, options)
        (plain_s, found), (masked_s, _) = side_by_side(
            *(partial(track, clip, masks=on) for on in (False, True))
        )
        some = [
            (Octaves(image), list(ears))
            for image, ears in zip(images_of(clip), found[:40], strict=False)
        ]
        every_s, _ = timed(partial(segmenter.refine, some, settings))
        added_ms = 1000 * (masked_s - plain_s) / sum(map(len, found))
        every_ms = 1000 * every_s / sum(len(ears) for _, ears in some)
        costs = (f"{cost:.2f}" for cost in (added_ms, every_ms, added_ms / every_ms))
        rows.append((name, round(len(found) / masked_s), *costs))
    print_table(
        ("With masks", "Frames/s", "Added ms for each ear", "To segment one", "Share"), rows
    )


USUAL_PARTS = {part.__name__: part for part in (clips, exhaustive, update, stills, masks)}
PARTS = USUAL_PARTS | {"peers": peers}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS, peer=True)
    parser.set_defaults(only=list(USUAL_PARTS))
    options = parser.parse_args()
    for part in options.only:
        PARTS[part](options)
