import json
from pathlib import Path

import av
import cv2
import motmetrics
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from eartrack.core.results import Side
from eartrack.imaging.overlay import colour_of
from eartrack.sources.video import Video
from tests.media import encode, rows, true_box


def test_standard_libraries_load_the_mot_and_coco_files(cli, clip, tmp_path):
    cli("track", clip, "--csv", "a.csv", "--mot", "a.txt", "--coco", "a.json", "--summary", "s.csv")
    found = rows(tmp_path / "a.csv")
    mot = motmetrics.io.loadtxt("a.txt", "mot15-2D")
    assert mot.X.tolist() == pytest.approx([float(row["x"]) for row in found], abs=0.011)
    assert mot.index[0] == (1, 1)
    coco = COCO("a.json")
    assert (len(coco.imgs), len(coco.anns)) == (60, 120)
    evaluation = COCOeval(
        coco, coco.loadRes(json.loads(Path("a.json").read_text())["annotations"]), "bbox"
    )
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    assert evaluation.stats[0] == pytest.approx(1)
    summary = rows(tmp_path / "s.csv")
    assert [(row["track_id"], row["last_frame"], row["coverage"]) for row in summary] == [
        ("1", "59", "1.0"),
        ("2", "59", "1.0"),
    ]


def test_json_lines_match_the_csv(cli, clip, tmp_path):
    lines = [
        json.loads(line)
        for line in cli("track", clip, "--csv", "a.csv", "--jsonl").out.splitlines()
    ]
    flat = [(line["frame"], ear["side"], ear["x"]) for line in lines for ear in line["ears"]]
    assert flat == [(int(r["frame"]), r["side"], float(r["x"])) for r in rows(tmp_path / "a.csv")]


def test_the_annotated_video_has_the_sources_uneven_times_and_the_overlay(cli, pictures, tmp_path):
    times = np.cumsum([0] + [0.02, 0.07] * 10).tolist()
    encode(
        tmp_path / "in.mkv",
        [p[:-1, :-1] for p in pictures[:21]],
        codec="ffv1",
        pixels="bgr0",
        times=times,
    )
    assert cli("track", "in.mkv", "--video", "out.mp4", "--trails").code == 0
    with Video(tmp_path / "out.mp4") as video:
        assert (video.stream.codec_context.name, video.first.format.name) == ("h264", "yuv420p")
        frames = list(video.frames())
    assert [frame.time_s for frame in frames] == pytest.approx(times, abs=1e-4)
    content = Path("out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    for side in Side:
        box = true_box(side)
        label = frames[0].image[box._replace(y=box.y - 25, height=25).slices]
        assert (np.abs(label.astype(int) - colour_of(1)).max(axis=2) < 40).sum() > 30


def test_the_annotated_videos_sound_stays_in_step_within_a_range(cli, clip):
    assert cli("track", clip, "--video", "out.mp4", "--start", 0.4, "--end", 1.6).code == 0
    with av.open("out.mp4") as container:
        frames = list(container.decode(audio=0))
    onset_s = next(frame.time for frame in frames if np.abs(frame.to_ndarray()).max() > 0.1)
    assert onset_s == pytest.approx(0.6, abs=0.05) and frames[-1].time == pytest.approx(
        1.2, abs=0.06
    )


def test_crops_go_by_track_and_the_sharpest_is_the_unblurred_one(cli, pictures, tmp_path):
    sharp = range(10, 19)  # A file's quality is measured only a few times a second.
    blurred = [
        p if i in sharp else cv2.GaussianBlur(p, (0, 0), 2) for i, p in enumerate(pictures[:30])
    ]
    encode(tmp_path / "in.mp4", blurred, options={"crf": "5"})
    cli("track", "in.mp4", "--crops", "all")
    cli("track", "in.mp4", "--crops", "best", "--sharpest")
    assert len(list(Path("all").glob("track-00[12]-*/*.png"))) == 60
    assert [int(path.stem) in sharp for path in Path("best").rglob("*.png")] == [True] * 2
    assert "--overwrite" in cli("track", "in.mp4", "--crops", "best").err
    cli("track", "in.mp4", "--crops", "all", "--sharpest", "--overwrite")
    assert len(list(Path("all").rglob("*.png"))) == 2
