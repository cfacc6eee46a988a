import json
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pytest
import torch

from eartrack.core.errors import DatasetError
from eartrack.core.results import Box, Ear, Side
from eartrack.detection.config import DEFAULT, ModelConfig
from eartrack.detection.ear_outputs import LEFT, RIGHT
from eartrack.formats.datasets import read_photos
from eartrack.formats.labels import Label
from eartrack.networks.model_files import locate
from eartrack.networks.torch_backend.window_network import WindowNetwork
from eartrack.training.corpus import Corpus
from eartrack.training.ear_sampling import EarSampler
from eartrack.training.mask_trainer import MaskTrainer
from eartrack.training.metrics import PixelTally, Tally
from eartrack.training.mining import FalseAlarms
from eartrack.training.models import load_cascade
from eartrack.training.muon import Muon
from eartrack.training.optimiser import Optimiser
from eartrack.training.recipes import prepare
from eartrack.training.sampling import Tolerance
from eartrack.training.trainer import Plan
from tests.media import HEIGHT, WIDTH, true_box
from tests.platforms import needs_odd_names
from tests.storing import as_stored, turned_picture

FRAMES = (0, 10, 40)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        cv2.imwrite(str(path), content)
    else:
        path.write_text(content, "utf-8", newline="")


def mask(frame, colours):
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for side, colour in zip(Side, colours, strict=True):
        canvas[true_box(side, frame).slices] = colour
    return canvas


def coco(prefix=""):
    return json.dumps(
        {
            "categories": [
                {"id": 0, "name": "project"},
                {"id": 1, "name": "left_ear"},
                {"id": 2, "name": "Right Ear"},
            ],
            "images": [{"id": frame, "file_name": f"{prefix}{frame}.jpg"} for frame in FRAMES],
            "annotations": [
                {"image_id": frame, "category_id": number, "bbox": true_box(side, frame)}
                for frame in FRAMES
                for number, side in enumerate(Side, 1)
            ],
        }
    )


def yolo(frame, polygon=False):
    lines = []
    for number, side in enumerate(Side):
        x, y, width, height = box = true_box(side, frame)
        terms = (
            (x, y, x + width, y, x + width, y + height) if polygon else (*box.centre, width, height)
        )
        lines.append(
            " ".join(map(str, [number, *(np.reshape(terms, (-1, 2)) / (WIDTH, HEIGHT)).ravel()]))
        )
    return "\r\n".join(lines) + "\r\n\r\n"


def pose(frame, *visibility):
    """Two keypoints at each box's centre."""
    lines = (line.split() for line in yolo(frame).splitlines() if line)
    return "\n".join(" ".join(map(str, line + [*line[1:3], *visibility] * 2)) for line in lines)


