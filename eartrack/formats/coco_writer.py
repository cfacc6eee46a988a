"""Results as COCO JSON."""

import itertools
from pathlib import Path

import msgspec
import numpy as np

from eartrack.core.columns import NAMED_POINTS, saved_box, saved_points, saved_quality, saved_score
from eartrack.core.results import LANDMARKS, Ear, FrameResult, Side
from eartrack.core.shapes import CURVES
from eartrack.formats.sink import TextSink
from eartrack.formats.spool import Spool, list_item

_CATEGORIES = {Side.LEFT: 1, Side.RIGHT: 2}
DESCRIPTION = "Model-labelled by eartrack"
_VISIBLE = 2


class CocoSink(TextSink):
    """Written as it goes, so that memory stays flat."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._annotations, self._image_ids = Spool(path), itertools.count(1)
        categories = [
            {"id": n, "name": f"{side}_ear", **_scheme()} for side, n in _CATEGORIES.items()
        ]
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
                "quality": saved_quality(ear),
                **_keypoints(ear),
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


def _scheme() -> dict[str, object]:
    """The keypoints' names, and the pairs that a viewer joins, which COCO counts from 1."""
    names = {point: name for name, point in NAMED_POINTS.items()}
    numbers = range(1, LANDMARKS + 1)
    return {
        "keypoints": [names.get(point, f"point_{point}") for point in range(LANDMARKS)],
        "skeleton": [pair for curve in CURVES for pair in itertools.pairwise(numbers[curve])],
    }


def _keypoints(ear: Ear) -> dict[str, object]:
    """A point that is not known is three zeros."""
    flat, count = [0] * (3 * LANDMARKS), 0
    if ear.landmarks is not None:
        points = saved_points(ear.landmarks)
        known = np.isfinite(points[:, 0])
        points[~known] = 0
        flat[0::3], flat[1::3] = points.T.tolist()
        flat[2::3], count = (_VISIBLE * known).tolist(), int(np.count_nonzero(known))
    return {"num_keypoints": count, "keypoints": flat}
