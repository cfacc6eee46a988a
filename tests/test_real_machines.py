"""What Windows and macOS do differently, played by stand-ins that follow the libraries' sources."""

import io
import os
import runpy
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from benchmarks.clip_camera import ClipCamera
from eartrack.cli.main import main
from eartrack.core.errors import SourceError
from eartrack.sources.camera import Camera, CameraMode
from tests.media import RATE


@pytest.mark.parametrize("backend", [cv2.CAP_DSHOW, cv2.CAP_V4L2])
def test_a_webcam_ends_up_compressed_and_at_its_full_rate(backend, camera, monkeypatch):
    def set_as_the_driver_does(name, value):
        if backend == cv2.CAP_DSHOW:
            camera.asked.pop(cv2.CAP_PROP_FOURCC, None)
        elif name == cv2.CAP_PROP_FPS and cv2.CAP_PROP_FOURCC not in camera.asked:
            value = 10
        camera.asked[name] = value

    monkeypatch.setattr("eartrack.sources.camera._BACKEND", backend)
    camera.set = set_as_the_driver_does
    Camera(CameraMode(0)).close()
    assert camera.asked[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
    assert camera.asked[cv2.CAP_PROP_FPS] == 30


@pytest.mark.parametrize(
    ("status", "answer", "complaint"),
    [
        ("allowed", None, None),
        ("denied", None, "forbidden"),
        ("unasked", "allowed", None),
        ("unasked", "denied", "forbidden"),
        ("unasked", None, "asking for permission"),
    ],
)
def test_a_mac_waits_for_the_answer_to_its_prompt(status, answer, complaint, pictures, monkeypatch):
    statuses, camera = [status], ClipCamera(pictures, RATE)
    monkeypatch.setattr(cv2, "VideoCapture", lambda number, _: camera.open(number))
    monkeypatch.setattr("eartrack.sources.camera.list_cameras", lambda: {0: "FaceTime"})

    def prompt(_, done):
        if answer:
            threading.Timer(0.05, lambda: (statuses.append(answer), done(True))).start()

    framework = SimpleNamespace(
        AVMediaTypeVideo="vide",
        AVAuthorizationStatusNotDetermined="unasked",
        AVAuthorizationStatusAuthorized="allowed",
        AVCaptureDevice=SimpleNamespace(
            authorizationStatusForMediaType_=lambda _: statuses[-1],
            requestAccessForMediaType_completionHandler_=prompt,
        ),
    )
    monkeypatch.setitem(sys.modules, "AVFoundation", framework)
    monkeypatch.setattr("eartrack.sources.camera_permission.ANSWER_WAIT_S", 30 if answer else 0.01)
    monkeypatch.setattr("eartrack.sources.camera._BACKEND", cv2.CAP_AVFOUNDATION)
    if complaint:
        with pytest.raises(SourceError, match=complaint):
            Camera(CameraMode(0))
    else:
        Camera(CameraMode(0)).close()
    assert camera.openings == (not complaint)


def test_a_cyrillic_camera_can_be_listed_in_a_western_code_page(camera, monkeypatch):
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    monkeypatch.setattr("eartrack.cli.cameras.list_cameras", lambda: {0: "Шлюз"})
    assert main(["cameras"]) == 0
    assert redirected.buffer.getvalue().decode("unicode_escape").startswith("0  Шлюз  320×240")


@pytest.mark.skipif(sys.platform == "win32", reason="its locks are not made by os.open")
@pytest.mark.parametrize("output", ["--csv", "--coco", "--video", "--crops"])
def test_a_folder_that_refuses_files_is_tried_only_once(output, cli, clip, monkeypatch):
    """On Windows, `tempfile` would take each refusal for a name in use, and try the next."""
    folder, refused, open_file = Path("closed").absolute(), [], os.open

    def refusing(path, flags, *rest, **options):
        if flags & os.O_CREAT and Path(path).absolute().is_relative_to(folder):
            refused.append(Path(path).suffix)
            raise PermissionError(13, "Permission denied")
        return open_file(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refusing)
    ran = cli("track", clip, output, folder / "out")
    assert ran.code == 1 and "can't write: Permission denied" in ran.err
    assert refused == [".lock"]


def test_a_mac_bundle_links_to_the_harfbuzz_that_suits_all_its_wheels():
    recipe = runpy.run_path(Path(__file__).parents[1] / "packaging/shared_libraries.py")
    relinked, name = recipe["with_opencvs_harfbuzz"], "libharfbuzz.0.dylib"
    pyavs, opencvs = ((f"{wheel}/.dylibs/{name}", "site", "BINARY") for wheel in ("av", "cv2"))
    link = (name, pyavs[0], "SYMLINK")
    assert relinked([pyavs, link, opencvs]) == [pyavs, opencvs, (name, opencvs[0], "SYMLINK")]
    assert relinked([pyavs, link]) == [pyavs, link]
