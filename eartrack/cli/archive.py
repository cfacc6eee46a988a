"""`eartrack track --out-dir`"""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from eartrack.analysis.models import Models
from eartrack.cli.complaints import complain
from eartrack.cli.console import progress, report_gathered, say, smallest_ear
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from
from eartrack.cli.workers import workers_from
from eartrack.core.outputs import MASKS, OUTPUT_KINDS, VIDEO
from eartrack.core.settings import Settings
from eartrack.core.threads import usable_cores
from eartrack.core.wording import counted
from eartrack.runs.archive import Ending, Job, run_jobs
from eartrack.sources.base import Span
from eartrack.sources.files import VIDEO_SUFFIXES, gather

_CORES_FOR_A_VIDEO = 2
"""One decodes while the other analyses."""


def run_archive(options: Namespace, named: list[Path], settings: Settings, span: Span) -> Exit:
    gathered = gather(named, VIDEO_SUFFIXES, [options.out_dir])
    # The output folder may be the input's own.
    overlays = [v for v in gathered.files if v.name.endswith(VIDEO.suffix) and v not in named]
    report_gathered(gathered, "videos")
    if overlays:
        say(f"Skipped {counted(len(overlays), 'annotated video')}")
    videos = {video: name for video, name in gathered.files.items() if video not in overlays}
    at_once = min(options.jobs or max(usable_cores() // _CORES_FOR_A_VIDEO, 1), len(videos) or 1)
    kinds = [OUTPUT_KINDS[name] for name in options.also]
    with_masks = replace(settings, masks=settings.masks or MASKS in kinds)
    models = Models(with_masks, max(usable_cores() // at_once, 1))
    models.check_for_video(with_masks)
    # A cluster's workers have working folders of their own.
    place = Path.absolute if options.dask else Path
    jobs = []
    for video, name in videos.items():
        stem = place(options.out_dir / name)
        paths = {kind: kind.path_for(stem) for kind in kinds}
        also = replace(outputs_from(options), paths=paths)
        jobs.append(Job(place(video), stem, also, models, settings, span, options.overwrite))
    say(f"Tracking {counted(len(jobs), 'video')}; {smallest_ear(settings)}")

    endings: Counter[Ending] = Counter({Ending.FAILED: len(gathered.faults)})
    # Only a process with a task is started, so a few short videos leave some unused.
    spare_cores = usable_cores() if len(jobs) <= at_once else 1
    with workers_from(options, spare_cores, at_once) as workers:
        for outcome in progress(run_jobs(jobs, workers), "Videos", "video", len(jobs)):
            endings[outcome.ending] += 1
            if outcome.message:
                complain(outcome.message)
    say(", ".join(f"{endings[ending]} {ending}" for ending in Ending))
    if endings[Ending.FAILED]:
        return Exit.FAILED
    return Exit.DAMAGED if endings[Ending.DAMAGED] else Exit.OK
