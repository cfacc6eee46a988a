"""PyInstaller's recipe for the desktop bundle. Run it through build_bundle.py."""

import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.utils.hooks import collect_submodules, copy_metadata

HERE = Path(SPECPATH)  # noqa: F821
WORK = Path(workpath)  # noqa: F821
sys.path.insert(0, str(HERE))

from licences import write_licences  # noqa: E402
from shared_libraries import with_opencvs_harfbuzz  # noqa: E402

ICON = str(WORK.parent / "icon.png")
# Optional imports of the libraries, which eartrack never reaches.
UNUSED = ["IPython", "dask", "distributed", "mypy", "pandas", "pytest", "readline", "tkinter"]
LEFT_OUT = (
    *("torch/bin/", "torch/include/", "torch/test/", "cv2/data/", "PySide6/Qt/translations/"),
    "PySide6/Qt/plugins/platformthemes/libqgtk3",
    # A newer system's graphics drivers need its own copies of these.
    *("libstdc++.so", "libgcc_s.so"),
)


def is_used(entry):
    name = Path(entry[0]).as_posix()
    return not name.startswith(LEFT_OUT) or "torch_shm_manager" in name


analysis = Analysis(
    [str(HERE / "entry.py")],
    pathex=[str(HERE.parent)],
    hiddenimports=collect_submodules("eartrack"),
    datas=[
        (str(HERE.parent / "assets"), "eartrack_assets"),
        *copy_metadata("eartrack"),
        *copy_metadata("PySide6-Essentials"),
        *copy_metadata("torch"),
    ],
    excludes=UNUSED,
    hooksconfig={"matplotlib": {"backends": "Agg"}},
)
binaries, datas = (list(filter(is_used, files)) for files in (analysis.binaries, analysis.datas))
write_licences(WORK.parent / "licences", [source for _, source, _ in analysis.pure + binaries])

modules = PYZ(analysis.pure)
# Only Linux lets one program serve both a terminal and a menu entry.
consoles = (
    {"eartrack": True} if sys.platform == "linux" else {"eartrack": True, "eartrack-window": False}
)
programs = [
    EXE(
        modules,
        analysis.scripts,
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else ICON,
    )
    for name, console in consoles.items()
]
folder = COLLECT(*programs, with_opencvs_harfbuzz(binaries + datas), name="eartrack")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="eartrack.app",
        icon=ICON,
        info_plist={
            "CFBundleExecutable": "eartrack-window",
            "LSBackgroundOnly": False,
            "NSCameraUsageDescription": "eartrack finds ears in the camera's picture.",
        },
    )
