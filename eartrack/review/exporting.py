"""Making outputs from stored results, with their corrections and without analysing again."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from eartrack.core.errors import ResultsError
from eartrack.core.heads import Head
from eartrack.core.outputs import CROPS, LANDMARK_TABLE, MASKS, PEOPLE, Outputs
from eartrack.core.results import Box, Ear, FrameResult, Stance
from eartrack.core.settings import Settings
from eartrack.core.urls import is_url, public_name
from eartrack.export.exports import Exports
from eartrack.formats.csv_reader import SavedCsv
from eartrack.formats.record import SourceFacts, facts_of
from eartrack.imaging.octaves import Octaves
from eartrack.review.pairing import pair
from eartrack.segmentation.shape import resample
from eartrack.sources.opening import open_file
from eartrack.sources.rereading import Rereader
from eartrack.sources.seeking import index_frames

if TYPE_CHECKING:
    from eartrack.analysis.models import Models


@dataclass(frozen=True)
class Stored:
    """One source's results, to be gone through once."""

    facts: SourceFacts
    results: Iterable[FrameResult]
    video: Path | None = None

    @classmethod
    def of_video(cls, saved: SavedCsv, video: Path) -> "Stored":
        with open_file(video) as opened:
            facts = facts_of(opened)
        results, facts = pair(saved, facts, index_frames(video))
        return cls(facts, results.between(results.first, results.frames.stop), video)

    @classmethod
    def without_video(cls, saved: SavedCsv, name: str) -> "Stored":
        """Its size is 0 by 0 if the CSV has no record."""
        source = saved.sources[name]
        unknown = SourceFacts(name=name, width=0, height=0, rate=None if source.is_still else 0)
        records = saved.record.sources if saved.record else []
        is_only = len(records) == len(saved.sources) == 1
        facts = next((each for each in records if is_only or each.name.strip() == name), unknown)
        is_corrected = facts.corrected or saved.was_edited or source.has_corrected_rows
        facts = msgspec.structs.replace(
            facts, corrected=is_corrected, damage=saved.damage_of(facts)
        )
        return cls(facts, source.results())


def needs_masks(facts: SourceFacts, outputs: Outputs) -> bool:
    had_masks = bool(facts.settings and facts.settings.masks)
    return MASKS in outputs.paths or (had_masks and outputs.need_pictures)


def check_exportable(facts: SourceFacts, outputs: Outputs) -> None:
    """Refuse an output that these results can't fill, since it would pass for empty."""
    wants_best = outputs.best and CROPS in outputs.paths
    for is_wanted, model_hash, lack, output in (
        (PEOPLE in outputs.paths, facts.head_model_hash, "heads", "a table of people"),
        (
            LANDMARK_TABLE in outputs.paths,
            facts.landmark_model_hash,
            "landmarks",
            "a table of them",
        ),
        (wants_best, facts.landmark_model_hash, "landmarks", "the best pictures"),
    ):
        if is_wanted and not model_hash:
            raise ResultsError(
                f"{_without_secrets(facts).name}: its results hold no {lack}, since their record "
                f"is missing or is of an earlier release; analyse it again for {output}"
            )


def write_stored(
    stored: Stored, exports: Exports, models: "Models | None"
) -> Iterator[FrameResult]:
    """Yields each result once it is written. `models` are for outputs that `needs_masks`."""
    facts, outputs = _without_secrets(stored.facts), exports.outputs
    check_exportable(facts, outputs)
    settings = Settings(masks=True, mirrored=bool(facts.settings and facts.settings.mirrored))
    models = models if needs_masks(facts, outputs) else None
    with ExitStack() as held:
        pictures = None
        if outputs.need_pictures or models:
            assert stored.video
            pictures = held.enter_context(closing(Rereader(stored.video, facts.span.start_s)))
        if models:
            models.check_for_video(settings)
        exports.begin(facts, pictures.source if pictures else None)
        for result in stored.results:
            if pictures:
                result = replace(result, image=pictures.picture(result.index))
            exports.write(_with_masks(result, models, settings) if models else result)
            yield result


def damages_of(sources: Iterable[Stored]) -> list[str]:
    """What they are known to lack, each told once."""
    return list(dict.fromkeys(filter(None, (_without_secrets(s.facts).damage for s in sources))))


def _without_secrets(facts: SourceFacts) -> SourceFacts:
    """A CSV may come from a release that let some through."""
    if not is_url(facts.name):
        return facts
    name = public_name(facts.name)
    damage = facts.damage and facts.damage.replace(facts.name, name)
    return msgspec.structs.replace(facts, name=name, damage=damage)


def _with_masks(result: FrameResult, models: "Models", settings: Settings) -> FrameResult:
    """A CSV holds no masks, so each ear is outlined again, within the box that it has."""
    assert result.image is not None
    height, width, _ = result.image.shape
    turns = {
        person.person_id: Head(person.head, person.roll_deg, 0).turn_deg for person in result.people
    }
    lacking = [
        replace(ear, stance=Stance(turns.get(ear.person_id or 0, 0.0)))
        for ear in result.ears
        if ear.mask is None and _is_inside(ear.box, width, height)
    ]
    (refined,) = models.segmenter.refine([(Octaves(result.image), lacking)], settings)
    masks = {ear.track_id: _fitted(its, ear) for ear, its in zip(lacking, refined, strict=True)}
    return replace(result, ears=tuple(masks.get(ear.track_id, ear) for ear in result.ears))


def _is_inside(box: Box, width: int, height: int) -> bool:
    left, top, across, down = box.pixels
    return box.area > 0 and min(left, top) >= 0 and left + across <= width and top + down <= height


def _fitted(refined: Ear, ear: Ear) -> Ear:
    assert refined.mask is not None
    left, top, width, height = refined.box.pixels
    # With a blank border, which is what resampling repeats beyond the edge.
    bordered, area = np.pad(refined.mask, 1), Box(left - 1, top - 1, width + 2, height + 2)
    return replace(ear, mask=resample(bordered.astype(np.float32), area, ear.box) > 0.5)
