"""Results as COCO JSON."""

import itertools
from pathlib import Path

import msgspec

from eartrack.core.columns import saved_box, saved_score
from eartrack.core.results import FrameResult, Side
from eartrack.formats.sink import TextSink
from eartrack.formats.spool import Spool, list_item

_CATEGORIES = {Side.LEFT: 1, Side.RIGHT: 2}
DESCRIPTION = "Model-labelled by eartrack"


class CocoSink(TextSink):
    """Written as it goes, so that memory stays flat."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._annotations, self._image_ids = Spool(path), itertools.count(1)
        categories = [{"id": n, "name": f"{side}_ear"} for side, n in _CATEGORIES.items()]
        start = {"info": {"description": DESCRIPTION}, "categories": categories}
        self.append(msgspec.json.encode(start)[:-1] + b',"images":[')

    def write(self, result: FrameResult) -> None:
        if result.skipped:
            return
        source, image_id = self.source, next(self._image_ids)
        name = source.name if source.rate is None else f"{source.name}/{result.index:06}.png"
        record = {"id": image_id, "file_name": name, "width": source.width, "height": source.height}
        self.append(list_item(image_id, record | {"frame": result.index}))
        for ear in result.ears:
            box = saved_box(ear)
            annotation = {
                "id": self._annotations.count + 1,
                "image_id": image_id,
                "category_id": _CATEGORIES[ear.side],
                "bbox": box,
                "area": round(box.area, 2),
                "iscrowd": 0,
                "score": saved_score(ear),
                "track_id": ear.track_id,
                "corrected": ear.corrected,
                "person_id": ear.person_id,
            }
            self._annotations.add(annotation)

    def finish(self) -> None:
        self.append(b'],"annotations":[')
        for chunk in self._annotations.chunks():
            self.append(chunk)
        self.append(b"]}\n")
        super().finish()

    def close(self) -> None:
        self._annotations.close()
        super().close()
