import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eartrack.core.results import Side
from eartrack.detection.config import DEFAULT, PAPER, ModelConfig
from eartrack.detection.ear_outputs import rectify, regress
from eartrack.detection.ensemble import Ensemble, look
from eartrack.detection.grouping import connected_sets, group
from eartrack.detection.pyramid import plan_pyramid
from eartrack.detection.windows import Windows, alike, thinned
from eartrack.imaging.octaves import Octaves
from eartrack.networks.layers import Layer, NetworkConfig
from eartrack.networks.model_files import Weights, locate
from eartrack.networks.onnx_backend.backend import OnnxBackend
from eartrack.networks.torch_backend.backend import TorchBackend
from eartrack.networks.torch_backend.modules import as_arrays
from eartrack.networks.torch_backend.window_network import WindowNetwork
from eartrack.training.models import load_cascade


def on_onnx(network, threads=1):
    return OnnxBackend(threads).window_network(weights_of(network))


def on_torch(network):
    return TorchBackend("cpu").window_network(weights_of(network))


def weights_of(network):
    return Weights(network.config, as_arrays(network.state_dict()))


@pytest.mark.parametrize("config", [DEFAULT.large, DEFAULT.medium, DEFAULT.small, PAPER.large])
def test_a_shared_map_equals_the_network_slid_window_by_window(config, pictures):
    torch.manual_seed(0)
    network, picture = WindowNetwork(config).eval(), pictures[0][60:180, 60:200]
    shared = on_torch(network)(picture[None].copy())[0]
    side, stride = config.window, config.stride
    assert shared.shape[:2] == tuple((length - side) // stride + 1 for length in picture.shape[:2])
    for row, column in np.ndindex(shared.shape[:2]):
        window = picture[row * stride :][:side, column * stride :][:, :side]
        alone = network(torch.from_numpy(window[None].copy())).detach()
        np.testing.assert_allclose(shared[row, column], alone[0, 0, 0], atol=1e-4)


def test_onnx_runtime_equals_torch_to_within_rounding(pictures):
    batch = np.stack([pictures[0], pictures[9] // 3, pictures[20][:, ::-1]])
    for network in load_cascade(locate("detector").path, ModelConfig, "detector").networks:
        ours, exact = (
            maps(batch).reshape(-1, 7) for maps in (on_onnx(network, 2), on_torch(network))
        )
        errors = np.abs(rectify(network.config, ours) - rectify(network.config, exact))
        assert errors.max() < 0.2 and errors.mean() < 0.001
        assert np.abs(ours - exact)[:, 3:].mean() < 0.01


@given(st.lists(st.builds(Layer, *[st.integers(1, n) for n in (9, 3, 2)]), min_size=1, max_size=3))
def test_onnx_runtime_equals_torch_whatever_the_layers(layers):
    torch.manual_seed(0)
    network = WindowNetwork(NetworkConfig(tuple(layers), 16, regresses_box=len(layers) > 1))
    batch = np.random.default_rng(0).integers(0, 256, (2, 40, 40, 3), np.uint8)
    for _ in range(60):  # Batch normalisation learns each channel's range.
        network(torch.from_numpy(batch))
    ours, exact = on_onnx(network)(batch), on_torch(network)(batch)
    assert ours.shape == exact.shape and np.abs(ours - exact).mean() < 0.05


def test_a_dead_channel_does_not_upset_onnx_runtime(pictures):
    network = load_cascade(locate("detector").path, ModelConfig, "detector").small
    with torch.no_grad():
        network.body[4].weight[:2] = 0
        network.body[4].bias[:2] = torch.tensor((-1.0, 1.0))
    batch = pictures[0][None]
    assert np.abs(on_onnx(network)(batch) - on_torch(network)(batch)).mean() < 0.1


def test_the_papers_configuration_is_its_network():
    shapes = [tuple(w.shape) for w in WindowNetwork(PAPER.large).parameters() if w.ndim == 4]
    assert shapes == [
        (18, 1, 5, 5),
        (36, 18, 5, 5),
        (36, 36, 5, 5),
        (144, 36, 2, 2),
        (3, 144, 1, 1),
    ]
    assert PAPER.large.stride == 12


@pytest.mark.parametrize("name", ["detector", "paper"])
def test_the_sparse_ensemble_equals_the_dense_one(name, pictures):
    ensemble = Ensemble(load_cascade(locate(name).path, ModelConfig, "detector").weights(), "cpu")
    picture = Octaves(pictures[0])
    sparse = ensemble.confirm(picture, ensemble.scan(picture, 32)[0])

    config, large = ensemble.config, ensemble.large.config
    pyramid = plan_pyramid(picture.width, picture.height, 32, config.pyramid_step, config.large)
    maps = ensemble.large.shared_maps(pyramid.paint(picture)[None])
    outputs = maps.reshape(-1, maps.shape[-1])[pyramid.cells].astype(np.float64)
    boxes, product = regress(large, outputs, pyramid.boxes), rectify(large, outputs)
    boxes, product = ensemble.on_fine_grid(Windows(boxes, product))
    for network in (ensemble.medium, ensemble.small):
        boxes, scores = look(network, picture, boxes)
        product = product * scores
    dense = Windows(boxes, product).positive()

    assert 2 <= len(dense.boxes) < len(boxes) / 4
    np.testing.assert_allclose(sparse.scores, dense.scores, atol=0.01)
    np.testing.assert_allclose(sparse.boxes, dense.boxes, atol=0.1)


@pytest.mark.parametrize("name", ["detector", "paper"])
def test_dropping_hopeless_spots_early_changes_no_ear(name, pictures):
    ensemble = Ensemble(load_cascade(locate(name).path, ModelConfig, "detector").weights(), "cpu")
    picture, least = Octaves(pictures[0]), ensemble.config.threshold
    hits = ensemble.scan(picture, 24)[0]
    ours, exact = (
        group(ensemble.confirm_best(picture, hits, np.empty((0, 4)), bar), ensemble.config.support)
        for bar in (least, 0)
    )
    wanted = [ear.score for ear in exact if ear.score >= least]
    assert [ear.score for ear in ours if ear.score >= least] == pytest.approx(wanted) != []


def test_a_weak_window_goes_on_only_beside_a_strong_one():
    boxes = np.array([(50, 50, 20, 40), (54, 50, 20, 40), (200, 50, 20, 40)], float)
    scores = np.array([(0.5, 0), (0.1, 0), (0, 0.1)])
    assert Windows(boxes, scores).promising(0.3).boxes[:, 0].tolist() == [50, 54]


@given(st.integers(1, 900), st.integers(1, 900), st.integers(16, 80))
def test_the_pyramid_covers_every_place_and_size_without_overlap(width, height, min_ear):
    pyramid = plan_pyramid(width, height, min_ear, DEFAULT.pyramid_step, DEFAULT.large)
    painted = np.zeros(pyramid.shape, int)
    for level in pyramid.levels:
        assert painted[level].shape == (
            level[0].stop - level[0].start,
            level[1].stop - level[1].start,
        )
        painted[level] += 1
    assert painted.max() == 1
    assert len(set(pyramid.cells)) == len(pyramid.cells)
    assert pyramid.boxes[:, 3].max() * DEFAULT.pyramid_step**0.5 >= min(width, height)
    for corner in ((0, 0), (width, height)):
        assert (np.abs(pyramid.boxes[:, :2] - corner).max(axis=1) < 0.4 * pyramid.boxes[:, 3]).any()


def test_a_group_scores_the_rms_of_its_windows_and_sides_compete():
    boxes = np.array(
        [(50, 50, 20, 40), (54, 50, 20, 40), (52, 50, 20, 40), (200, 50, 20, 40)], float
    )
    scores = np.array([(0.6, 0), (0.8, 0), (0, 0.3), (0, 0.5)])
    left, right = group(Windows(boxes, scores), None)
    assert (left.side, right.side) == (Side.LEFT, Side.RIGHT)
    assert (left.score, right.score) == pytest.approx((0.5**0.5, 0.5))
    assert group(Windows(boxes, scores), 4)[0].score == pytest.approx(0.5)


def test_only_the_best_few_windows_on_each_ear_go_on():
    boxes = np.array([(50, 50, 20, 40)] * 6 + [(200, 50, 20, 40)], float)
    scores = np.array([(0.5, 0), (0.9, 0), (0.2, 0), (0.7, 0), (0.6, 0), (0, 0.1), (0.1, 0)])
    assert thinned(boxes, scores, 2).sum(axis=1).tolist() == [0, 0.9, 0, 0.7, 0.6, 0.1, 0.1]
    assert (thinned(boxes, scores, None) == scores).all()


def test_sets_join_through_their_members():
    chain = np.array([(x, 0, 20, 40) for x in (0, 20, 10, 90)], float)
    assert sorted(connected_sets(alike(chain))) == [[0, 1, 2], [3]]


def test_loading_a_model_leaves_the_callers_environment_and_random_numbers_alone():
    script = """
import os, cv2
before = dict(os.environ)
import eartrack.networks.backends
assert dict(os.environ) == before
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.run([sys.executable, "-c", script], env=clean).returncode == 0
    state = torch.get_rng_state()
    load_cascade(locate("paper").path, ModelConfig, "detector")
    assert torch.equal(torch.get_rng_state(), state)
