import io
import itertools
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import eartrack
from benchmarks.clip_camera import ClipCamera
from eartrack import Box, Settings, Side, Tracker
from eartrack.imaging.overlay import colour_of
from eartrack.networks.model_files import locate
from eartrack.sources.video import Video
from tests.media import RATE, assert_both_ears, true_box, wait_for


def tracked(images, settings=None):
    tracker = Tracker(settings)
    return [tracker.update(image, index / RATE) for index, image in enumerate(images)]


def numbers(result):
    return [ear.track_id for ear in result.ears]


def test_a_tracker_answers_for_each_frame_at_once(pictures):
    results = tracked(pictures)
    assert [(r.index, r.time_s) for r in results] == [(n, n / RATE) for n in range(60)]
    for result in results[2:]:
        assert_both_ears(result.ears, result.index)
        assert numbers(result) == [1, 2]


@pytest.mark.parametrize("settings", [Settings(), Settings(masks=True), Settings(exhaustive=True)])
def test_the_caller_may_reuse_its_buffer(settings, pictures):
    def through_one_buffer(buffer):
        for picture in pictures[:20]:
            buffer[:] = picture
            yield buffer

    assert tracked(through_one_buffer(pictures[0] * 0), settings) == tracked(
        pictures[:20], settings
    )


def test_trackers_in_threads_share_models_and_nothing_else(pictures):
    clips = [pictures, pictures[::-1], [picture[:, ::-1] for picture in pictures]]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(tracked, clips)) == [tracked(clip) for clip in clips]
    assert Tracker()._models is Tracker(Settings(threshold=0.5, masks=True))._models


def test_an_earlier_time_or_another_size_begins_a_new_scene(pictures):
    tracker, larger = Tracker(), np.pad(pictures[0], ((0, 50), (0, 50), (0, 0)))
    scenes = (pictures[0], 1.7e9), (pictures[0], 0), (larger, 1)
    ends = [[tracker.update(image, s + n / 10) for n in (0, 1, 1, 2)][-1] for image, s in scenes]
    assert [numbers(result) for result in ends] == [[1, 2], [3, 4], [5, 6]]
    assert ends[-1].index == 11


def test_pil_images_give_what_arrays_give(pictures):
    images = [Image.fromarray(picture[..., ::-1]) for picture in pictures[:5]]
    assert eartrack.detect(images[0]) == eartrack.detect(pictures[0])
    assert tracked(images) == tracked(pictures[:5])
    for mode in ("L", "RGBA", "P", "CMYK", "I"):
        assert_both_ears(eartrack.detect(images[0].convert(mode)))


def test_draw_gives_a_copy_with_the_overlay(pictures):
    picture, result = pictures[4].copy(), tracked(pictures[:5])[-1]
    for found in (result, eartrack.detect(picture)):
        drawn = eartrack.draw(picture, found)
        assert (drawn == colour_of(1)).all(axis=2).sum() > 200
    assert np.array_equal(picture, pictures[4])


def test_track_hands_out_each_frames_picture(clip, camera):
    with Video(clip) as video:
        pairs = zip(eartrack.track(clip, pictures=True), video.frames(), strict=True)
        assert all(np.array_equal(result.image, frame.image) for result, frame in pairs)
    assert next(eartrack.track(clip)).image is None
    live = itertools.islice(eartrack.track(0, pictures=True), 5)
    assert all((result.image is None) == result.skipped for result in live)


def test_track_reports_a_lost_camera_and_stops_from_another_thread(camera):
    stop, losses = threading.Event(), []

    def note(error):
        losses.append(str(error))
        stop.set()

    for _ in eartrack.track(0, on_lost=note, stop=stop):
        camera.plugged_in = False
    assert len(losses) == 1 and "unplugged" in losses[0]
    wait_for(lambda: not camera.is_open, 5)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda image: eartrack.track(image), "Tracker"),
        (lambda image: eartrack.detect("talk.mp4"), "eartrack.track"),
        (lambda image: eartrack.detect(0), "eartrack.track"),
        (lambda image: eartrack.detect(image, {"masks": True}), "eartrack.Settings"),
        (lambda image: Tracker("talk.mp4"), "eartrack.track"),
        (lambda image: Tracker().update(0.0, image), "comes first"),
        (lambda image: eartrack.draw(tracked([image])[0], image), "comes first"),
        (lambda image: eartrack.detect([image, image]), "one path"),
        (lambda image: eartrack.read_csv("."), "a folder"),
        (lambda image: Tracker().update("a.jpg", 0), "eartrack.track"),
        (lambda image: Tracker().update(image, float("nan")), "seconds"),
        (lambda image: Tracker().update(None, 0), "PIL image or a NumPy array"),
        (lambda image: eartrack.draw(image, tracked([image])), "one FrameResult"),
        (lambda image: eartrack.to_dataframe(eartrack.detect(image)), "eartrack.track"),
        (lambda image: eartrack.to_dataframe(tracked([image])[0]), r"to_dataframe\(\[result"),
        (lambda image: eartrack.track("talk.mp4", stop=lambda: True), "threading.Event"),
        (lambda image: eartrack.track("talk.mp4", on_lost="retry"), "a function"),
        (lambda image: eartrack.read_csv(io.StringIO()), "a CSV's path"),
        (lambda image: eartrack.read_csv("talk.mp4"), "eartrack.track"),
        (lambda image: Settings(threshold="0.5"), r"Settings\(threshold=0.5"),
    ],
)
def test_a_wrong_kind_of_argument_is_told_the_right_call(call, advice, pictures):
    with pytest.raises(eartrack.EartrackError, match=advice):
        call(pictures[0])


def test_naming_a_mask_model_gives_masks_and_such_ears_compare(pictures):
    ear, other = eartrack.detect(pictures[0], Settings(mask_model="segnet"))
    twin = replace(ear, mask=ear.mask.copy())
    assert ear == twin != other and len({ear, twin, other}) == 2
    assert replace(ear, mask=None) != ear != replace(ear, mask=~ear.mask)
    assert ear.box.iou(true_box(ear.side)) > 0.4


def test_an_analysis_outlives_the_moving_of_its_models(clip, tmp_path):
    own = [Path(shutil.copy(locate(name).path, tmp_path)) for name in ("detector", "segnet")]
    results = eartrack.track(clip, Settings(model=own[0], mask_model=own[1]))
    tracker, first = Tracker(Settings(model=own[0], mask_model=own[1])), next(results)
    for file in own:
        file.unlink()
    assert len([first, *results]) == 60
    assert tracker.update(np.zeros((99, 99), np.uint8), 0).ears == ()


def test_the_manuals_earring_hangs_from_each_lobe(pictures, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    (example,) = (
        block for block in re.findall(r"(?s)```python\n(.*?)```", page) if "PEARL" in block
    )
    assert len(example.splitlines()) <= 20
    shown = []
    monkeypatch.setattr(cv2, "VideoCapture", ClipCamera(pictures[:1], 30).open)
    monkeypatch.setattr(cv2, "imshow", lambda title, image: shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda _: 27 * (len(shown) == 9))
    exec(example, {})
    for box in map(true_box, Side):
        below = Box(box.x - 8, box.y + box.height, box.width + 16, box.height)
        assert (shown[-1][below.slices] == (235, 240, 245)).all(axis=2).sum() > 30
