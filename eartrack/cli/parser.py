"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from eartrack.core.errors import SettingsError
from eartrack.core.outputs import (
    COCO,
    CROPS,
    CSV,
    LANDMARK_TABLE,
    MASKS,
    OUTPUT_KINDS,
    PEOPLE,
    OutputKind,
    Outputs,
)
from eartrack.core.settings import DEVICES, Settings
from eartrack.core.urls import is_address, public_name


class _Malformed(Exception):
    pass


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _Malformed(f"{self.prog}: {message} (see {self.prog} --help)\n")


def parse(arguments: Sequence[str]) -> Namespace:
    parser = build_parser()
    with suppress(_Malformed):
        return parser.parse_args(arguments)
    # A complaint quotes arguments, so it is taken from a second try with no secrets in them.
    message = f"{parser.prog}: an address is not expected here (see {parser.prog} --help)\n"
    try:
        parser.parse_args([_without_secrets(argument) for argument in arguments])
    except _Malformed as malformed:
        message = str(malformed)
    sys.stderr.write(message)
    raise SystemExit(2)


def _without_secrets(argument: str) -> str:
    option = re.match(r"--[\w-]+=|", argument)
    assert option
    return option[0] + public_name(argument[option.end() :])


def refuse_urls_for_files(options: Namespace) -> None:
    """Or a misplaced one would become a folder's name, and be quoted in messages."""
    for name, given in vars(options).items():
        if name not in ("sources", "source", "pictures", "dask", "osc"):
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, str | Path) and is_address(value, surely=True):
                    raise SettingsError(f"{public_name(value)}: is an address; name a file")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="eartrack",
        description="Find and follow human ears in video. With no command, open the window.",
    )
    parser.add_argument("--version", action="version", version=f"eartrack {version('eartrack')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, parts in (
        ("gui", "open the window", (_gui, _detection, _tracking)),
        ("demo", "track a generated clip", (_demo, _detection, _tracking, _overwrite)),
        (
            "track",
            "follow ears in videos, cameras or streams",
            (_track, _detection, _tracking, _overwrite),
        ),
        ("detect", "find ears in pictures", (_detect, _detection, _overwrite)),
        ("export", "make further outputs from a saved CSV", (_export, _device, _overwrite)),
        ("train", "train a model on labelled photos", (_train, _device, _overwrite)),
        ("evaluate", "measure a model on labelled photos", (_evaluate, _detection, _overwrite)),
        ("cameras", "list the cameras", ()),
        ("doctor", "report versions, devices, cameras and models", ()),
    ):
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        for add_part in parts:
            add_part(command)
        command.add_argument("--verbose", action="store_true", help="log what it does")
    return parser


def settings_from(options: Namespace, base: Settings | None = None) -> Settings:
    """The settings given on the command line, with the rest from `base`."""
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    given["masks"] = bool(options.refine or given["masks"]) or None
    return replace(base or Settings(), **{k: v for k, v in given.items() if v is not None})


def outputs_from(options: Namespace) -> Outputs:
    given = vars(options)
    paths = {kind: given[name] for name, kind in OUTPUT_KINDS.items() if given.get(name)}
    if given.get("best") and given.get("sharpest"):
        raise SettingsError("--best and --sharpest choose in different ways; give one of them")
    if given.get("best") and not (CROPS in paths or CROPS.name in given.get("also", ())):
        raise SettingsError("--best needs --crops DIR, or in an archive --also crops")
    switches = ("jsonl", "sharpest", "trails", "draw_landmarks")
    return Outputs(paths, best=given.get("best"), **{s: given.get(s, False) for s in switches})


def span_from(options: Namespace) -> tuple[float, float | None]:
    if options.end is not None and options.end <= options.start:
        raise SettingsError("--end must be after --start")
    return options.start, options.end


def _gui(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a video, a saved CSV, a camera number or a URL"
    )


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write this, and open no window")


