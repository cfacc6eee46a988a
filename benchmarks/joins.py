"""What a join between two stretches changes, against an analysis that is never broken off."""

import math
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

import numpy as np

from benchmarks.common import clips_in, parser_for, print_table
from benchmarks.people import lone_heads, meeting, turning_heads
from benchmarks.sequences import accumulate, identity_scores
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.joins import Joiner
from eartrack.analysis.models import Models
from eartrack.analysis.stretches import STRETCH_S
from eartrack.core.results import FrameResult
from eartrack.core.settings import Settings
from eartrack.runs.file_pass import FilePass
from eartrack.sources.base import WHOLE, Frame, Source
from eartrack.sources.video import Video

_SETTINGS = Settings()


def unbroken(source: Source, frames: Iterable[Frame], models: Models) -> list[FrameResult]:
    analyser = Analyser(models, source.width, source.height, live=False)
    results = [result for frame in frames for result in analyser.update(frame, _SETTINGS)]
    return results + list(analyser.finish(_SETTINGS))


def joined(source: Source, frames: Iterable[Frame], models: Models) -> list[FrameResult]:
    pieces = FilePass(WHOLE, None).analysed(source, frames, models, _SETTINGS)
    return [item for item in Joiner().take(pieces) if isinstance(item, FrameResult)]


def delayed(source: Source, join_s: float) -> Iterator[Frame]:
    """Its frames, with times that put the first join this far into it."""
    delay_s = max(STRETCH_S - join_s, 0)
    return (replace(frame, time_s=round(frame.time_s + delay_s, 6)) for frame in source.frames())


def identities(options: Namespace) -> None:
    """Four heads that cross. The join falls in the 3 s for which one of them is covered."""
    train, random, models = options.material / "data/train", Random(10), Models(_SETTINGS, 1)
    turning, lone = turning_heads(train), lone_heads(train)
    scenes = [
        meeting(random.choice(turning), random.sample(lone, 3), random)
        for _ in range(options.scenes)
    ]

    def rows() -> Iterator[list[object]]:
        for analyse in (unbroken, joined):
            accumulators = []
            for scene in scenes:
                results = analyse(scene, delayed(scene, 3.75), models)
                found = [[(p.person_id, p.head) for p in result.people] for result in results]
                accumulators.append(accumulate(scene, found))
            scores = identity_scores(accumulators)
            yield [analyse.__name__, scores["idf1"], scores["mota"], round(scores["num_switches"])]

    print_table(("By person", "IDF1", "MOTA", "Switches"), rows())


def clips(options: Namespace) -> None:
    """A clip that is shorter than a stretch gets a join in its middle. Unbroken comes first."""
    models = Models(_SETTINGS, 1)

    def rows() -> Iterator[list[object]]:
        for clip in clips_in(options.material / "video/ears"):
            both, seconds = [], []
            for analyse in (unbroken, joined):
                with Video(clip, threads=1) as video:
                    began, length_s = time.process_time(), video.duration_s or 10
                    join_s = length_s / 2 if length_s < STRETCH_S else STRETCH_S
                    both.append(analyse(video, delayed(video, join_s), models))
                    seconds.append(time.process_time() - began)
            counts = zip(*map(_counts, both), strict=True)
            shifts = list(_shifts(*both)) or [math.nan]
            yield [
                clip.stem,
                *(f"{before}, {after}" for before, after in counts),
                len(shifts) / max(_counts(both[0])[0], 1),
                f"{np.percentile(shifts, 95):.1f}",
                seconds[1] / seconds[0],
            ]

    columns = "Ear rows", "Head rows", "Tracks", "People", "Ears kept", "Shift, 95%, px", "CPU"
    print_table(("Clip", *columns), rows())


def _counts(results: list[FrameResult]) -> tuple[int, int, int, int]:
    tracks = [ear.track_id for result in results for ear in result.ears]
    people = [person.person_id for result in results for person in result.people]
    return len(tracks), len(people), len(set(tracks)), len(set(people))


def _shifts(first: list[FrameResult], second: list[FrameResult]) -> Iterator[float]:
    for one, other in zip(first, second, strict=True):
        for ear in one.ears:
            same = (each for each in other.ears if each.box.iou(ear.box) >= 0.5)
            if found := next(same, None):
                yield math.dist(ear.box.centre, found.box.centre)


PARTS = {part.__name__: part for part in (identities, clips)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--scenes", type=int, default=24)
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](arguments)
