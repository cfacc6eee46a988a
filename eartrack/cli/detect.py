"""`eartrack detect`"""

from argparse import Namespace

from eartrack.analysis.models import Models
from eartrack.analysis.stills import detect_files
from eartrack.cli.complaints import complain
from eartrack.cli.console import progress, report_gathered, say
from eartrack.cli.main import Exit
from eartrack.cli.parser import outputs_from, settings_from
from eartrack.core.errors import SourceError
from eartrack.core.wording import counted
from eartrack.export.exports import Exports
from eartrack.formats.record import SourceFacts, printable
from eartrack.runs.facts import analysed_with
from eartrack.sources.files import PICTURE_SUFFIXES, gather


def run(options: Namespace) -> Exit:
    settings, outputs = settings_from(options), outputs_from(options)
    folders = [path for kind, path in outputs.paths.items() if kind.is_folder]
    gathered = gather(options.pictures, PICTURE_SUFFIXES, folders)
    report_gathered(gathered, "pictures")
    pictures, has_failed = gathered.files, bool(gathered.faults)
    inputs = [*pictures, *settings.model_files]

    ears, sizes, begun = 0, [], None
    with Exports(outputs, overwrite=options.overwrite, inputs=inputs, stills=pictures) as exports:
        models = Models(settings)
        found = detect_files(pictures, models, settings)
        for path, result in progress(found, "Detecting", "picture", len(pictures)):
            if isinstance(result, SourceError):
                complain(result)
                has_failed = True
                continue
            assert result.image is not None
            height, width, _ = result.image.shape
            source = SourceFacts(name=printable(path), width=width, height=height)
            if source != begun:
                exports.begin(analysed_with(begun := source, settings, models))
            exports.write(result)
            ears += len(result.ears)
            sizes.append(settings.min_ear_for(width, height))
        if sizes:
            exports.finish()
            smallest = " to ".join(f"{size:g}" for size in sorted({min(sizes), max(sizes)}))
            total = f"{counted(ears, 'ear')} in {counted(len(sizes), 'picture')}"
            say(f"{total}, on {models.device}; smallest ear {smallest} px")
    return Exit.FAILED if has_failed else Exit.OK
