import itertools
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from eartrack.core.columns import COLUMNS
from eartrack.core.results import Side
from eartrack.formats import bouts, people, person_summary, summary
from eartrack.imaging.overlay import colour_of
from tests.media import HEIGHT, WIDTH, encode, true_box

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return "".join(found)


@pytest.fixture
def examples(cli, clip, pictures):
    for folder in ("photos", "recordings"):
        Path(folder).mkdir()
    cv2.imwrite("photos/portrait.jpg", pictures[0])
    shutil.copy(shutil.copy(clip, "interview.mp4"), "recordings")


def test_the_api_examples_run(examples, cli, camera, capfd, monkeypatch):
    shown = []
    monkeypatch.setattr(cv2, "VideoCapture", camera.open)
    monkeypatch.setattr(cv2, "imshow", lambda title, image: shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda _: 27 * (len(shown) % 9 == 0))
    cli("track", "interview.mp4", "--csv", "ears.csv")
    exec(blocks("docs/api.md", "python"), {})
    assert (shown[8] == colour_of(1)).all(axis=2).any()
    assert "left" in capfd.readouterr().out


def test_the_command_examples_run(examples, cli):
    for line in blocks("docs/command-line.md", "sh").splitlines():
        assert cli(*shlex.split(line)[1:]).code == 0, line


def test_every_column_is_described():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    columns = COLUMNS + bouts.COLUMNS + people.COLUMNS + person_summary.COLUMNS + summary.COLUMNS
    assert [column for column in columns if f"`{column}`" not in page] == []


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("assets/*.md")):
        for target in re.findall(r"]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_the_osc_listener_hears_a_run(cli, pictures, tmp_path):
    clip = encode(tmp_path / "clip.mp4", pictures[:12])
    command = [sys.executable, "-u", "-c", blocks("docs/osc.md", "python"), "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
        try:
            port = int(listener.stdout.readline().split()[-1])
            assert cli("track", clip, "--osc", f"127.0.0.1:{port}").code == 0
            heard = list(itertools.takewhile(lambda line: "gone" not in line, listener.stdout))
        finally:
            listener.kill()
    assert len(heard) == 2 * 12
    for line, side in zip(heard, Side, strict=False):
        start, _, place = line.partition(" at ")
        x, y = true_box(side).centre
        assert start == f"camera 1, person 1: {side} ear seen"
        assert list(map(float, place.split(","))) == pytest.approx(
            [x / WIDTH, y / HEIGHT], abs=0.04
        )
