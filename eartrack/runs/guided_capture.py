"""Taking one good picture of each of a person's ears, by telling them what to do.

guide = GuidedCapture()
for result, frame in run:
    guide.update("Left camera", frame, result)
    print(guide.prompt.value)
guide.save(Path("ears"), "Ann")  # Ann-left.png and Ann-right.png
"""

from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.errors import OutputError
from eartrack.core.file_names import numbered, safe_stem
from eartrack.core.results import Ear, FrameResult, Image, Side
from eartrack.formats.claims import claim_file
from eartrack.formats.safe_files import naming_faults, write_whole
from eartrack.imaging.upright import SIZE, upright_ear, upright_place
from eartrack.runs.prompts import Prompt, is_good, is_side_on, merit, prompt_for
from eartrack.runs.sitter import Sighting, Sitter
from eartrack.sources.base import Frame

STEADY_S = 0.4
"""How long a new prompt must apply before it shows, so that there is time to read each."""
DWELL_S = 0.8
"""How long an ear is looked at side-on, at least: the first good picture is seldom the best."""
PATIENCE_S = 8.0
"""And at most, since some cameras can't give a good picture, however close the person comes."""
_LONGEST_STEP_S = 0.5
_LEAST_SCORE = 0.5
"""A doubtful detection may be a sharp picture of something else."""


@dataclass(frozen=True)
class EarPicture:
    camera: Hashable
    frame: Frame
    ear: Ear
    mirrored: bool

    @cached_property
    def image(self) -> Image:
        """Upright and clean, with all the detail that the camera gave, and never a mirror image."""
        assert self.ear.landmarks is not None
        _, (across, _, down, _) = upright_place(self.ear.landmarks)
        scale = max(float(np.hypot(across, down)), 1)
        size = round(scale * SIZE[0]), round(scale * SIZE[1])
        cut = upright_ear(self.frame.image, self.ear.landmarks, size)
        return np.ascontiguousarray(cut[:, ::-1]) if self.mirrored else cut


