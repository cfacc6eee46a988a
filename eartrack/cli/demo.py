"""`eartrack demo`"""

from argparse import Namespace

from eartrack.cli.console import say
from eartrack.cli.gui import open_window
from eartrack.cli.main import Exit
from eartrack.cli.parser import settings_from
from eartrack.cli.track import track_source
from eartrack.export.exports import Exports, Outputs
from eartrack.runs.demo import demo_clip
from eartrack.sources.video import Video


def run(options: Namespace) -> int:
    if not options.csv:
        return open_window(options, demo=True)
    settings, outputs = settings_from(options), Outputs(csv=options.csv)
    outputs.check(overwrite=options.overwrite, inputs=settings.model_files)
    with demo_clip() as clip, Exports(outputs) as exports:
        video = Video(clip)
        video.name = "demo"
        frames = sum(1 for _ in track_source(video, settings, exports))
        exports.finish()
    say(f"Wrote {frames} frames to {options.csv}")
    return Exit.OK
