"""Formats that other programs read: MOT Challenge, COCO and JSON Lines."""

import itertools
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from eartrack.core.columns import COLUMNS, EAR_COLUMNS, rows_of
from eartrack.core.results import FrameResult, Image, Side
from eartrack.formats.safe_files import naming_faults
from eartrack.formats.sink import Sink, TextSink

_CATEGORIES = {Side.LEFT: 1, Side.RIGHT: 2}


class MotSink(TextSink):
    """MOT Challenge counts frames and pixels from 1."""

    def write(self, result: FrameResult, image: Image | None) -> None:
        self.append_rows(
            (
                *(result.index + 1, ear.track_id),
                *(f"{term:.2f}" for term in (ear.box.x + 1, ear.box.y + 1, *ear.box[2:])),
                *(f"{ear.strength:.4f}", -1, -1, -1),
            )
            for ear in result.ears
        )


class CocoSink(TextSink):
    """Written as it goes, so that memory stays flat; the annotations wait in a spare file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with naming_faults(path):
            self._annotations = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._image_ids, self._annotation_ids = itertools.count(1), itertools.count(1)
        categories = [{"id": n, "name": f"{side}_ear"} for side, n in _CATEGORIES.items()]
        start = {"info": {"description": "Model-labelled by eartrack"}, "categories": categories}
        self.append(msgspec.json.encode(start)[:-1] + b',"images":[')

    def write(self, result: FrameResult, image: Image | None) -> None:
        if result.skipped:
            return
        source, image_id = self.source, next(self._image_ids)
        name = source.name if source.rate is None else f"{source.name}/{result.index:06}.png"
        record = {"id": image_id, "file_name": name, "width": source.width, "height": source.height}
        self.append(_item(image_id, record | {"frame": result.index}))
        for ear in result.ears:
            number = next(self._annotation_ids)
            annotation = {
                "id": number,
                "image_id": image_id,
                "category_id": _CATEGORIES[ear.side],
                "bbox": [round(term, 2) for term in ear.box],
                "area": round(ear.box.area, 2),
                "iscrowd": 0,
                "score": round(ear.strength, 4),
                "track_id": ear.track_id,
            }
            with naming_faults(self.path):
                self._annotations.write(_item(number, annotation))

    def finish(self) -> None:
        self.append(b'],"annotations":[')
        with naming_faults(self.path):
            self._annotations.seek(0)
            while chunk := self._annotations.read(1 << 20):
                self.append(chunk)
        self.append(b"]}\n")
        super().finish()

    def close(self) -> None:
        with suppress(OSError):
            self._annotations.close()
        super().close()


class JsonLinesSink(Sink):
    """One line on standard output for each frame, as soon as it is known."""

    def write(self, result: FrameResult, image: Image | None) -> None:
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in rows_of(self.source.name, result)]
        line: dict[str, object] = {k: v for k, v in rows[0].items() if k not in EAR_COLUMNS}
        line["skipped"] = result.skipped
        line["ears"] = [{name: row[name] for name in EAR_COLUMNS} for row in rows if result.ears]
        sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
        sys.stdout.buffer.flush()


def _item(number: int, record: object) -> bytes:
    return b"," * (number > 1) + b"\n" + msgspec.json.encode(record)
