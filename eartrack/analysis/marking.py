"""Which of a video's detections have their landmarks measured."""

from collections.abc import Sequence

from eartrack.analysis.following import Scanned, twins_ahead
from eartrack.core.results import Ear
from eartrack.landmarks.landmarker import Landmarker


def with_landmarks(
    landmarker: Landmarker, batch: Sequence[Scanned], found: list[list[Ear]], *, mirrored: bool
) -> list[list[Ear]]:
    """Each frame's ears. One that the next key frame has too is left to `LandmarkSteadier`."""
    twins = twins_ahead(batch, found)
    wanted = [
        (at, n) for at, theirs in enumerate(twins) for n, twin in enumerate(theirs) if not twin
    ]
    marked = [list(ears) for ears in found]
    ears = landmarker.mark(
        [(batch[at].picture, found[at][n]) for at, n in wanted], mirrored=mirrored
    )
    for (at, n), ear in zip(wanted, ears, strict=True):
        marked[at][n] = ear
    return marked