NAMES = "names: [left_ear, right_ear]"
LAYOUTS = {
    "COCO with masks": (
        "images/{}.jpg",
        {"annotations.json": coco("images/"), "masks/{}.png": lambda f: mask(f, (255, 255))},
    ),
    "Roboflow COCO": ("train/{}.jpg", {"train/_annotations.coco.json": "\ufeff" + coco()}),
    "CVAT COCO": ("images/default/{}.jpg", {"annotations/instances_default.json": coco()}),
    "Roboflow YOLO": (
        "train/images/{}.jpg",
        {"data.yaml": "names: [left_ear, right_ear]", "train/labels/{}.txt": yolo},
    ),
    "YOLO polygons": (
        "images/val/{}.jpg",
        {
            "data.yaml": "names:\n  0: left\n  1: right",
            "labels/val/{}.txt": lambda f: yolo(f, True),
        },
    ),
    "Label Studio COCO": ("images/{}.jpg", {"result.json": coco("/data/upload/3/")}),
    "COCO's own": ("train2017/{}.jpg", {"annotations/instances_train2017.json": coco()}),
    "COCO of another name": ("{}.jpg", {"ears.json": coco(), "notes.json": "[1]"}),
    "YOLO pose": (
        "images/train/{}.jpg",
        {
            "ear-pose.yml": "path: /moved/away\ntrain: images/train\nkpt_shape: [2, 3]\n" + NAMES,
            "runs/args.yaml": "epochs: 3",
            "labels/train/{}.txt": lambda f: pose(f, 2),
        },
    ),
    "YOLO with an unlabelled split and a folder of no split": (
        "train/images/{}.jpg",
        {
            "data.yaml": "train: ../train/images\ntest: ../test/images\n" + NAMES,
            "train/labels/{}.txt": yolo,
            "test/images/1{}1.jpg": lambda f: mask(f, (9, 9)),
            "runs/val_batch{}.jpg": lambda f: mask(f, (9, 9)),
        },
    ),
    "YOLO with a list of pictures": (
        "images/train/{}.jpg",
        {
            "data.yaml": "train: train.txt\n" + NAMES,
            "train.txt": "".join(f"data/images/train/{frame}.jpg\n" for frame in FRAMES),
            "labels/train/{}.txt": yolo,
            "images/train/unlisted.jpg": lambda f: mask(f, (9, 9)),
        },
    ),
    "CVAT YOLO": (
        "obj_train_data/{}.jpg",
        {"obj.names": "ear-left\near-right\n", "obj_train_data/{}.txt": yolo},
    ),
    "CVAT masks": (
        "JPEGImages/{}.jpg",
        {
            "labelmap.txt": "background:0,0,0::\nleft_ear:9,0,0::\nright_ear:0,0,9::",
            "SegmentationClass/{}.png": lambda f: mask(f, ((0, 0, 9), (9, 0, 0))),
        },
    ),
    "Roboflow masks": (
        "train/{}.jpg",
        {
            "train/_classes.csv": "Pixel Value, Class\n0, background\n1, left\n2, right",
            "train/{}_mask.png": lambda f: mask(f, (1, 2)),
        },
    ),
}


def lay_out(name, folder, pictures):
    photos, others = LAYOUTS[name]
    for frame in FRAMES:
        write(folder / photos.format(frame), pictures[frame])
        for path, content in others.items():
            write(folder / path.format(frame), content(frame) if callable(content) else content)
    return folder


@pytest.fixture
def folder(tmp_path, pictures):
    return lay_out("COCO with masks", tmp_path / "set", pictures)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_labels(layout, pictures, tmp_path):
    photos = read_photos([lay_out(layout, tmp_path, pictures)])
    assert sorted(int(photo.path.stem) for photo in photos) == list(FRAMES)
    for photo in photos:
        assert sorted(label.side for label in photo.labels) == list(Side)
        for label in photo.labels:
            assert label.box == pytest.approx(true_box(label.side, int(photo.path.stem)), abs=1)


@pytest.mark.parametrize("layout", ["COCO with masks", "CVAT COCO", "YOLO polygons"])
def test_a_linked_folder_of_images_is_read(layout, pictures, tmp_path):
    folder = lay_out(layout, tmp_path / "set", pictures)
    (folder / "images").symlink_to((folder / "images").rename(tmp_path / "elsewhere"))
    assert [len(photo.labels) for photo in read_photos([folder])] == [2, 2, 2]


def test_a_split_of_a_yolo_set_can_be_named_alone(pictures, tmp_path):
    lay_out("YOLO with an unlabelled split and a folder of no split", tmp_path, pictures)
    assert len(read_photos([tmp_path / "train"])) == 3
    with pytest.raises(DatasetError, match="no COCO, YOLO or mask labels"):
        read_photos([tmp_path / "test"])


@pytest.mark.parametrize("ignores_exif", [False, True])
def test_coco_boxes_land_on_the_ears_of_turned_photos(ignores_exif, pictures, tmp_path):
    ear, content = mask(0, (255, 0)), json.loads(coco()) | {"images": [], "annotations": []}
    for orientation in range(1, 9):
        turned_picture(tmp_path / f"{orientation}.jpg", pictures[0], orientation)
        seen = as_stored(ear, orientation if ignores_exif else 1)
        size = {"width": seen.width, "height": seen.height}
        content["images"] += [{"id": orientation, "file_name": f"{orientation}.jpg", **size}]
        box = cv2.boundingRect(np.asarray(seen)[..., 2].copy())
        content["annotations"] += [{"image_id": orientation, "category_id": 1, "bbox": box}]
    write(tmp_path / "annotations.json", json.dumps(content))
    boxes = [photo.labels[0].box for photo in read_photos([tmp_path])]
    assert boxes == [true_box(Side.LEFT).pixels] * 8


