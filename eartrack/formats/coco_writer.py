"""Results as COCO JSON."""

import itertools
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from eartrack.core.columns import saved_box, saved_score
from eartrack.core.results import FrameResult, Side
from eartrack.formats.safe_files import naming_faults
from eartrack.formats.sink import TextSink

_CATEGORIES = {Side.LEFT: 1, Side.RIGHT: 2}
DESCRIPTION = "Model-labelled by eartrack"


class CocoSink(TextSink):
    """Written as it goes, so that memory stays flat; the annotations wait in a spare file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with naming_faults(path):
            self._annotations = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._image_ids, self._annotation_ids = itertools.count(1), itertools.count(1)
        categories = [{"id": n, "name": f"{side}_ear"} for side, n in _CATEGORIES.items()]
        start = {"info": {"description": DESCRIPTION}, "categories": categories}
        self.append(msgspec.json.encode(start)[:-1] + b',"images":[')

    def write(self, result: FrameResult) -> None:
        if result.skipped:
            return
        source, image_id = self.source, next(self._image_ids)
        name = source.name if source.rate is None else f"{source.name}/{result.index:06}.png"
        record = {"id": image_id, "file_name": name, "width": source.width, "height": source.height}
        self.append(_item(image_id, record | {"frame": result.index}))
        for ear in result.ears:
            number, box = next(self._annotation_ids), saved_box(ear)
            annotation = {
                "id": number,
                "image_id": image_id,
                "category_id": _CATEGORIES[ear.side],
                "bbox": box,
                "area": round(box.area, 2),
                "iscrowd": 0,
                "score": saved_score(ear),
                "track_id": ear.track_id,
                "corrected": ear.corrected,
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


def _item(number: int, record: object) -> bytes:
    return b"," * (number > 1) + b"\n" + msgspec.json.encode(record)
