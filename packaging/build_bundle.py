"""Builds the desktop bundle into dist/, tries it, and archives it. Needs the `bundle` extra."""

import csv
import platform
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

ROOT = Path(__file__).resolve().parents[1]
WORK, DIST = ROOT / "build/bundle", ROOT / "dist"
ON_LINUX = ("packaging/add-to-menu", "packaging/eartrack.desktop", "assets/icon.svg")


def render_icon() -> None:
    icon = QImage(512, 512, QImage.Format.Format_ARGB32)
    icon.fill(0)
    with QPainter(icon) as painter:
        QSvgRenderer(str(ROOT / "assets/icon.svg")).render(painter)
    icon.save(str(WORK / "icon.png"))


def build() -> Path:
    places = ("--workpath", WORK, "--distpath", DIST)
    recipe = ROOT / "packaging/eartrack.spec"
    subprocess.run(
        [sys.executable, "-m", "PyInstaller", "--noconfirm", *places, recipe], check=True
    )
    folder = DIST / "eartrack"
    if sys.platform == "darwin":
        shutil.rmtree(folder)
        folder.mkdir()
        shutil.move(DIST / "eartrack.app", folder)
    shutil.copytree(WORK / "licences", folder / "licences")
    for name in ("LICENSE", "assets/model-card.md"):
        shutil.copy(ROOT / name, folder / "licences")
    for name in ON_LINUX if sys.platform == "linux" else ():
        shutil.copy(ROOT / name, folder)
    return folder


def try_out(folder: Path) -> None:
    program = (
        folder / ("eartrack.app/Contents/MacOS" if sys.platform == "darwin" else "") / "eartrack"
    )
    with tempfile.TemporaryDirectory() as elsewhere:
        for arguments in (["doctor"], ["demo", "--refine", "--csv", "demo.csv"]):
            subprocess.run([program, *arguments], cwd=elsewhere, check=True)
        rows = list(csv.DictReader(Path(elsewhere, "demo.csv").read_text("utf-8").splitlines()))
    with_ears = {row["frame"] for row in rows if row["state"] == "detected"}
    if len(with_ears) < 0.9 * len({row["frame"] for row in rows}):
        sys.exit("the bundle misses the demo's ears")


def archive(folder: Path) -> Path:
    name = f"eartrack-{version('eartrack')}-{platform.system()}-{platform.machine()}".lower()
    kind = "zip" if sys.platform == "win32" else "gztar"
    return Path(shutil.make_archive(str(DIST / name), kind, DIST, folder.name))


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    render_icon()
    try_out(bundle := build())
    archived = archive(bundle)
    print(f"Wrote {archived}, {archived.stat().st_size / 1e6:.0f} MB")
