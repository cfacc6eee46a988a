"""`eartrack detect`"""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from eartrack.analysis.stills import detect_files
from eartrack.cli.console import progress, report_strays, say
from eartrack.cli.main import Exit, complain
from eartrack.cli.parser import settings_from
from eartrack.core.errors import EartrackError, OutputError
from eartrack.core.results import FrameResult
from eartrack.core.wording import counted
from eartrack.detection.detector import load_detector
from eartrack.export.crops import crop_ear, paint_masks, write_png
from eartrack.export.exports import Exports, Outputs
from eartrack.formats.record import SourceFacts, printable
from eartrack.formats.safe_files import check_output, check_output_folder
from eartrack.runs.facts import analysed_with
from eartrack.sources.files import PICTURE_SUFFIXES, gather


def run(options: Namespace) -> Exit:
    settings = settings_from(options)
    folders = [folder for folder in (options.masks, options.crops) if folder]
    pictures, strays = gather(options.pictures, PICTURE_SUFFIXES, folders)
    report_strays(strays, "pictures")
    outputs = Outputs(csv=options.csv, coco=options.coco)
    outputs.check(overwrite=options.overwrite, inputs=[*pictures, *settings.model_files])
    names = png_names(pictures)
    if options.masks:
        _check_masks([options.masks / name for name in names.values()], pictures, options.overwrite)
    if options.crops:
        check_output_folder(options.crops, overwrite=options.overwrite, inputs=pictures)
    device = load_detector(settings).device

    ears, sizes = 0, []
    with Exports(outputs) as exports:
        for path, found in progress(
            detect_files(pictures, settings), "Detecting", "picture", len(pictures)
        ):
            if isinstance(found, EartrackError):
                complain(found)
                continue
            height, width = found.image.shape[:2]
            source = SourceFacts(name=printable(path), width=width, height=height)
            exports.begin(analysed_with(source, settings))
            exports.write(FrameResult(0, 0.0, tuple(found.ears)))
            if options.masks:
                write_png(options.masks / names[path], paint_masks(found.ears, width, height))
            for number, ear in enumerate(found.ears if options.crops else (), 1):
                name = names[path].with_stem(f"{names[path].stem}-{number}-{ear.side}")
                write_png(options.crops / name, crop_ear(found.image, ear))
            ears += len(found.ears)
            sizes.append(settings.min_ear_for(width, height))
        if sizes:
            exports.finish()
            smallest = " to ".join(f"{size:g}" for size in sorted({min(sizes), max(sizes)}))
            total = f"{counted(ears, 'ear')} in {counted(len(sizes), 'picture')}"
            say(f"{total}, on {device}; smallest ear {smallest} px")
    return Exit.OK if len(sizes) == len(pictures) else Exit.FAILED


def png_names(pictures: dict[Path, Path]) -> dict[Path, Path]:
    """`<stem>.png` for each picture, with the old extension kept where two would collide."""
    names = {path: name.with_suffix(".png") for path, name in pictures.items()}
    # Twice, since "a.jpg.png" may itself be another picture's name. Some disks ignore case.
    for _ in range(2):
        uses = Counter(str(name).casefold() for name in names.values())
        for path, name in names.items():
            if uses[str(name).casefold()] > 1:
                names[path] = Path(f"{pictures[path]}.png")
    return names


def _check_masks(masks: list[Path], pictures: dict[Path, Path], overwrite: bool) -> None:
    inputs = {path.resolve() for path in pictures}
    for mask in masks:
        if mask.resolve() in inputs:
            raise OutputError(f"{mask}: would replace an input; name another folder")
        check_output(mask, overwrite=overwrite)