@pytest.mark.parametrize(
    ("layout", "file", "content", "cause"),
    [
        ("COCO with masks", "annotations.json", "{", "not COCO JSON"),
        ("COCO with masks", "annotations.json", coco("gone/"), "gone/0.jpg, which is missing"),
        ("COCO with masks", "annotations.json", coco().replace("left_ear", "nose"), "class 'nose'"),
        ("CVAT YOLO", "obj_train_data/10.txt", "0 .5 .5 .1 .1\n0 120 80 20 40", "line 2 needs"),
        ("CVAT YOLO", "obj_train_data/10.txt", "7 .5 .5 .1 .1", "class 7"),
        ("CVAT YOLO", "obj_train_data/10.txt", "0 .5 .5 .1", "pairs of numbers"),
        ("Roboflow YOLO", "data.yaml", "nc: 2", "names"),
        ("Roboflow YOLO", "data.yaml", "train: gone\n" + NAMES, "gone, which is missing"),
        ("CVAT YOLO", "obj_train_data/10.txt", pose(10), "looks like a pose"),
        ("CVAT YOLO", "obj_train_data/10.txt", pose(10, 1), "looks like a pose"),
        ("YOLO pose", "labels/train/10.txt", pose(10), "kpt_shape"),
        (
            "COCO with masks",
            "annotations.json",
            coco().replace('"file_name"', '"width": 640, "height": 480, "file_name"'),
            "is 640×480, but it is 320×240",
        ),
        ("Roboflow masks", "train/0_mask.png", np.ones((9, 9), np.uint8), "not the same size"),
    ],
)
def test_a_bad_label_names_its_file_and_cause(layout, file, content, cause, pictures, tmp_path):
    write(lay_out(layout, tmp_path, pictures) / file, content)
    with pytest.raises(DatasetError, match=f"{file}.*{cause}"):
        read_photos([tmp_path])


def test_mirroring_a_training_window_swaps_its_side(folder):
    corpus = Corpus(read_photos([folder]))
    sampler = EarSampler(corpus, DEFAULT.medium, Tolerance(0.1, 1.1), FalseAlarms(), Random(0))
    windows, classes, _ = zip(
        *(sampler.positive(*corpus.positives[0]) for _ in range(60)), strict=True
    )
    medium = load_cascade(locate("detector").path, ModelConfig, "detector").medium
    outputs = medium(torch.from_numpy(np.stack(windows)))[:, 0, 0].detach().numpy()
    labelled = np.array([allowed[0] for allowed in classes])
    assert (
        set(labelled) == {LEFT, RIGHT} and (outputs[:, :2].argmax(axis=1) == labelled).mean() > 0.9
    )


@pytest.mark.parametrize("architecture", ["default", "paper", "segnet", "ped-ced"])
def test_a_resumed_run_equals_one_that_was_never_stopped(architecture, folder, tmp_path):
    def trainer():
        return prepare(Plan(architecture, rounds=2, steps=2, seed=5), read_photos([folder]), "cpu")

    whole, resumed = trainer(), trainer()
    whole.run_round(lambda: None)
    (tmp_path / "checkpoint").write_bytes(whole.checkpoint())
    halfway = whole.model.weights().to_bytes()
    resumed.resume(tmp_path / "checkpoint")
    for run in (whole, resumed):
        run.run_round(lambda: None)
    assert resumed.model.weights().to_bytes() == whole.model.weights().to_bytes() != halfway


