"""The heads in a key frame: those that are still, those that have moved, and new ones."""

from eartrack.analysis.depth import Depth
from eartrack.analysis.finder import Finder, as_shown
from eartrack.analysis.following import Scanned
from eartrack.analysis.scenes import ChangeFinder, any_change, arrivals, cells_in
from eartrack.core import tuning
from eartrack.core.heads import Head
from eartrack.core.results import Box
from eartrack.core.settings import Settings
from eartrack.detection.head_grouping import distinct
from eartrack.detection.heads import GLANCING, SEARCHING
from eartrack.imaging.patches import Stillness
from eartrack.imaging.views import Picture
from eartrack.tracking.looks import Look, looks_of
from eartrack.tracking.people import People


class HeadWatch:
    """Keeps `People` up to date, and runs the networks only where the picture has changed."""

    def __init__(self, finder: Finder, people: People) -> None:
        self.heads: dict[int, Head] = {}
        """Those of the latest key frame, by their person's key."""
        self.scanned: Box | None = None
        """The region of it that was scanned for new ones."""
        self.is_restless = False
        """Whether a head came, went or changed between the last two key frames."""
        self._finder, self._people = finder, people
        self._looks: dict[Head, Look] = {}
        self._stillness = Stillness[Head](tuning.STILL_PATCH)
        self._glanced, self._searched = ChangeFinder(arrivals), ChangeFinder(any_change)
        self._searched_with: Settings | None = None
        """The settings of the last thorough search, unless something has arrived since."""

    def update(self, scanned: Scanned, depth: Depth, settings: Settings) -> None:
        frame, picture, change = scanned.frame, scanned.picture, scanned.change
        self._people.interrupt(frame.index, change.breaks_with, change.is_cut)
        if depth >= Depth.THOROUGH:
            self._stillness.clear()
        still = {key: h for key, h in self.heads.items() if self._stillness.holds(h, picture)}
        near = [] if change.is_cut else self._people.expected(frame.time_s, but_for=still)
        found = distinct([*still.values(), *self._followed(picture, near, settings)])
        found = distinct(found + self._new(scanned, found, depth, settings))

        looks = {head: self._looks[head] for head in still.values()}
        fresh = [head for head in found if head not in looks]
        self._looks = looks = looks | dict(zip(fresh, looks_of(picture, fresh), strict=True))
        sightings = [(head, looks[head]) for head in found]
        heads = self._people.update(frame.index, frame.time_s, sightings, settings.smoothing)
        for key, head in heads.items():
            # A doubtful head must go on proving itself, or one lucky score would make a person.
            if key not in still and self._people.tracks[key].confirmed:
                self._stillness.note(head, picture, head.box)
        self.is_restless = heads.keys() != still.keys() or heads.keys() != self.heads.keys()
        self.heads = heads

    def _followed(self, picture: Picture, near: list[Head], settings: Settings) -> list[Head]:
        whole, heads = (
            Box(0, 0, picture.width, picture.height),
            self._finder.heads.follow(picture, near),
        )
        held = [h for h in heads if h.score >= tuning.HOLD_HEAD and h.box.overlaps(whole)]
        return as_shown(held, settings)

    def _new(
        self, scanned: Scanned, known: list[Head], depth: Depth, settings: Settings
    ) -> list[Head]:
        self.scanned = None
        if depth is Depth.FOLLOW:
            return []
        picture, sure = scanned.picture, [head for head in known if head.score >= tuning.NEW_HEAD]
        whole = Box(0, 0, picture.width, picture.height)
        least, effort = self._finder.min_head(picture, settings), SEARCHING
        cells = cells_in(scanned.frame.pixels, whole, least)
        # Each depth keeps its own account, so what one scan misses has a second chance.
        if depth is Depth.GLANCE:
            self.scanned = self._glanced.changed(cells, whole, (head.box for head in sure))
            self._searched_with = None if self.scanned else self._searched_with
            least, effort = tuning.GLANCED_HEAD * least, GLANCING
        elif depth is Depth.THOROUGH and settings == self._searched_with:
            self.scanned = self._searched.changed(cells, whole) and whole
        else:
            self.scanned, self._searched_with = self._searched.all_of(cells, whole), settings
        if not self.scanned:
            return []
        new = self._finder.heads.find(picture, least, tuning.NEW_HEAD, self.scanned, sure, effort)
        return as_shown(new, settings)
