import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from benchmarks.clip_camera import ClipCamera
from eartrack import Settings
from eartrack.analysis.models import Models
from eartrack.cli.main import main
from tests.media import RATE, encode, swaying

# The tests run on every core already, and torch's idle threads would spin beside them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip(
            "needs the labelled photos and clips in ../shared, which are not redistributable"
        )
    return folder


@pytest.fixture(autouse=True)
def user_data(tmp_path_factory, monkeypatch):
    """Keeps drafts out of the user's own folder, and out of other tests."""
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    monkeypatch.setattr("eartrack.core.user_data.user_data_path", lambda name, **_: folder / name)
    return folder / "eartrack"


@pytest.fixture(scope="session")
def models():
    return Models(Settings(device="cpu"))


@pytest.fixture(scope="session")
def pictures():
    """Two seconds of a swaying portrait, with both ears showing."""
    return swaying(2 * RATE)


@pytest.fixture(scope="session")
def clip(tmp_path_factory, pictures):
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", pictures, sound=True)


@pytest.fixture
def camera(monkeypatch, pictures):
    device = ClipCamera(pictures, RATE)
    monkeypatch.setattr("eartrack.sources.camera._open_device", device.open)
    monkeypatch.setattr(
        "eartrack.gui.live.camera_dialog.list_cameras", lambda: {0: "Desk", 2: "Door"}
    )
    return device


@pytest.fixture
def second_camera(monkeypatch, camera, pictures):
    """Camera 2, which is then a device of its own."""
    device = ClipCamera(pictures, RATE)
    monkeypatch.setattr(
        "eartrack.sources.camera._open_device",
        lambda number: (device if number == 2 else camera).open(number),
    )
    return device


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Ran(code, *capfd.readouterr())

    return run
