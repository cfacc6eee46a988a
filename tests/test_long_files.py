"""Ranges, workers and resumed runs all give the rows of one pass."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random

import cv2
import psutil
import pytest
from distributed import LocalCluster

from eartrack import DamagedVideoError, Settings
from eartrack.analysis.models import Models
from eartrack.analysis.stretches import STRETCH_S
from eartrack.core.outputs import CSV, Outputs
from eartrack.runs.journal import Journal, Journals
from eartrack.runs.run import Run
from eartrack.runs.workers import Workers
from eartrack.sources.base import WHOLE, Span
from eartrack.sources.opening import open_file
from tests.media import RATE, encode, has_lines, rows, start, wait_for
from tests.test_people import head, scene

SETTINGS = Settings(device="cpu")


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr("eartrack.analysis.stretches.STRETCH_S", 1.5)


@pytest.fixture(scope="module")
def lapse(tmp_path_factory, pictures):
    """Five stretches, in few frames."""
    times = [index * STRETCH_S / 8 for index in range(40)]
    path = tmp_path_factory.mktemp("lapse") / "lapse.mp4"
    return encode(path, pictures[:40], times=times, options={"g": "6"})


@pytest.fixture(scope="module")
def five_seconds(tmp_path_factory, pictures):
    return encode(tmp_path_factory.mktemp("five") / "five.mp4", (pictures * 3)[: 5 * RATE])


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield Workers(lambda: executor, 2, were_asked_for=True)


def tracked(video, models, span=WHOLE, until_s=None, settings=SETTINGS, **options):
    """The results, and then any damage."""
    results = []
    try:
        with Run(open_file(video, span, 1), models, settings, **options) as run:
            for result, _ in run:
                if until_s and result.time_s > until_s:
                    break
                results.append(result)
    except DamagedVideoError as error:
        results.append(str(error))
    return results


def unnumbered(result):
    ears = (replace(ear, track_id=None, person_id=None) for ear in result.ears)
    people = [replace(person, person_id=0) for person in result.people]
    return replace(result, ears=sorted(ears, key=lambda ear: ear.box), people=people)


def numbers(results):
    return {(e.person_id, e.side, e.track_id) for result in results for e in result.ears}


def spoil(video, path, share):
    content = bytearray(video.read_bytes())
    at = int(share * len(content))
    content[at : at + 15_000] = bytes(15_000)
    path.write_bytes(content)
    return path


def test_ranges_and_workers_give_the_rows_of_one_pass(
    short_stretches, five_seconds, models, threads
):
    whole = tracked(five_seconds, models)
    assert [result.index for result in whole] == list(range(150))
    assert all(len(result.ears) == 2 for result in whole) and len(numbers(whole)) == 2
    assert tracked(five_seconds, models, workers=threads) == whole
    start_s = Random(21).uniform(0.6, 1.4)
    for span in (Span(3, 3.2), Span(4.6), Span(start_s, start_s + 1)):
        part = tracked(five_seconds, models, span)
        assert list(map(unnumbered, part)) == [unnumbered(r) for r in whole if span.holds(r.time_s)]
        assert {ear.track_id for ear in part[0].ears} == {1, 2}


def test_a_range_of_numbered_pictures_gives_them_too(models, pictures, tmp_path):
    for index, picture in enumerate(pictures[:20]):
        cv2.imwrite(tmp_path / f"{index}.jpg", picture)
    (tmp_path / "17.jpg").write_text("spoilt, but after the range")
    whole, part = (tracked(tmp_path / "%d.jpg", models, span) for span in (WHOLE, Span(0.2, 0.4)))
    assert part == whole[5:10] and "17.jpg" in whole[-1]


@pytest.mark.parametrize("returns", [True, False], ids=["the same", "a stranger"])
def test_someone_hidden_for_three_seconds_at_a_join(returns, models, threads, tmp_path):
    first, last = (scene((head(stranger=other), 200, 100)) for other in (False, not returns))
    shown = [first] * 11 + [scene()] * 30 + [last] * 15
    times = [0] + [STRETCH_S - 2.5 + index / 10 for index in range(len(shown) - 1)]
    video = encode(tmp_path / "hidden.mp4", shown, times=times)
    results = tracked(video, models)
    assert not any(result.people for result in results[12:40])
    before, after = numbers(results[:6]), numbers(results[-5:])
    assert len(before) == len(after) == 2
    assert {person for person, *_ in after} == {1 if returns else 2}
    assert (before == after) == returns
    assert tracked(video, models, workers=threads) == results


def test_ears_with_no_head_keep_their_numbers(short_stretches, models, pictures, tmp_path):
    close_up = cv2.resize(pictures[0][85:165, 195:255], None, fx=3, fy=3)
    results = tracked(encode(tmp_path / "ear.mp4", [close_up] * 70), models)
    assert all(len(result.ears) == 1 for result in results)
    assert {(person, track) for person, _, track in numbers(results)} == {(None, 1)}


def test_frames_further_apart_than_a_stretch_keep_their_ears(models, pictures, threads, tmp_path):
    times = [0, 19.7, 49.7, 79.7, 80, 200, 230]
    video = encode(tmp_path / "sparse.mp4", pictures[:1] * 7, times=times)
    results = tracked(video, models)
    assert [len(result.ears) for result in results] == [2] * 7 and len(numbers(results)) == 2
    assert tracked(video, models, workers=threads) == results


def test_damage_is_met_alike_by_workers_and_after_an_interruption(lapse, models, threads, tmp_path):
    video, journals = (
        spoil(lapse, tmp_path / "a.mp4", 0.5),
        Journals(Outputs({CSV: tmp_path / "a"})),
    )
    *whole, damage = tracked(video, models)
    assert "damaged" in damage and 30 < len(whole) < 40
    assert tracked(video, models, workers=threads) == [*whole, damage]
    tracked(video, models, until_s=4.2 * STRETCH_S, journals=journals)
    assert tracked(video, models, journals=journals, workers=threads) == [*whole, damage]
    late = tracked(video, models, Span(4 * STRETCH_S))
    assert list(map(unnumbered, late)) == list(map(unnumbered, whole[-8:]))


def test_workers_with_other_models_are_not_used(lapse, models, threads, monkeypatch, caplog):
    span, other = Span(STRETCH_S - 5, STRETCH_S + 5), Models(replace(SETTINGS, model="detector"))
    monkeypatch.setattr(Models, "with_threads", lambda *_: other)
    assert tracked(lapse, models, span, workers=threads) == tracked(lapse, models, span)
    assert "a worker has other models" in caplog.text


def test_a_journal_cut_anywhere_gives_the_same(lapse, models, threads, tmp_path, caplog):
    journals, settings = Journals(Outputs({CSV: tmp_path / "a.csv"})), replace(SETTINGS, masks=True)
    whole = tracked(lapse, models, settings=settings, journals=journals)
    (journal,) = tmp_path.glob("a.csv.*.partial")
    content, chapters = journal.read_bytes(), list(Journal(journal).read())
    for share, tail, workers in ((0.6, b"", threads), (0.9, bytes(len(content)), None)):
        journal.write_bytes(content[: int(share * len(content))] + tail)
        assert (
            tracked(lapse, models, settings=settings, journals=journals, workers=workers) == whole
        )
        assert f"going on from {int(4 * share) * STRETCH_S:g} s" in caplog.text
        assert list(Journal(journal).read()) == chapters


@pytest.fixture
def interrupted(cli, lapse, monkeypatch):
    """The command, which has been stopped by Ctrl-C in its fourth stretch."""
    Path("a.mp4").write_bytes(lapse.read_bytes())
    command = ("track", "a.mp4", "--csv", "a.csv", "--crops", "crops", "--people", "people.csv")

    def interrupting(sink, result):
        if result.time_s > 3 * STRETCH_S:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("eartrack.formats.people.PeopleSink.write", interrupting)
        assert cli(*command).code == 130
    assert not Path("a.csv").exists()
    return command


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_same_command_goes_on_and_leaves_only_its_outputs(interrupted, cli):
    code, _, err = cli(*interrupted)
    assert code == 0 and "going on from 60 s" in err
    resumed = contents(Path())
    assert not any("partial" in path.name for path in resumed)
    assert "already exists" in cli(*interrupted).err
    assert "going on" not in cli(*interrupted, "--overwrite").err and contents(Path()) == resumed


def test_nothing_else_takes_up_its_work(interrupted, cli):
    for other in (("--smoothing", 0.9), ("--start", 1), ("--model", "detector")):
        assert "add --overwrite" in cli(*interrupted, *other).err
    Path("a.csv").write_text("someone's")
    assert cli(*interrupted).code == 1 and Path("a.csv").read_text() == "someone's"
    Path("a.csv").unlink()
    # As after an edit that keeps its size and date, and that a sample of its bytes would miss.
    was = Path("a.mp4").stat()
    os.utime("a.mp4", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert "add --overwrite" in cli(*interrupted).err
    code, _, err = cli(*interrupted, "--overwrite")
    assert code == 0 and "going on" not in err and not list(Path().glob("*.partial"))


def test_a_killed_run_takes_its_workers_along_and_a_cluster_goes_on(cli, lapse, tmp_path):
    stall = (
        "import time, eartrack.runs.journal as j; add = j.Journal.add\n"
        "j.Journal.add = lambda s, c: add(s, c) or time.sleep(99 * c.milestone.stretch)"
    )
    process = start("track", lapse, "--csv", "a.csv", "--jobs", 2, prelude=stall, cwd=tmp_path)
    with process:
        try:
            wait_for(has_lines(tmp_path / "a.csv.partial", 33))
            workers = psutil.Process(process.pid).children()
            assert "another run" in cli("track", lapse, "--csv", "a.csv").err
        finally:
            process.kill()
    assert len(workers) >= 2 and not Path("a.csv").exists()
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 20)

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        dask = ("--dask", cluster.scheduler_address, "--verbose")
        code, _, err = cli("track", lapse, "--csv", "a.csv", *dask)
        assert code == 0 and "going on from" in err and "tasks for 2 workers" in err
        assert "tasks for 2 workers" in cli("track", lapse, "--out-dir", "out", *dask).err
    assert cli("track", lapse, "--csv", "b.csv", "--jobs", 1).code == 0
    assert rows(Path("a.csv")) == rows(Path("b.csv")) == rows(Path("out/lapse.mp4.csv"))
