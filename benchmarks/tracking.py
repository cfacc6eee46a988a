"""Identities, jitter and lag, on scenes made from the validation photos."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np

from benchmarks.common import parser_for, print_table
from benchmarks.sequences import (
    HEIGHT,
    RATE,
    WIDTH,
    Actor,
    Scene,
    accumulate,
    crossing,
    ears_in,
    identity_scores,
)
from eartrack.analysis.analyser import Analyser
from eartrack.analysis.models import Models
from eartrack.core.results import Box, FrameResult, Image
from eartrack.core.settings import Settings
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label
from eartrack.sources.stills import read_image

Head = tuple[Image, list[Label]]
_SCENES = 16


def validation_heads(options: Namespace) -> list[Head]:
    """Photos with every ear surely labelled, cut down to the head."""
    heads = []
    for photo in read_photos(
        [options.material / "data/train" / name for name in ("lfw", "genki4k")]
    ):
        labels = photo.labels
        if (
            photo.is_held_out(0.1)
            and len(labels) == 2
            and all(not e.unsure and e.box.size > 30 for e in labels)
        ):
            image = read_image(photo.path)
            (x1, y1), (x2, y2) = (label.box.centre for label in labels)
            size = labels[0].box.size
            around = Box.around((x1 + x2) / 2, (y1 + y2) / 2, abs(x1 - x2) + 1.6 * size, 3.6 * size)
            head = Box(*around.within(Box(0, 0, image.shape[1], image.shape[0])).pixels)
            moved = [
                replace(e, box=e.box._replace(x=e.box.x - head.x, y=e.box.y - head.y))
                for e in labels
            ]
            if abs(x1 - x2) < 4 * size:
                heads.append((image[head.slices].copy(), moved))
    return heads


def analyse(scene: Scene, *, live: bool) -> list[FrameResult]:
    """Without the threads, so that no frame of a live run is skipped."""
    settings = Settings()
    analysis = Analyser(Models(settings), scene.width, scene.height, live=live)
    results = [result for frame in scene.frames() for result in analysis.update(frame, settings)]
    return results + list(analysis.finish(settings))


def paths(results: list[FrameResult]) -> Iterator[np.ndarray]:
    """For each track, after its first half second: frame, smoothed centre and raw centre."""
    tracks = defaultdict(list)
    for result in results:
        for ear in (ear for ear in result.ears if ear.raw_box):
            tracks[ear.track_id].append((result.index, *ear.box.centre, *ear.raw_box.centre))
    return (np.array(rows[RATE // 2 :]) for rows in tracks.values() if len(rows) > RATE)


def measure(heads: list[Head], *, live: bool) -> list[object]:
    random, accumulators, jitters, lags, waits = Random(0), [], [], [], []
    for _ in range(_SCENES):
        scene = crossing(random.sample(heads, 3), random)
        accumulators.append(accumulate(scene, ears_in(analyse(scene, live=live))))
    for head in heads[:8]:
        middle, speed = (WIDTH / 2, HEIGHT / 2), 5
        still = Scene([Actor(*head, middle, middle)], 3, noise=6)
        jitters += [path[:, 1:].var(axis=0) for path in paths(analyse(still, live=live))]
        gliding = Scene([Actor(*head, (200, 220), (200 + speed * (2 * RATE - 1), 220))], 2)
        lags += [
            (path[:, 3] - path[:, 1]).mean() / speed for path in paths(analyse(gliding, live=live))
        ]
        appears_s = random.uniform(0.4, 0.8)
        late = analyse(
            Scene([Actor(*head, middle, middle, covered=(0, appears_s))], 1.5), live=live
        )
        waits += [result.time_s - appears_s for result in late if result.ears][:1]
    scores, (*smoothed, raw_x, raw_y) = identity_scores(accumulators), np.sum(jitters, axis=0)
    jitter = float(np.sqrt(sum(smoothed) / (raw_x + raw_y)))
    switches = round(scores["num_switches"])
    return [scores["idf1"], scores["mota"], switches, jitter, float(np.abs(lags).max()), max(waits)]


if __name__ == "__main__":
    heads = validation_heads(parser_for(__doc__, ["all"]).parse_args())
    print_table(
        (
            "Source",
            "IDF1",
            "MOTA",
            "Switches",
            "Jitter against raw",
            "Worst lag, frames",
            "Longest wait for a new ear, s",
        ),
        ([name, *measure(heads, live=name == "Live")] for name in ("File", "Live")),
    )
