"""Which of a video's detections are segmented, and how the others get their masks."""

from collections.abc import Sequence
from dataclasses import replace

from eartrack.analysis.following import Scanned, twins_ahead
from eartrack.core.results import Box, Ear
from eartrack.core.settings import Settings
from eartrack.segmentation.segmenter import Segmenter


def with_masks(
    segmenter: Segmenter, batch: Sequence[Scanned], found: list[list[Ear]], settings: Settings
) -> list[list[Ear]]:
    """Each frame's ears. One that the next key frame has too takes its shape from there.

    `MaskSteadier` averages a shape over about as long as lies between key frames anyway.
    """
    twins = twins_ahead(batch, found)
    wanted = [
        (scanned.picture, [ear for ear, twin in zip(ears, theirs, strict=True) if not twin])
        for scanned, ears, theirs in zip(batch, found, twins, strict=True)
    ]
    pairs = zip(wanted, segmenter.refine(wanted, settings), strict=True)
    refined = {
        id(ear): its for (_, ears), theirs in pairs for ear, its in zip(ears, theirs, strict=True)
    }
    return [
        [
            _shaped_like(ear, twin.box, refined[id(twin)], scanned) if twin else refined[id(ear)]
            for ear, twin in zip(ears, theirs, strict=True)
        ]
        for scanned, ears, theirs in zip(batch, found, twins, strict=True)
    ]


def _shaped_like(ear: Ear, detected: Box, refined: Ear, scanned: Scanned) -> Ear:
    """With another's mask, and its box corrected as the other's `detected` one was."""
    across, down = ear.box.width / detected.width, ear.box.height / detected.height
    x, y, width, height = refined.box
    left, top = ear.box.x + (x - detected.x) * across, ear.box.y + (y - detected.y) * down
    frame = Box(0, 0, scanned.picture.width, scanned.picture.height)
    box = Box(left, top, width * across, height * down).within(frame)
    return replace(ear, box=box, raw_box=box, mask=refined.mask) if box.area else ear
