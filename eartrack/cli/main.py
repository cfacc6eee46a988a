import importlib
from eartrack.cli.parser import build_parser


def main():
    o = build_parser().parse_args()
    importlib.import_module(f"eartrack.cli.{o.command}").run(o)
