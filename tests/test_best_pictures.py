import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from eartrack import Box, FrameResult, Side
from eartrack.formats.record import SourceFacts
from eartrack.imaging.upright import upright_ear
from tests.media import rows, true_box
from tests.shaped import facts_for, points_in, shaped_ear, shaped_results, write

FACTS = SourceFacts(name="=a.mp4", width=64, height=64, rate=10)


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def view(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (9, 9, 3), np.uint8), (64, 64))


@pytest.mark.parametrize(("degrees", "scale"), [(0, 0.6), (40, 1), (90, 3), (180, 1), (-110, 2)])
def test_an_ear_is_cut_out_the_same_at_any_roll_and_size(degrees, scale, pictures):
    box = true_box(Side.LEFT)
    points = points_in(box, Side.LEFT)
    matrix = cv2.getRotationMatrix2D(box.centre, degrees, scale)
    turned = cv2.warpAffine(pictures[0], matrix, (320, 240))
    moved = cv2.transform(points[None] - 0.5, matrix)[0] + 0.5
    cut = upright_ear(turned, moved)
    assert cut.shape == (256, 192, 3)
    assert cv2.absdiff(cut, upright_ear(pictures[0], points)).mean() < 5


@pytest.mark.parametrize("seed", range(5))
def test_each_view_gives_its_best_frame_and_the_best_views_are_kept(seed, cli):
    """Twelve seconds, each of which shows one of six views, through two tracks of one ear."""
    random = np.random.default_rng(seed)
    views, qualities = random.integers(0, 6, 12).repeat(10), random.permutation(120) / 120
    qualities[np.arange(120) % 10 > 6] = 0  # Frames just before another view.
    ear = shaped_ear(Box(17, 10, 30, 44), Side.LEFT, person_id=4)
    doubtful = replace(ear, score=0.2, track_id=9, person_id=None, quality=1.0)
    results = (
        FrameResult(
            n, n / 10, (replace(ear, quality=q, track_id=1 + n // 60), doubtful), image=view(v)
        )
        for n, (v, q) in enumerate(zip(views, qualities, strict=True))
    )
    write(results, FACTS, {"crops": "best"}, best=3)
    winners = [np.argmax(qualities * (views == each)) for each in set(views)]
    expected = [
        f"person-004-left/{n:06}.png" for n in sorted(winners, key=lambda n: -qualities[n])[:3]
    ]
    listed = rows(Path("best/best.csv"))
    assert [row["file"] for row in listed] == expected
    assert [(row["rank"], row["source"]) for row in listed] == [(n, "'=a.mp4") for n in "123"]
    assert set(files_in("best")) == {"best.csv", *expected}


def test_an_export_gives_the_same_pictures_and_replaces_only_its_own(cli, clip):
    write(shaped_results(), facts_for(shutil.copy(clip, "a.mp4")), {"csv": "a.csv"})
    assert cli("export", "a.csv", "--crops", "out/inner", "--best", 2).code == 0
    inner = {f"inner/{name}": content for name, content in files_in("out/inner").items()}
    assert "--overwrite" in cli("export", "a.csv", "--crops", "out", "--best", 2).err
    cli("export", "a.csv", "--crops", "out", "--best", 2, "--overwrite")
    assert files_in("out") == inner | files_in("out/inner")
    cli("export", "a.csv", "--crops", "out", "--sharpest", "--overwrite")
    left, right = np.argmax([[ear.quality for ear in each.ears] for each in shaped_results()], 0)
    sharpest = {f"track-001-left/{left:06}.png", f"track-002-right/{right:06}.png"}
    assert set(files_in("out")) == {*inner, *sharpest}
    assert (
        "name of its own"
        in cli("export", "a.csv", "--crops", "b", "--best", 1, "--csv", "b/best.csv").err
    )


def test_a_run_and_an_export_of_it_give_the_same_files(cli, clip):
    def outputs(folder):
        files = "--landmarks", f"{folder}/points.csv", "--coco", f"{folder}/coco.json"
        return *files, "--crops", f"{folder}/best", "--best", 2

    direct = cli("track", clip, "--csv", "a.csv", "--jsonl", *outputs("direct"))
    assert cli("export", "a.csv", "--jsonl", *outputs("exported")).out == direct.out
    assert files_in("direct") == files_in("exported")
    best = {row["side"]: row for row in rows(Path("direct/best/best.csv")) if row["rank"] == "1"}
    for side in Side:
        qualities = [float(row["quality"]) for row in rows(Path("a.csv")) if row["side"] == side]
        assert float(best[side]["quality"]) == max(qualities)


def test_each_folder_of_photos_gives_its_sharp_picture_and_not_its_copy(cli, pictures):
    for folder in ("photos/ann", "photos/bo"):
        Path(folder).mkdir(parents=True)
        cv2.imwrite(f"{folder}/blurred.jpg", cv2.GaussianBlur(pictures[0], (0, 0), 2))
        for name in ("sharp", "sharp copy"):
            cv2.imwrite(f"{folder}/{name}.jpg", pictures[0])
    command = "detect", "photos", "--csv", "a.csv", "--crops", "best", "--overwrite"
    assert cli(*command, "--best", 3, "--landmarks", "points.csv").code == 0
    listed = [row["file"] for row in rows(Path("best/best.csv"))]
    firsts = [row["file"] for row in rows(Path("best/best.csv")) if row["rank"] == "1"]
    assert [name.partition("/sharp")[0] for name in firsts] == [
        f"{folder}/person-001-{side}" for folder in ("ann", "bo") for side in Side
    ]
    assert sum("sharp" in name for name in listed) == 4
    assert set(files_in("best")) == {"best.csv", *listed} and len(rows(Path("points.csv"))) == 12
    assert cli(*command).code == 0
    assert len(files_in("best")) == 12 and not list(Path("best").rglob("person*"))
