"""Time and peak memory of whole commands, on small and large inputs. Run it on an idle machine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.common import images_of, parser_for, print_table, write_like

Commands = Iterator[tuple[str, tuple[object, ...]]]
_EARTRACK = ("-m", "eartrack")


def run_program(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        # Watched from outside, since a child's own peak starts at its parent's size.
        process, peak = psutil.Process(child.pid), 0
        while child.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert child.returncode == 0, arguments
    return time.perf_counter() - start, peak / 1e6


def repeated(clip: Path, times: int, path: Path) -> Path:
    return write_like(clip, images_of(clip, times), path)


def starting(material: Path, folder: Path) -> Commands:
    yield "`eartrack --help`", (*_EARTRACK, "--help")
    first = "import eartrack, os, sys; next(eartrack.track(sys.argv[1])); os._exit(0)"
    clip = material / "video/ears/father_daughter.mp4"
    yield "First result of a 720p file", ("-c", first, clip)
    masked = first.replace("[1]", "[1], eartrack.Settings(masks=True)")
    yield "The same with masks", ("-c", masked, clip)


def tracking(material: Path, folder: Path) -> Commands:
    track = (*_EARTRACK, "track", "--csv", folder / "out.csv", "--overwrite")
    crowd = material / "video/ears/crowd_walking.mp4"
    for title, clip in (
        ("511 frames of 640×480", material / "video/ears/cyclists_leave_return.mp4"),
        ("105 frames of 1080p", repeated(crowd, 1, folder / "1.mp4")),
        ("1,050 frames of 1080p", repeated(crowd, 10, folder / "10.mp4")),
    ):
        yield f"`track`, {title}", (*track, clip)
        yield "The same with `--video`", (*track, clip, "--video", folder / "out.mp4")


def hour(material: Path, folder: Path) -> Commands:
    track = (*_EARTRACK, "track", "--csv", folder / "out.csv", "--overwrite")
    clip = material / "video/ears/webcam_moves.mp4"
    yield "`track`, 53 seconds of 400×300", (*track, clip)
    yield "`track`, an hour of it", (*track, repeated(clip, 68, folder / "hour.mp4"))


def detecting(material: Path, folder: Path) -> Commands:
    detect = (*_EARTRACK, "detect", "--csv", folder / "out.csv", "--overwrite")
    yield "`detect`, 250 AWE-W stills", (*detect, material / "data/test/awe/images")
    yield "`detect`, 1,500 LFW stills", (*detect, material / "data/train/lfw/images")


def training(material: Path, folder: Path) -> Commands:
    train = (*_EARTRACK, "train", "--from", "detector", "--out", folder / "model", "--overwrite")
    yield "`train --from detector`, 94 photos", (*train, material / "data/train/osie")
    yield "`train --from detector`, 7,908 photos", (*train, material / "data/train")


PARTS = {part.__name__: part for part in (starting, tracking, hour, detecting, training)}

if __name__ == "__main__":
    options = parser_for(__doc__, PARTS).parse_args()
    with tempfile.TemporaryDirectory() as name:
        commands = (
            one for part in options.only for one in PARTS[part](options.material, Path(name))
        )
        runs = ((title, *run_program(*arguments)) for title, arguments in commands)
        print_table(
            ("Command", "Seconds", "Peak MB"), ((t, f"{s:.2f}", round(mb)) for t, s, mb in runs)
        )
