import itertools
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import eartrack
from eartrack import Box, Ear, Settings, Side
from eartrack.export.masks import paint_masks
from eartrack.export.stills import png_names
from eartrack.networks.layers import SegNetConfig
from eartrack.networks.model_files import locate
from eartrack.networks.onnx_backend.backend import OnnxBackend
from eartrack.networks.torch_backend.backend import TorchBackend
from eartrack.networks.torch_backend.segnet import SegNet
from eartrack.segmentation.config import SEGNETS
from eartrack.segmentation.shape import with_mask
from eartrack.sources.portrait import portrait
from eartrack.training.mask_trainer import balanced_loss
from tests.media import EARS, HEIGHT, WIDTH, assert_both_ears, encode, rows

MASKS = Settings(masks=True)


def iou(one, other):
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


def painted(image):
    return paint_masks(eartrack.detect(image, MASKS), *image.shape[1::-1])


def test_the_full_width_is_the_papers_network():
    with torch.device("meta"):
        network = SegNet(SegNetConfig())
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in network.modules()) == 26
    assert sum(weights.numel() for weights in network.parameters()) == pytest.approx(
        29.4e6, rel=0.01
    )


def test_any_input_size_comes_back_whole():
    assert SegNet(SegNetConfig(width=2)).eval()(torch.zeros(1, 45, 70, 3)).shape == (1, 45, 70)


def test_balancing_makes_the_rare_class_count_as_much_as_the_common_one():
    targets = (torch.arange(100) < 2).float()
    all_ear, no_ear = (
        balanced_loss(torch.full((100,), odds), targets, 0.02) for odds in (5.0, -5.0)
    )
    assert all_ear == pytest.approx(no_ear)


def test_masks_are_off_by_default_and_cover_their_boxes(pictures):
    assert all(ear.mask is None for ear in eartrack.detect(pictures[0]))
    ears = eartrack.detect(pictures[0], MASKS)
    assert_both_ears(ears)
    for ear in ears:
        assert ear.mask.dtype == bool and ear.mask.shape == (ear.box.height, ear.box.width)
        assert 0.45 < ear.mask.mean() < 0.9 and ear.mask_area == ear.mask.sum()


@pytest.mark.parametrize("name", ["segnet", "ped-ced", "odd sizes and no skips"])
def test_onnx_runtime_gives_the_odds_that_torch_gives(name, pictures):
    torch.manual_seed(0)
    odd = SegNet(SegNetConfig(width=4, stages=3, input_size=(45, 70)))
    weights = (SegNet.load(locate(name).path) if name in SEGNETS else odd).weights()
    batch = np.stack([cv2.resize(pictures[n], weights.config.input_size) for n in (0, 20)])
    ours, exact = (each.segnet(weights)(batch) for each in (OnnxBackend(), TorchBackend("cpu")))
    # Where two pixels all but tie, rounding decides which of them pooling takes.
    assert ours.shape == exact.shape and np.abs(ours - exact).mean() < 0.01 * exact.std()


def test_tilt_is_clockwise_from_upright():
    canvas = cv2.ellipse(np.zeros((99, 99), np.uint8), (50, 50), (15, 40), 20, 0, 360, 1, -1)
    assert with_mask(Ear(Box(0, 0, 99, 99), Side.LEFT, 1), canvas > 0).tilt_deg == pytest.approx(
        20, abs=1
    )


def test_masks_stay_right_at_an_edge_in_a_close_up_and_beside_another_ear():
    face, ear = portrait(), EARS[Side.LEFT]
    whole = painted(face)
    cut = round(ear.y + 0.85 * ear.height)
    assert iou(painted(face[:cut]), whole[:cut]) > 0.7
    close = Box.around(*ear.centre, 70, 105).slices
    zoomed = painted(cv2.resize(face[close], None, fx=5, fy=5))
    assert (
        iou(zoomed, cv2.resize(whole[close], None, fx=5, fy=5, interpolation=cv2.INTER_NEAREST))
        > 0.7
    )
    edge = round(ear.x + ear.width + 2)
    pair, expected = (
        np.hstack([part[:, 260:edge], part[:, 260:edge][:, ::-1]]) for part in (face, whole)
    )
    assert len(eartrack.detect(pair, MASKS)) == 2 and iou(painted(pair), expected) > 0.7


def test_outlines_hold_still_in_a_noisy_video(pictures, tmp_path):
    random = np.random.default_rng(0)
    noisy = [
        (pictures[0] + random.normal(0, 6, pictures[0].shape)).clip(0, 255).astype(np.uint8)
        for _ in range(40)
    ]
    results = eartrack.track(encode(tmp_path / "a.mkv", noisy, codec="ffv1", pixels="bgr0"), MASKS)
    tracked = [paint_masks(result.ears, WIDTH, HEIGHT) for result in results]

    def flicker(masks):
        return np.mean([1 - iou(a, b) for a, b in itertools.pairwise(masks)])

    assert flicker(tracked) < 0.6 * flicker([painted(picture) for picture in noisy])


def test_mask_files_keep_subfolders_and_crops_are_transparent(cli, pictures, tmp_path):
    Path("in/sub").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "sub/a.jpg"):
        cv2.imwrite(f"in/{name}", pictures[0])
    cv2.imwrite("in/blank.png", pictures[0] * 0)
    assert cli("detect", "in", "--csv", "out.csv", "--masks", "masks", "--crops", "crops").code == 0
    masks = {
        str(p.relative_to("masks")): cv2.imread(str(p), -1) for p in Path("masks").rglob("*.png")
    }
    assert sorted(masks) == ["a.jpg.png", "a.png.png", "blank.png", "sub/a.png"]
    assert masks["blank.png"].shape == (HEIGHT, WIDTH) and not masks["blank.png"].any()
    areas = [int(row["mask_area"]) for row in rows(tmp_path / "out.csv") if "sub" in row["source"]]
    assert np.count_nonzero(masks["sub/a.png"]) == sum(areas)
    crop = cv2.imread(str(next(Path("crops/sub").iterdir())), -1)
    assert crop.shape[2] == 4 and set(np.unique(crop[..., 3])) == {0, 255}
    assert (
        "would replace an input"
        in cli("detect", "in/blank.png", "--csv", "b.csv", "--masks", "in", "--overwrite").err
    )


@given(
    st.sets(
        st.sampled_from(
            ["a.jpg", "a.png", "A.bmp", "a.jpg.png", "a.jpg.bmp", "a.jpg.png.png", "b/a.jpg"]
        )
    )
)
def test_no_two_pictures_share_a_mask_file(names):
    masks = png_names({Path(name): Path(name) for name in names})
    assert len({str(mask).casefold() for mask in masks.values()}) == len(names)


def test_a_video_gets_a_mask_for_each_frame(cli, clip, tmp_path):
    assert cli("track", clip, "--csv", "a.csv", "--masks", "masks", "--video", "a.mp4").code == 0
    assert len(list(Path("masks").iterdir())) == 60
    areas = [int(row["mask_area"]) for row in rows(tmp_path / "a.csv") if row["frame"] == "33"]
    assert np.count_nonzero(cv2.imread("masks/000033.png", 0)) == sum(areas) > 500


def test_the_whole_picture_mode_keeps_at_most_two_regions():
    pair = np.hstack([portrait()[60:420]] * 2)
    ears = eartrack.detect(pair[:, 30:990], Settings(masks=True, mask_model="ped-ced"))
    assert len(ears) == 2
    for ear in ears:
        assert ear.box._replace(x=(ear.box.x + 30) % 512, y=ear.box.y + 60).overlaps(EARS[ear.side])
