"""Which of a video's detections have their landmarks measured."""

from collections.abc import Sequence

from eartrack.analysis.following import Scanned, same_ear
from eartrack.core.results import Ear
from eartrack.landmarks.landmarker import Landmarker


def with_landmarks(
    landmarker: Landmarker, batch: Sequence[Scanned], found: list[list[Ear]], *, mirrored: bool
) -> list[list[Ear]]:
    """Each frame's ears. One that the next key frame has too is left to `LandmarkSteadier`."""
    wanted: list[tuple[int, int]] = []
    ahead: list[Ear] = []
    for at in reversed(range(len(batch))):
        is_key, ears = batch[at].is_key, found[at]
        wanted += [(at, n) for n, ear in enumerate(ears) if is_key or not same_ear(ear, ahead)]
        ahead = ears if is_key else ahead
    marked = [list(ears) for ears in found]
    ears = landmarker.mark(
        [(batch[at].picture, found[at][n]) for at, n in wanted], mirrored=mirrored
    )
    for (at, n), ear in zip(wanted, ears, strict=True):
        marked[at][n] = ear
    return marked
