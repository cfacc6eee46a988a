import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest

from eartrack.core.columns import COLUMNS
from eartrack.formats import bouts, people, person_summary, summary
from eartrack.imaging.overlay import colour_of

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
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
    monkeypatch.setattr(cv2, "waitKey", lambda _: 27 * (len(shown) == 9))
    cli("track", "interview.mp4", "--csv", "ears.csv")
    exec(blocks("docs/api.md", "python"), {})
    assert (shown[-1] == colour_of(1)).all(axis=2).any()
    assert "left" in capfd.readouterr().out


def test_the_command_examples_run(examples, cli):
    for line in blocks("docs/command-line.md", "sh").splitlines():
        assert cli(*shlex.split(line)[1:]).code == 0, line


def test_every_column_is_described():
    page = (ROOT / "docs/formats.md").read_text()
    columns = COLUMNS + bouts.COLUMNS + people.COLUMNS + person_summary.COLUMNS + summary.COLUMNS
    assert [column for column in columns if f"`{column}`" not in page] == []


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("assets/*.md")):
        for target in re.findall(r"]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
