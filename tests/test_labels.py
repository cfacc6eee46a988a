"""Labels are read rightly, or refused by name."""

import json

import numpy as np
import pytest

from eartrack.core.errors import DatasetError
from eartrack.formats.datasets import read_photos
from tests.test_training import coco, lay_out, write


def one_row(terms, folder, pictures):
    write(folder / "a.jpg", pictures[0])
    write(folder / "classes.txt", "ear")
    write(folder / "a.txt", " ".join(map(str, [0, *terms])))
    return folder


@pytest.mark.parametrize(
    "terms",
    [
        "0.5 0.5 0.4 0.7  0.5 0.2  0.52 0.8",  # A close-up.
        "0.5 0.5 0.5 0.6  0.5 0.25  0.7 0.5  0.5 0.75  0.3 0.5",
        "0.6 0.5 0.05 0.1  0.6 0.46  0.45 0.5",  # With the nose, outside the box.
        "0.6 0.5 0.05 0.1  0.6 0.46 0.98  0.6 0.54 0.91",  # With confidences.
        "0.6 0.5 0.05 0.1  0 0  0 0",
        "0.5 0.5 0.5 0.8  0.45 0.2  0.7 0.7",  # The size lies among the points.
    ],
)
def test_a_pose_without_its_shape_is_refused(terms, pictures, tmp_path):
    with pytest.raises(DatasetError, match="kpt_shape"):
        read_photos([one_row(terms.split(), tmp_path, pictures)])


@pytest.mark.parametrize("corners", [4, 5, 8, 20])
@pytest.mark.parametrize(
    "box", [(0.5, 0.5, 0.2, 0.4), (0.1, 0.15, 0.03, 0.06), (0.8, 0.3, 0.1, 0.1)]
)
def test_a_polygon_is_not_taken_for_a_pose(corners, box, pictures, tmp_path):
    for start in range(6):
        angles = start + np.linspace(0, 2 * np.pi, corners, endpoint=False)
        outline = box[:2] + np.column_stack([np.cos(angles), np.sin(angles)]) * box[2:]
        (photo,) = read_photos([one_row(outline.ravel(), tmp_path, pictures)])
        assert len(photo.labels) == 1


@pytest.mark.parametrize("content", ['{"accuracy": 0.9}', "[]", "{", coco().replace("ar", "ye")])
def test_an_unrelated_result_file_is_passed_over(content, pictures, tmp_path):
    write(lay_out("COCO with masks", tmp_path, pictures) / "runs/result.json", content)
    assert [len(photo.labels) for photo in read_photos([tmp_path])] == [2, 2, 2]


@pytest.mark.parametrize("first", ["annotations.json", "left.json"])
def test_coco_files_of_the_same_photos_add_up(first, pictures, tmp_path, caplog):
    whole = json.loads(
        (lay_out("COCO of another name", tmp_path, pictures) / "ears.json").read_text()
    )
    for name, part in ((first, slice(0, None, 2)), ("ears.json", slice(1, None))):
        write(tmp_path / name, json.dumps(whole | {"annotations": whole["annotations"][part]}))
    assert [len(photo.labels) for photo in read_photos([tmp_path])] == [2, 2, 2]
    assert "adds ears" in caplog.text


def test_a_label_file_that_matches_no_photo_is_named(pictures, tmp_path, caplog):
    write(one_row([0.5, 0.5, 0.1, 0.2], tmp_path, pictures) / "b.jpg", pictures[1])
    read_photos([tmp_path])
    assert not caplog.text
    write(tmp_path / "b.jpg.txt", "0 0.5 0.5 0.1 0.2")
    read_photos([tmp_path])
    assert "b.jpg.txt; 1 photo will count as having no ears" in caplog.text
