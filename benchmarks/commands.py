"""Time and peak memory of whole commands, on small and large inputs. Run it on an idle machine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import av
import psutil

from benchmarks.common import parser_for, print_table
from eartrack.analysis.stretches import STRETCH_S
from eartrack.core.threads import usable_cores
from eartrack.sources.video import Video

Commands = Iterator[tuple[str, tuple[object, ...]]]
_EARTRACK = ("-m", "eartrack")
_SMALL, _MEDIUM, _LARGE = "webcam_moves", "father_daughter", "crowd_walking"


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """With its workers'."""
    own_cpu_s: float
    early_cpu_s: float
    """Its own, before it had any worker."""


def run_program(
    *arguments: object, cores: int | None = None, kill_when: Callable[[], bool] | None = None
) -> Cost:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    peak, own_s, early_s = 0, 0.0, 0.0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet) as child:
        if cores:
            child.cpu_affinity(child.cpu_affinity()[:cores])
        # Watched from outside, since a child's own peak starts at its parent's size.
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [child, *child.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                own_s = sum(child.cpu_times()[:2])
                early_s = early_s or own_s * (len(family) > 1)
            if kill_when and kill_when():
                child.kill()
            time.sleep(0.03)
    assert bool(child.returncode) == bool(kill_when), arguments
    return Cost(time.perf_counter() - start, peak / 1e6, own_s, early_s)


@cache
def lengthened(material: Path, name: str, seconds: float, folder: Path) -> Path:
    """A clip's packets over and over, so that it decodes just as the clip does."""
    clip, path = material / f"video/ears/{name}.mp4", folder / f"{name}-{seconds:g}.mp4"
    with av.open(clip) as original, av.open(path, "w") as longer:
        stream = original.streams.video[0]
        copy = longer.add_stream_from_template(stream)
        for turn in range(max(round(seconds / (stream.duration * stream.time_base)), 1)):
            with av.open(clip) as again:
                for packet in (packet for packet in again.demux(video=0) if packet.size):
                    shift, packet.stream = turn * stream.duration, copy
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    longer.mux(packet)
    return path


def _track(folder: Path) -> tuple[object, ...]:
    return (*_EARTRACK, "track", "--csv", folder / "out.csv", "--overwrite")


def _size_of(video: Path) -> str:
    with Video(video) as opened:
        return f"{opened.width}×{opened.height}"


def starting(material: Path, folder: Path) -> Commands:
    yield "`eartrack --help`", (*_EARTRACK, "--help")
    first = "import eartrack, os, sys; next(eartrack.track(sys.argv[1])); os._exit(0)"
    clip = material / "video/ears/father_daughter.mp4"
    yield "First result of a 720p file", ("-c", first, clip)
    masked = first.replace("[1]", "[1], eartrack.Settings(masks=True)")
    yield "The same with masks", ("-c", masked, clip)


def tracking(material: Path, folder: Path) -> Commands:
    for title, clip in (
        ("511 frames of 640×480", material / "video/ears/cyclists_leave_return.mp4"),
        ("105 frames of 1080p", lengthened(material, _LARGE, 4.2, folder)),
        ("1,050 frames of 1080p", lengthened(material, _LARGE, 42, folder)),
    ):
        yield f"`track`, {title}", (*_track(folder), clip)
        yield "The same with `--video`", (*_track(folder), clip, "--video", folder / "out.mp4")


def hour(material: Path, folder: Path) -> Commands:
    for title, seconds in (("53 seconds of 400×300", 53), ("an hour of it", 3600)):
        yield f"`track`, {title}", (*_track(folder), lengthened(material, _SMALL, seconds, folder))


def detecting(material: Path, folder: Path) -> Commands:
    detect = (*_EARTRACK, "detect", "--csv", folder / "out.csv", "--overwrite")
    yield "`detect`, 250 AWE-W stills", (*detect, material / "data/test/awe/images")
    yield "`detect`, 1,500 LFW stills", (*detect, material / "data/train/lfw/images")


def training(material: Path, folder: Path) -> Commands:
    train = (*_EARTRACK, "train", "--from", "detector", "--out", folder / "model", "--overwrite")
    yield "`train --from detector`, 94 photos", (*train, material / "data/train/osie")
    yield "`train --from detector`, 7,908 photos", (*train, material / "data/train")


def print_costs(commands: Callable[[Path, Path], Commands], material: Path, folder: Path) -> None:
    runs = ((title, run_program(*arguments)) for title, arguments in commands(material, folder))
    print_table(
        ("Command", "Seconds", "Peak MB"),
        ((title, f"{cost.seconds:.2f}", round(cost.peak_mb)) for title, cost in runs),
    )


def seeking(material: Path, folder: Path) -> None:
    """A range is analysed from its stretch's start, so its cost depends on where in that it is."""
    starts = (0, 1140, 1140 + STRETCH_S / 2, 1140 + STRETCH_S - 1)

    def rows() -> Iterator[list[object]]:
        for name in (_SMALL, _MEDIUM):
            command = (*_track(folder), video := lengthened(material, name, 1230, folder))
            costs = [
                min(run_program(*command, "--start", s, "--end", s + 10) for _ in range(2))
                for s in starts
            ]
            for measure in ("seconds", "own_cpu_s"):
                first, *later = (getattr(cost, measure) for cost in costs)
                title = f"{_size_of(video)}, {'CPU' if 'cpu' in measure else 'elapsed'}"
                yield [title, f"{first:.2f} s", *(f"{each / first:.2f}×" for each in later)]

    print_table(("Ten seconds of", *(f"From {s // 60:.0f}:{s % 60:02.0f}" for s in starts)), rows())


def sharing(material: Path, folder: Path) -> None:
    """The serial share is the main process's CPU time over a one-core run's, start-up aside."""

    def rows() -> Iterator[list[object]]:
        for name, seconds in ((_SMALL, 480), (_MEDIUM, 120)):
            command = (*_track(folder), video := lengthened(material, name, seconds, folder))
            alone = run_program(*command, "--jobs", 1, cores=1)
            expected = (folder / "out.csv").read_bytes()
            one_pass = run_program(*command, "--jobs", 1, cores=2)
            shared = run_program(*command, "--jobs", 2, cores=2)
            start_s = shared.early_cpu_s
            serial = (shared.own_cpu_s - start_s) / (alone.own_cpu_s - start_s)
            yield [
                f"{seconds / 60:.0f} min of {_size_of(video)}",
                f"{alone.seconds:.1f} s",
                *(f"{alone.seconds / cost.seconds:.2f}×" for cost in (one_pass, shared)),
                f"{serial:.1%}",
                f"{1 / (serial + (1 - serial) / 16):.1f}×",
                f"{one_pass.peak_mb:.0f}, {shared.peak_mb:.0f}",
                (folder / "out.csv").read_bytes() == expected,
            ]

    assert usable_cores() >= 2
    gains = "One core", "Two, one pass", "Two workers", "Serial share", "So on 16 cores"
    print_table(("Video", *gains, "Peak MB on two", "Same CSV"), rows())


def resuming(material: Path, folder: Path) -> None:
    command = (*_track(folder), lengthened(material, _SMALL, 480, folder))
    whole, expected = run_program(*command), (folder / "out.csv").read_bytes()
    (folder / "out.csv").unlink()

    def is_far() -> bool:
        unfinished = folder / "out.csv.partial"
        return unfinished.exists() and unfinished.stat().st_size > 0.75 * len(expected)

    run_program(*command, kill_when=is_far)
    rest = run_program(*command)
    is_same = (folder / "out.csv").read_bytes() == expected
    print_table(
        ("Whole run", "After a kill at three quarters", "Same CSV"),
        [(f"{whole.seconds:.1f} s", f"{rest.seconds:.1f} s", is_same)],
    )


_COSTS = (starting, tracking, hour, detecting, training)
PARTS = {commands.__name__: partial(print_costs, commands) for commands in _COSTS} | {
    part.__name__: part for part in (seeking, sharing, resuming)
}

if __name__ == "__main__":
    options = parser_for(__doc__, PARTS).parse_args()
    with tempfile.TemporaryDirectory() as name:
        for part in options.only:
            PARTS[part](options.material, Path(name))
