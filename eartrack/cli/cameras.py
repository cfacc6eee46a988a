"""`eartrack cameras`"""

from argparse import Namespace

from eartrack.core.errors import SourceError
from eartrack.sources.camera import Camera, CameraMode, list_cameras


def run(_: Namespace) -> None:
    cameras = list_cameras()
    if not cameras:
        raise SourceError("no camera is connected")
    for number, name in cameras.items():
        try:
            with Camera(CameraMode(number)) as camera:
                print(f"{number}  {name}  {camera.width}×{camera.height}, {camera.rate:g} frames/s")
        except SourceError as error:
            print(f"{number}  {name}  ({error})")
