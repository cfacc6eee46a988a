"""`eartrack demo`"""

from argparse import Namespace

from eartrack.analysis.models import Models
from eartrack.cli.console import say
from eartrack.cli.gui import open_window
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from, settings_from
from eartrack.cli.reporter import Reporter
from eartrack.export.exports import Exports
from eartrack.runs.demo import demo_clip
from eartrack.runs.run import Run
from eartrack.sources.video import Video


def run(options: Namespace) -> int:
    if not options.csv:
        return open_window(options, demo=True)
    settings, outputs = settings_from(options), outputs_from(options)
    exports = Exports(outputs, overwrite=options.overwrite, inputs=settings.model_files)
    with exports, demo_clip() as clip:
        video = Video(clip)
        video.name = "demo"
        models = Models(settings)
        with Run(video, models, settings, exports) as tracking:
            frames = sum(1 for _ in Reporter(models.device).follow(tracking))
        exports.finish()
    say(f"Wrote {frames} frames to {options.csv}")
    return Exit.OK