class GuidedCapture:
    """Takes frames from any number of cameras, in one thread. Its clock is their `captured_at`."""

    def __init__(self) -> None:
        self.pictures: dict[Side, EarPicture] = {}
        self.prompt = Prompt.NO_PICTURE
        self._sitter = Sitter()
        self._saved: set[Side] = set()
        """These no longer change, so that what shows is what was saved."""
        self._looked_s = dict.fromkeys(Side, 0.0)
        self._looked_until = dict.fromkeys(Side, 0.0)
        self._wanted = Side.LEFT
        self._prompts: dict[Hashable, Prompt] = {}
        self._applied_at = -np.inf
        """When the prompt that shows last applied."""

    @property
    def has_unsaved(self) -> bool:
        return bool(self.pictures.keys() - self._saved)

    def is_saved(self, side: Side) -> bool:
        return side in self._saved

    def is_settled(self, side: Side) -> bool:
        """Whether the person need no longer show this ear. A better picture is still kept."""
        if not (picture := self.pictures.get(side)):
            return False
        needed_s = DWELL_S if is_good(picture.ear) else PATIENCE_S
        return side in self._saved or self._looked_s[side] >= needed_s

    def update(
        self, camera: Hashable, frame: Frame, result: FrameResult, *, mirrored: bool = False
    ) -> None:
        """`mirrored` is the setting that the frame was analysed with."""
        if sighting := self._sitter.find(camera, result):
            for side, ear in sighting.ears.items():
                if is_side_on(side, sighting.person, ear):
                    self._consider(EarPicture(camera, frame, ear, mirrored))
            prompt = self._prompt_for(sighting, frame)
        elif not (result.people or result.ears):
            prompt = Prompt.COME_INTO_VIEW
        elif self._sitter.is_dismissed(camera, result):
            prompt = Prompt.NEXT_PERSON
        else:
            prompt = Prompt.SOMEONE_ELSE
        self._prompts[camera] = prompt
        due = self._due_prompt()
        if due is self.prompt or frame.captured_at - self._applied_at > STEADY_S:
            self.prompt, self._applied_at = due, frame.captured_at

    def lose(self, camera: Hashable) -> None:
        self._sitter.lose(camera)
        self._prompts.pop(camera, None)
        if not self._prompts:
            self._prompt_afresh()

    def retake(self, side: Side) -> None:
        """Drop that picture. With none left, the sitter is again whoever is nearest."""
        self.pictures.pop(side, None)
        self._saved.discard(side)
        self._looked_s[side] = 0.0
        self._sitter.is_held = bool(self.pictures)
        self._prompt_afresh()

    def accept_person(self) -> None:
        """Carry on with whoever is nearest: the tracker may have lost count of who is who."""
        self._sitter.take_nearest()
        self._prompt_afresh()

    def next_person(self) -> None:
        """Drop both pictures, saved or not, and wait for someone else."""
        self._sitter.dismiss()
        self._prompts = dict.fromkeys(self._prompts, Prompt.NEXT_PERSON)
        for side in Side:
            self.retake(side)

    def save(self, folder: Path, name: str) -> list[Path]:
        """As NAME-left.png and NAME-right.png, with a number after a name that is taken."""
        if not (wanted := safe_stem(name)):
            raise OutputError("The name needs a letter or a digit")
        with naming_faults(folder):
            folder.mkdir(parents=True, exist_ok=True)
            taken = {path.name.casefold().partition(".")[0] for path in folder.iterdir()}
        # Free for both sides, or one person's left ear could pair with another's right.
        stem = next(
            stem
            for stem in numbered(wanted)
            if taken.isdisjoint(f"{stem}-{side}".casefold() for side in Side)
        )
        paths = {side: folder / f"{stem}-{side}.png" for side in Side if side in self.pictures}
        with ExitStack() as claims:
            for path in paths.values():
                claims.enter_context(claim_file(path, overwrite=False))
            for side, path in paths.items():
                write_whole(path, cv2.imencode(".png", self.pictures[side].image)[1].tobytes())
        self._saved = set(paths)
        self._prompt_afresh()
        return list(paths.values())

    def _consider(self, new: EarPicture) -> None:
        ear, side, now = new.ear, new.ear.side, new.frame.captured_at
        if ear.quality is None or ear.landmarks is None or ear.strength < _LEAST_SCORE:
            return
        if now > self._looked_until[side]:
            step_s = now - self._looked_until[side]
            self._looked_s[side] += min(step_s, _LONGEST_STEP_S) if side in self.pictures else 0
            self._looked_until[side] = now
        kept = self.pictures.get(side)
        if not kept or (side not in self._saved and _improves_on(new, kept)):
            self.pictures[side] = new
            self._sitter.is_held = True

    def _prompt_for(self, sighting: Sighting, frame: Frame) -> Prompt:
        person, ears = sighting
        open_sides = [side for side in Side if not self.is_settled(side)] or list(Side)
        # The ear that they are showing already, if it is still wanted; or else the last one asked.
        showing = [side for side in open_sides if is_side_on(side, person, ears.get(side))]
        if showing or self._wanted not in open_sides:
            self._wanted = (showing or open_sides)[0]
        return prompt_for(self._wanted, person, ears.get(self._wanted), frame)

    def _due_prompt(self) -> Prompt:
        if all(map(self.is_settled, Side)):
            return Prompt.DONE if self.has_unsaved else Prompt.SAVED
        return next((each for each in Prompt if each in self._prompts.values()), Prompt.NO_PICTURE)

    def _prompt_afresh(self) -> None:
        """After the operator's own act, the prompt changes at once."""
        self.prompt, self._applied_at = self._due_prompt(), -np.inf


def _improves_on(new: EarPicture, kept: EarPicture) -> bool:
    """A close-up could be anyone's, so a good picture gives way only to one of its own track."""
    has_heads = new.ear.person_id and kept.ear.person_id
    is_one_track = (new.camera, new.ear.track_id) == (kept.camera, kept.ear.track_id)
    is_better = merit(new.ear) > merit(kept.ear)
    return is_better and bool(has_heads or is_one_track or not is_good(kept.ear))
