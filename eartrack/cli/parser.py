"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from eartrack.settings import DEVICES, Settings


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="eartrack",
        description="Find and follow human ears in video. With no command, open the window.",
    )
    parser.add_argument("--version", action="version", version=f"eartrack {version('eartrack')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    _train(command("train", "train a model on labelled photos"))
    return parser


def settings_from(options: Namespace, base: Settings | None = None) -> Settings:
    """The settings given on the command line, with the rest from `base`."""
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    return replace(base or Settings(), **{k: v for k, v in given.items() if v is not None})


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="labelled photos")
    add("--out", required=True, type=Path, metavar="FILE", help="the model file to write")
    add("--architecture", choices=("default", "paper"), default="default")
    add("--rounds", type=_count, default=18, help="rounds of mining and training (%(default)s)")
    add("--steps", type=_count, default=2400, help="batches per network and round (%(default)s)")
    add("--seed", type=int, default=0, help="decides every random choice (%(default)s)")
    add("--validation", type=_share, default=0.1, metavar="SHARE", help="held out (%(default)s)")
    add(
        "--favour",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="draw its ears three times as often",
    )
    add("--resume", action="store_true", help="go on from FILE.checkpoint")
    add("--device", choices=DEVICES, default="auto")
    add("--overwrite", action="store_true")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)
