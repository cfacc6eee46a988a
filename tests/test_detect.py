import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eartrack
from eartrack import Box, Settings, Side
from eartrack.analysis.models import Models
from eartrack.core.errors import ModelError, SettingsError
from eartrack.detection.config import ModelConfig
from eartrack.networks.model_files import SHIPPED, locate, read_weights
from eartrack.sources.portrait import portrait
from tests.media import EARS, WIDTH, assert_both_ears, rows
from tests.storing import turned_picture


def test_finds_both_ears_in_colour_grey_and_with_alpha(pictures):
    picture = pictures[0]
    for code in (cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA):
        assert_both_ears(eartrack.detect(cv2.cvtColor(picture, code)))
    assert_both_ears(eartrack.detect(picture))


def test_a_flipped_picture_gives_the_flipped_result_with_sides_swapped(pictures):
    plain = {ear.side: ear.box for ear in eartrack.detect(pictures[0])}
    flipped = eartrack.detect(pictures[0][:, ::-1])
    assert len(flipped) == 2
    for ear in flipped:
        assert (
            ear.box._replace(x=WIDTH - ear.box.x - ear.box.width).iou(plain[ear.side.opposite])
            > 0.75
        )


def test_a_mirrored_source_swaps_sides_and_keeps_coordinates(pictures):
    plain, mirrored = (eartrack.detect(pictures[0], Settings(mirrored=on)) for on in (False, True))
    assert [(e.box, e.side.opposite) for e in plain] == [(e.box, e.side) for e in mirrored]


def test_finds_an_ear_that_fills_the_frame():
    area = Box.around(*EARS[Side.LEFT].centre, 70, 105)
    (ear,) = eartrack.detect(cv2.resize(portrait()[area.slices], None, fx=6, fy=6))
    assert ear.side is Side.LEFT
    assert ear.box.height > 380


def test_the_smallest_ear_and_the_threshold_take_effect(pictures):
    assert eartrack.detect(pictures[0], Settings(min_ear=120)) == []
    assert eartrack.detect(pictures[0], Settings(threshold=1)) == []
    assert [Settings().min_ear_for(2 * side, side) for side in (480, 2160, 4500)] == [24, 24, 50]


@given(st.integers(1, 120), st.integers(1, 120), st.integers(0, 255))
def test_a_blank_picture_of_any_size_has_no_ears(width, height, shade):
    assert eartrack.detect(np.full((height, width), shade, np.uint8)) == []


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9)), np.zeros((0, 4), np.uint8), np.zeros((3, 9, 9), np.uint8), None]
)
def test_a_wrong_array_is_refused(array):
    with pytest.raises(eartrack.SourceError, match=r"a picture must be|takes one path"):
        eartrack.detect(array)


@pytest.mark.parametrize(
    "wrong", [{"threshold": 2}, {"min_ear": 0}, {"smoothing": float("nan")}, {"device": "tpu"}]
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(SettingsError):
        Settings(**wrong)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation, pictures, tmp_path):
    assert_both_ears(eartrack.detect(turned_picture(tmp_path / "a.jpg", pictures[0], orientation)))


def test_deep_cmyk_and_alpha_files_give_the_same_ears(pictures, tmp_path):
    picture = Image.fromarray(pictures[0][..., ::-1])
    picture.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=95)
    picture.convert("RGBA").save(tmp_path / "alpha.webp", lossless=True)
    picture.convert("P").save(tmp_path / "耳 é.PNG")
    cv2.imwrite(str(tmp_path / "16.png"), pictures[0].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "12.tif"), pictures[0].astype(np.uint16) * 16)
    for path in tmp_path.iterdir():
        assert_both_ears(eartrack.detect(path))


def test_the_command_goes_on_past_a_bad_picture_and_counts_strays(cli, pictures, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    cv2.imwrite("in/sub/face.JPG", pictures[0])
    cv2.imwrite("in/blank.png", pictures[0] * 0)
    for name in ("broken.jpg", "notes.txt", "._face.jpg"):
        (tmp_path / "in" / name).write_text("x")
    code, _, err = cli("detect", "in", "--csv", "out.csv")
    assert code == 1
    assert "broken.jpg: damaged" in err and "Skipped 2" in err and "smallest ear 24 px" in err
    blank, *ears = rows(tmp_path / "out.csv")
    assert {name for name, cell in blank.items() if cell} == {"source", "frame"}
    assert {(r["source"], r["frame"], r["time_s"], r["track_id"]) for r in ears} == {
        ("in/sub/face.JPG", "0", "", "")
    }
    assert sorted(row["side"] for row in ears) == ["left", "right"]


def test_a_damaged_or_foreign_model_is_refused(pictures, tmp_path):
    whole = locate("detector").path.read_bytes()
    foreign = safetensors.torch.save({"weight": torch.zeros(3)})
    newer = whole.replace(b'format\\":1', b'format\\":9')
    for number, content in enumerate(
        (b"", b"text", whole[:-100], foreign, newer, locate("segnet").path.read_bytes())
    ):
        (path := tmp_path / str(number)).write_bytes(content)
        with pytest.raises(ModelError, match=r"damaged|newer"):
            eartrack.detect(pictures[0], Settings(model=path))


@pytest.mark.parametrize("name", ["detector", "paper"])
@pytest.mark.parametrize(
    "array", ["large.body.0.weight", "medium.body.3.weight", "small.head.bias"]
)
@pytest.mark.parametrize("spoilt", [None, np.zeros(2, np.float32), np.array(np.nan, np.float32)])
def test_a_model_whose_weights_dont_fit_is_refused(name, array, spoilt, pictures, tmp_path):
    model = read_weights(locate(name).path, ModelConfig, "detector")
    del model.arrays[array]
    if spoilt is not None:
        model.arrays[array] = spoilt
    (path := tmp_path / "spoilt").write_bytes(model.to_bytes())
    with pytest.raises(ModelError, match="spoilt: damaged"):
        eartrack.detect(pictures[0], Settings(model=path))


def test_a_model_keeps_the_hash_that_earlier_results_recorded():
    assert Models(Settings(model="paper")).detector.model_hash.startswith("b507ec520475")


def test_the_shipped_models_are_small():
    sizes = {name: locate(name).path.stat().st_size for name in SHIPPED}
    assert sizes["detector"] < 5e6 and sum(sizes.values()) < 15e6
