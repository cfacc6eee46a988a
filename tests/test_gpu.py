"""The GPU's code, run on the CPU everywhere, and on a device where there is one."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import eartrack
from eartrack import Settings, Side
from eartrack.analysis.models import Models
from eartrack.analysis.stills import analyse_still
from eartrack.core.errors import DeviceError, SettingsError
from eartrack.detection.config import DEFAULT, HEADS, ModelConfig
from eartrack.detection.detector import Detector
from eartrack.detection.gpu_scan import GpuScan
from eartrack.detection.grouping import group
from eartrack.detection.pyramid import plan_pyramid
from eartrack.detection.tensor_scan import TensorScan
from eartrack.imaging.octaves import Octaves, window_places
from eartrack.landmarks.config import LANDMARK_MODEL
from eartrack.networks.devices import available_devices, gpu_faults, naming_failure
from eartrack.networks.model_files import locate
from eartrack.networks.torch_backend.modules import fold_batch_norm
from eartrack.networks.torch_backend.window_network import WindowNetwork
from eartrack.training.models import load_cascade
from tests.media import assert_both_ears

HAS_CUDA = torch.cuda.is_available()
TORCH_ON_CPU = "cpu:0"
"""A name that eartrack takes for a GPU's, and torch for the CPU's."""
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="needs a cuda device")


@pytest.fixture(scope="module")
def model():
    return load_cascade(locate("detector").path, ModelConfig, "detector")


def assert_same_ears(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for ear in ours:
        twin = max(theirs, key=lambda other: other.box.iou(ear.box))
        assert twin.side is ear.side and twin.box.iou(ear.box) > 0.9
        assert twin.score == pytest.approx(ear.score, abs=0.05)


def on_cpu(picture):
    return Models(Settings(device="cpu")).detector.detect(Octaves(picture), Settings())


def scan(scanner, images):
    return scanner.scan([Octaves(image) for image in images], 24, np.empty((0, 4)), 0)


def ears_in(windows):
    return [ear for ear in group(windows, DEFAULT.support) if ear.score >= DEFAULT.threshold]


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", torch.float32),
        ("cpu", torch.float16),
        pytest.param("cuda", torch.float16, marks=needs_cuda),
    ],
)
def test_a_tensor_scan_finds_what_the_cpu_finds(device, precision, model, pictures):
    scanner = GpuScan(model.weights(), device, precision)
    # On CUDA, the later batches replay a graph.
    for first in range(0, 40, 10) if device == "cuda" else [0]:
        batch = [pictures[first][:239, 35:], pictures[first + 9][:239, :34:-1]]
        for picture, windows in zip(batch, scan(scanner, batch), strict=True):
            assert_same_ears(ears_in(windows), on_cpu(np.ascontiguousarray(picture)))


def test_a_tensor_scans_windows_have_the_cpus_pixels_inside_and_outside_the_picture(
    model, pictures
):
    picture, random = pictures[0][:237, :315].copy(), np.random.default_rng(0)
    boxes = random.uniform((-20, -20, 1, 1), (340, 260, 9, 9), (40, 4))
    boxes[:, 2:] = 2 ** boxes[:, 2:]
    pyramid = plan_pyramid(315, 237, 24, DEFAULT.pyramid_step, DEFAULT.large)
    scan = TensorScan(
        [fold_batch_norm(network) for network in model.networks], pyramid, (237, 315), 8, 2
    )
    atlas, canvas = scan._paint(torch.from_numpy(picture)[None])
    windows = scan._windows(atlas, torch.from_numpy(boxes).float(), model.medium)
    for ours, theirs in (
        (canvas, pyramid.paint(Octaves(picture))[None]),
        (windows, Octaves(picture).views(window_places(boxes, DEFAULT.medium), 63, 63)),
    ):
        errors = np.abs(ours.permute(0, 2, 3, 1).numpy() + 128 - theirs)
        assert errors.mean() < 0.5 and errors.max() < 6


def test_a_crowd_outgrows_the_fixed_shapes_and_loses_no_ear(model, pictures, monkeypatch):
    monkeypatch.setattr("eartrack.detection.gpu_scan._FIRST_CAPACITY", 4)
    crowd = np.tile(pictures[0][20:220, 60:260], (2, 2, 1))
    (windows,) = scan(GpuScan(model.weights(), "cpu", torch.float32), [crowd])
    assert len(ears_in(windows)) == 8


def test_a_tensor_scan_never_reads_a_value_so_a_graph_can_record_it(model):
    """Tensors on the meta device have shapes but no values, and refuse to mix with others."""
    networks = [fold_batch_norm(network).to("meta", torch.float16) for network in model.networks]
    pyramid = plan_pyramid(1920, 1080, 32, DEFAULT.pyramid_step, DEFAULT.large)
    pictures = torch.empty((8, 1080, 1920, 3), dtype=torch.uint8, device="meta")
    windows, hits = TensorScan(networks, pyramid, (1080, 1920), 128, 2)(pictures)
    assert (windows.shape, windows.dtype, hits.shape) == ((8, 128, 6), torch.float32, ())


@pytest.fixture
def scanning_as_on_cuda(model, monkeypatch):
    """Has the pipeline scan as it does on CUDA."""
    detector = Detector(model.weights(), "cpu")
    detector._full_scan = GpuScan(model.weights(), "cpu", torch.float32)
    models = Models(Settings(device="cpu"))
    models.finder = replace(models.finder, ears=detector)
    monkeypatch.setattr("eartrack.api._shared_models", lambda _: models)


def test_sources_of_two_sizes_each_keep_their_own_buffers(
    scanning_as_on_cuda, pictures, monkeypatch
):
    build, built = TensorScan.__init__, []
    monkeypatch.setattr(TensorScan, "__init__", lambda *given: built.append(1) or build(*given))
    trackers = {width: eartrack.Tracker(Settings(exhaustive=True)) for width in (320, 300)}
    for index in range(3):
        results = [t.update(pictures[index][:, :w], index / 30) for w, t in trackers.items()]
    assert [len(result.ears) for result in results] == [2, 2] and len(built) == 2


def test_a_file_scanned_in_batches_gives_every_frame(scanning_as_on_cuda, clip):
    results = list(eartrack.track(clip, Settings(exhaustive=True, min_ear=40)))
    assert [result.index for result in results] == list(range(60))
    for result in results:
        assert_both_ears(result.ears, result.index)


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError(),
        torch.AcceleratorError("CUDA error: out of memory\nKernel errors might be reported late"),
        RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes)"),
    ],
)
def test_a_scan_that_runs_out_of_memory_is_named_and_keeps_the_rows_before(
    error, scanning_as_on_cuda, clip, monkeypatch
):
    scan, calls = TensorScan.__call__, iter(range(1))

    def exhausting(*arguments):
        if next(calls, None) is None:
            raise error
        return scan(*arguments)

    monkeypatch.setattr(TensorScan, "__call__", exhausting)
    results = []
    with pytest.raises(DeviceError, match="out of memory"):
        results.extend(eartrack.track(clip))
    # It scans once a second, and the second scan takes with it the frames since a key frame.
    assert [result.index for result in results] == list(range(29))


def test_ears_are_followed_on_the_cpu_and_a_failure_in_reading_a_scan_is_named(model, pictures):
    """The meta device takes all work, and fails only when asked for the result."""
    detector, picture = Detector(model.weights(), "meta"), Octaves(pictures[0])
    guesses = [(picture, ear) for ear in on_cpu(pictures[0])]
    assert_both_ears(detector.follow(guesses, Settings()), 0)
    with pytest.raises(DeviceError, match=r"the GPU failed \(.*meta.*\); use --device cpu"):
        detector.detect(picture, Settings())


def test_a_fault_on_the_cpu_is_not_blamed_on_a_gpu():
    with pytest.raises(RuntimeError, match="shape"), naming_failure("cpu"):
        torch.ones(3).view(2)


def test_half_precision_is_given_up_when_it_overflows(model, pictures):
    weights = model.weights()
    arrays = dict(weights.arrays)
    # The same function, with a first layer whose outputs are too large for half precision.
    for name, factor in (("1.weight", 1e5), ("1.bias", 1e5), ("3.weight", 1e-5)):
        arrays[f"large.body.{name}"] = arrays[f"large.body.{name}"] * np.float32(factor)
    scanner = GpuScan(replace(weights, arrays=arrays), "cuda" if HAS_CUDA else "cpu")
    (windows,) = scan(scanner, pictures[:1])
    assert_same_ears(ears_in(windows), on_cpu(pictures[0]))


@pytest.mark.parametrize("device", [TORCH_ON_CPU, pytest.param("cuda", marks=needs_cuda)])
def test_a_batchs_heads_ears_and_landmarks_are_the_same_in_torch(device, pictures, monkeypatch):
    monkeypatch.setattr("eartrack.analysis.models.checked_device", lambda name: device)
    forward, ran = WindowNetwork.forward, set()
    noting = lambda self, batch: ran.add(self.config) or forward(self, batch)  # noqa: E731
    monkeypatch.setattr(WindowNetwork, "forward", noting)
    crowd, settings = np.tile(pictures[0][20:220, 60:260], (2, 3, 1)), Settings(device="cuda")
    in_torch = Models(settings)
    ours = analyse_still(crowd, in_torch, settings)
    monkeypatch.undo()
    theirs = analyse_still(crowd, Models(Settings(device="cpu")), settings)
    assert {HEADS.scan, DEFAULT.large, DEFAULT.medium, LANDMARK_MODEL.points} <= ran
    assert len(ours.ears) == len(theirs.ears) == 12
    for person in theirs.people:
        assert max(person.head.iou(other.head) for other in ours.people) > 0.9
    # Rounding can tip which of an edge-on ear's views wins, so boxes differ more than in one scan.
    for ear in theirs.ears:
        assert max(ear.box.iou(other.box) for other in ours.ears if other.side is ear.side) > 0.8
    marked = in_torch.landmarker.mark([(Octaves(crowd), ear) for ear in theirs.ears])
    for ear, twin in zip(theirs.ears, marked, strict=True):
        assert np.abs(ear.landmarks - twin.landmarks).max() < 0.01 * ear.box.size
        assert ear.quality == pytest.approx(twin.quality, abs=0.03)


def test_a_live_run_carries_on_with_the_cpu_when_the_gpu_fails(pictures, monkeypatch, caplog):
    monkeypatch.setattr("eartrack.analysis.models.checked_device", Mock(return_value=TORCH_ON_CPU))
    models = Models(Settings(device="cuda"))
    monkeypatch.undo()
    monkeypatch.setattr("eartrack.api._shared_models", lambda _: models)
    tracker, results = eartrack.Tracker(Settings(exhaustive=True)), []
    for index in range(12):
        if index == 6:
            lost = torch.AcceleratorError("CUDA error: unspecified launch failure")
            monkeypatch.setattr(WindowNetwork, "forward", Mock(side_effect=lost))
        results.append(tracker.update(pictures[index], index / 30))
    assert [[ear.track_id for ear in result.ears] for result in results[4:]] == [[1, 2]] * 8
    assert all(ear.score for ear in results[-1].ears)
    assert caplog.text.count("Carrying on with the CPU, as the GPU failed") == 1


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_tracks_as_the_cpu_does(device, clip):
    if device not in available_devices(gpu_faults()):
        with pytest.raises(SettingsError, match=f"no {device} device"):
            next(eartrack.track(clip, Settings(device=device)))
        pytest.skip(f"needs a {device} device")
    runs = (eartrack.track(clip, Settings(device=name)) for name in (device, "cpu"))
    for ours, theirs in zip(*runs, strict=True):
        assert {ear.side for ear in ours.ears} == set(Side)
        assert_same_ears(ours.ears, theirs.ears)


@needs_cuda
@pytest.mark.parametrize(
    "settings", [{"mask_model": "segnet"}, {"mask_model": "ped-ced"}, {"model": "paper"}]
)
def test_cuda_gives_the_masks_of_the_cpu(settings, pictures):
    ours, theirs = (
        eartrack.detect(pictures[0], Settings(device=device, masks=True, **settings))
        for device in ("cuda", "cpu")
    )
    assert_same_ears(ours, theirs)
    assert sum(ear.mask_area for ear in ours) == pytest.approx(
        sum(ear.mask_area for ear in theirs), rel=0.05
    )