def test_training_from_nothing_learns(folder):
    trainer = prepare(Plan("default", rounds=2, steps=25), read_photos([folder]), "cpu")
    first, second = (trainer.run_round(lambda: None) for _ in range(2))
    assert all(after < 0.8 * before for before, after in zip(first, second, strict=True))


@needs_odd_names
def test_the_commands_fine_tune_and_report(cli, folder, pictures):
    command = (
        "train",
        folder,
        "--from",
        "detector",
        "--rounds",
        1,
        "--steps",
        3,
        "--out",
        "mine.safetensors",
    )
    assert cli(*command).code == 0
    assert "--overwrite" in cli(*command).err
    code, out, _ = cli(
        "evaluate", folder, "--model", "mine.safetensors", "--refine", "--report", "report.html"
    )
    assert code == 0 and "box F1           1.0000" in out and "pixel IoU" in out
    write(
        folder / "annotations.json",
        coco("images/").replace("left_ear", "right_ear").replace("/0.jpg", "/<b>.jpg"),
    )
    write(folder / "images/<b>.jpg", pictures[30] * 0)
    (folder / "masks/0.png").unlink()
    cli("evaluate", folder, "--report", "report.html", "--overwrite")
    page = Path("report.html").read_text()
    assert page.count("<figure>") == 4 and "&lt;b&gt;.jpg" in page


def test_training_out_of_gpu_memory_is_named_and_can_be_resumed(cli, folder, monkeypatch):
    command = ("train", folder, "--architecture", "segnet", "--rounds", 2, "--steps", 2)
    run_round = MaskTrainer.run_round

    def exhausting(trainer, on_step):
        if trainer.rounds_done:
            raise torch.cuda.OutOfMemoryError
        return run_round(trainer, on_step)

    with monkeypatch.context() as patch:
        patch.setattr(MaskTrainer, "run_round", exhausting)
        code, _, err = cli(*command, "--out", "mine.safetensors")
    assert code == 1 and "out of memory" in err
    code, _, err = cli(*command, "--out", "mine.safetensors", "--resume")
    assert code == 0 and "Round 2 of 2" in err and "Round 1" not in err


def test_matching_is_greedy_and_unsure_labels_count_neither_way():
    box, far, tally = Box(0, 0, 10, 20), Box(50, 0, 10, 20), Tally()
    ears = [Ear(box, Side.LEFT, 0.5), Ear(box, Side.RIGHT, 0.9), Ear(far, Side.LEFT, 0.9)]
    tally.add(
        ears, [Label(box, Side.LEFT), Label(far, None, unsure=True), Label(Box(0, 90, 9, 9), None)]
    )
    assert (tally.found, tally.false_alarms, tally.missed, tally.f1, tally.side_accuracy) == (
        1,
        1,
        1,
        0.5,
        0,
    )


def test_pixel_metrics_are_averaged_over_pictures_and_a_miss_scores_nothing():
    truth, tally = np.arange(10) < 4, PixelTally()
    tally.add(np.roll(truth, 2), truth)
    tally.add(truth & False, truth)
    assert tally.means() == pytest.approx(
        {"IoU": 1 / 6, "precision": 0.25, "recall": 0.25, "accuracy": 0.6}
    )


def test_a_checkpoint_whose_kernels_learnt_by_adamw_goes_on_under_muon():
    torch.manual_seed(0)
    network = WindowNetwork(DEFAULT.small)
    windows = torch.randint(0, 256, (8, 47, 47, 3), dtype=torch.uint8)

    def loss():
        return (network(windows) - 1).square().mean()

    before, after = Optimiser(network), Optimiser(network, [network.body[3].weight])
    before.descend(loss(), 1e-3)
    after.restore("0", before.moments("0"))
    start, kernel = loss().item(), network.body[3].weight.clone()
    after.descend(loss(), 1e-3)
    assert loss() < start and not torch.equal(network.body[3].weight, kernel)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_takes_the_steps_that_torchs_takes(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = start.clone(), start.clone()
    methods = (
        Muon([ours], 0.05),
        torch.optim.Muon([theirs], weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for method in methods:
            method.param_groups[0]["lr"] = 0.1
            method.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