def _track(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a video, a folder, a camera number or a URL")
    _video_outputs(parser)
    add("--record", type=Path, metavar="FILE", help="each live source as an MP4, with its CSV")
    add("--osc", metavar="HOST:PORT", help="send heads, ears and landmarks there, over UDP")
    add = parser.add_argument_group("archives").add_argument
    add("--out-dir", type=Path, metavar="DIR", help="a CSV for each video; skips finished ones")
    add(
        "--also",
        action="append",
        default=[],
        choices=[name for name in OUTPUT_KINDS if name != CSV.name],
        help="another output for each",
    )
    add("--jobs", type=_count, metavar="N", help="processes that share the videos, or a long one")
    add("--dask", metavar="ADDRESS", help="send that work to this Dask scheduler instead")


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS.csv", help="with any corrections made to it")
    add(
        "--source",
        type=Path,
        metavar="VIDEO",
        help="its video, if that has moved or is one of several",
    )
    add("--mask-model", metavar="FILE", help="a SegNet from 'eartrack train', for the masks")
    _video_outputs(parser)


def _video_outputs(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--start", type=_seconds, default=0.0, metavar="S", help="skip the first S seconds")
    add("--end", type=_seconds, metavar="S", help="stop S seconds into the source")
    kinds = OUTPUT_KINDS.values()
    add = parser.add_argument_group("outputs").add_argument
    _add_outputs(add, (kind for kind in kinds if kind.holds_several_sources))
    add("--jsonl", action="store_true", help="a line of JSON for each frame, on standard output")
    add = parser.add_argument_group("outputs for a single source").add_argument
    _add_outputs(add, (kind for kind in kinds if not kind.holds_several_sources))
    add("--trails", action="store_true", help="draw each ear's last second in the video")
    add("--draw-landmarks", action="store_true", help="draw each ear's landmarks in the video")
    add("--sharpest", action="store_true", help="keep only each track's crop of highest quality")
    _best(add)


def _best(add: Callable[..., object]) -> None:
    add("--best", type=_count, metavar="N", help="keep the N best crops of each person's ears")


def _add_outputs(add: Callable[..., object], kinds: Iterable[OutputKind]) -> None:
    for kind in kinds:
        metavar = "DIR" if kind.is_folder else "FILE"
        add(f"--{kind.name}", dest=kind.name, type=Path, metavar=metavar, help=kind.contents)


def _detect(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("pictures", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    add("--csv", required=True, type=Path, metavar="FILE", help="a row for each ear")
    _add_outputs(add, (PEOPLE, LANDMARK_TABLE, COCO, CROPS, MASKS))
    _best(add)


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="labelled photos")
    add("--out", required=True, type=Path, metavar="FILE", help="the model file to write")
    add(
        "--architecture",
        choices=("default", "paper", "heads", "landmarks", "segnet", "ped-ced"),
        help="a detector (default, paper), heads, landmarks, or masks (segnet, ped-ced)",
    )
    add(
        "--from",
        dest="start",
        metavar="MODEL",
        help="fine-tune a model file, or a shipped one: detector, or an architecture's name",
    )
    add("--rounds", type=_count, help="rounds, with a checkpoint after each")
    add("--steps", type=_count, help="batches for each network in each round")
    add("--seed", type=int, default=0, help="decides every random choice (%(default)s)")
    add(
        "--validation",
        type=_share,
        default=0.1,
        metavar="SHARE",
        help="the share of photos held out (%(default)s)",
    )
    add(
        "--favour",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="draw this folder's ears three times as often",
    )
    add("--resume", action="store_true", help="go on from FILE.checkpoint")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="labelled photos")
    add(
        "--validation",
        type=_share,
        default=1.0,
        metavar="SHARE",
        help="only the photos that train holds out at this share",
    )
    add(
        "--report",
        type=Path,
        metavar="FILE",
        help="write an HTML page with curves and the worst cases",
    )


def _detection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("detection").add_argument
    add(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="the lowest score, from 0 to 1 (the model's own)",
    )
    add(
        "--min-ear",
        type=float,
        metavar="PX",
        help="the smallest ear (24, and more in a picture beyond 4K)",
    )
    add("--mirrored", action="store_true", default=None, help="the source shows a mirror image")
    add("--refine", action="store_true", help="give each ear a mask and its area")
    add("--model", metavar="FILE", help="a detector from 'eartrack train', or 'paper'")
    add("--head-model", metavar="FILE", help="head networks from 'eartrack train'")
    add("--landmark-model", metavar="FILE", help="a landmark network from 'eartrack train'")
    add(
        "--mask-model",
        metavar="FILE",
        help="a SegNet from 'eartrack train', or, for pictures, 'ped-ced'",
    )
    _device(parser)


def _tracking(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("tracking").add_argument
    add("--smoothing", type=float, metavar="AMOUNT", help="from 0 to 1 (0.5)")
    add("--exhaustive", action="store_true", default=None, help="scan every frame in full")


def _device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, help="where the networks run (auto)")


def _overwrite(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _number(text: str, most: float, meaning: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= most:
            return float(text)
    raise ArgumentTypeError(f"must be {meaning}, not {text!r}")


_share = partial(_number, most=1, meaning="from 0 to 1")
_seconds = partial(_number, most=1e9, meaning="a number of seconds")
