"""macOS asks the user before a program's first use of a camera."""

import threading

from eartrack.core.errors import SourceError

ANSWER_WAIT_S = 120.0
_SETTINGS = "System Settings > Privacy & Security > Camera"


def wait_for_permission(camera: str) -> None:
    """OpenCV would show the prompt too, but fail at once without waiting for the answer."""
    import AVFoundation

    devices, video = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
    status = devices.authorizationStatusForMediaType_(video)
    if status == AVFoundation.AVAuthorizationStatusNotDetermined:
        answered = threading.Event()
        devices.requestAccessForMediaType_completionHandler_(video, lambda _: answered.set())
        if not answered.wait(ANSWER_WAIT_S):
            raise SourceError(f"{camera}: macOS is asking for permission to use it; please answer")
        status = devices.authorizationStatusForMediaType_(video)
    if status != AVFoundation.AVAuthorizationStatusAuthorized:
        raise SourceError(f"{camera}: forbidden; allow eartrack, or its terminal, in {_SETTINGS}")
