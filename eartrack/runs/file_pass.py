"""One reading of a file, or of a part of it: which frames to read, and their analysis."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eartrack.analysis.joins import Handover, Piece
from eartrack.analysis.models import Models
from eartrack.analysis.stretches import StretchedAnalyser, lead_in_of
from eartrack.core.errors import DeviceError, SourceError
from eartrack.core.settings import Settings
from eartrack.sources.base import Frame, Source, Span
from eartrack.sources.entries import Entry


class FilePass(NamedTuple):
    span: Span
    """Of the wanted results. It ends where its source's does, but may start later."""
    entry: Entry | None

    @classmethod
    def over(cls, source: Source) -> "FilePass":
        lead_in_s = lead_in_of(source.span)
        return cls(source.span, source.entries(lead_in_s).before(lead_in_s))

    def frames(self, source: Source) -> Iterator[Frame]:
        return source.frames_from(lead_in_of(self.span), self.entry)

    def analysed(
        self, source: Source, frames: Iterable[Frame], models: Models, settings: Settings
    ) -> Iterator[Piece | Handover]:
        """Takes no more of its frames than it needs. Any damage is raised after the results."""
        analyser = StretchedAnalyser(models, source.width, source.height, self.span)
        try:
            try:
                for frame in frames:
                    yield from analyser.update(frame, settings)
                    if analyser.is_done:
                        break
            except SourceError:
                yield from analyser.finish(settings)
                raise
            if not analyser.is_done:
                yield from analyser.finish(settings)
            elif damage := source.damage():
                raise damage
        except DeviceError:
            yield from analyser.salvage()
            raise
