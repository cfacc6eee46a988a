"""CPU time of every export of saved results: by the command line, the API and the window's review.

The large input is a clip's results, repeated for about ten minutes. Pictures are exported from
the small one only, since their time is the decoder's and the encoder's.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

import eartrack
from benchmarks.common import parser_for, print_table
from eartrack.analysis.models import Models
from eartrack.core.outputs import CROPS, CSV, MASKS, OUTPUT_KINDS, VIDEO, Outputs
from eartrack.export.exports import Exports
from eartrack.formats.csv_reader import load_csv
from eartrack.formats.record import facts_of
from eartrack.review import corrections
from eartrack.review.review import Review
from eartrack.runs.facts import analysed_with
from eartrack.sources.opening import open_file
from eartrack.sources.seeking import index_frames

REPEATS = {"small": 1, "large": 80}
Row = tuple[str, str, str]


def looped(clip: Path, times: int, path: Path) -> Path:
    """Without encoding again."""
    with av.open(clip) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(original := source.streams.video[0])
        for turn in range(times):
            source.seek(0)
            for packet in (packet for packet in source.demux(original) if packet.size):
                packet.pts += turn * original.duration
                packet.dts += turn * original.duration
                packet.stream = stream
                target.mux(packet)
    return path


def saved_results(clip: Path, video: Path, models: Models) -> Path:
    results, csv = itertools.cycle(eartrack.track(clip)), video.with_suffix(".csv")
    with open_file(video) as source, Exports(Outputs({CSV: csv})) as exports:
        exports.begin(analysed_with(facts_of(source), eartrack.Settings(), models))
        for index, time_s in enumerate(index_frames(video).times):
            exports.write(replace(next(results), index=index, time_s=time_s))
        exports.finish()
    return csv


def seconds(work: Callable[[], object]) -> str:
    """Of this process and its children."""
    start = time.process_time() + sum(os.times()[2:4])
    work()
    return f"{time.process_time() + sum(os.times()[2:4]) - start:.2f}"


def command(csv: Path, *options: object) -> None:
    arguments = [sys.executable, "-m", "eartrack", "export", csv, *map(str, options)]
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def exports_of(review: Review, csv: Path, models: Models, *, pictures: bool) -> Iterator[Row]:
    def in_review(outputs: Outputs) -> None:
        deque(review.export(outputs, review.results.frames, models, overwrite=False), 0)

    kinds = [
        kind for kind in OUTPUT_KINDS.values() if pictures or kind not in (VIDEO, CROPS, MASKS)
    ]
    for kind, best in [(kind, None) for kind in kinds] + [(CROPS, 3)] * pictures:
        option, more = f"--{kind.name}", ("--best", "3") if best else ()
        first, second = (kind.path_for(csv.with_name(f"{way}-{best}")) for way in "ab")
        yield (
            f"`{' '.join((option, *more))}`",
            seconds(partial(command, csv, option, first, *more)),
            seconds(partial(in_review, Outputs({kind: second}, best=best))),
        )
    yield "`--jsonl`", seconds(partial(command, csv, "--jsonl")), ""


def rows(video: Path, csv: Path, models: Models, *, pictures: bool) -> Iterator[Row]:
    yield "`read_csv`", "", seconds(lambda: eartrack.read_csv(csv))
    results = eartrack.read_csv(csv)
    eartrack.to_dataframe(results[:1])  # So that importing pandas is not counted.
    yield "`to_dataframe`", "", seconds(lambda: eartrack.to_dataframe(results))
    yield "Opening for review", "", seconds(lambda: Review(video, load_csv(csv)))
    review = Review(video, load_csv(csv))
    swapped = corrections.swap_side(review.results.tracks, [1])
    yield "A first correction, with its draft", "", seconds(lambda: review.correct(swapped))
    review.undo()
    yield from exports_of(review, csv, models, pictures=pictures)


if __name__ == "__main__":
    options, models = parser_for(__doc__, REPEATS).parse_args(), Models(eartrack.Settings())
    clip = options.material / "video/ears/father_daughter.mp4"
    for size in options.only:
        with tempfile.TemporaryDirectory() as folder:
            video = looped(clip, REPEATS[size], Path(folder, "clip.mp4"))
            header = f"{len(index_frames(video).times)} frames", "Command, s", "API or review, s"
            csv = saved_results(clip, video, models)
            print_table(header, rows(video, csv, models, pictures=size == "small"))
