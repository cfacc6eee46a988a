"""Real media files for the tests, all made from the demo's portrait."""

import csv
import math
import subprocess
import sys
import time
from fractions import Fraction

import av
import cv2
import numpy as np

from eartrack.core.results import Box, Side
from eartrack.sources.portrait import portrait

RATE = 30
WIDTH, HEIGHT = 320, 240
EARS = {Side.RIGHT: Box(159, 182, 30, 80), Side.LEFT: Box(345, 182, 30, 80)}
"""Where the portrait's ears are (model-labelled)."""
SCALE = 0.6


def offset(index):
    return 6 + 30 * math.sin(math.tau * index / (2 * RATE)), -10


def swaying(count):
    face = portrait()
    matrices = (np.column_stack([np.eye(2) * SCALE, offset(index)]) for index in range(count))
    return [cv2.warpAffine(face, matrix, (WIDTH, HEIGHT)) for matrix in matrices]


def true_box(side, index=0):
    (x, y), box = offset(index), EARS[side]
    return Box(box.x * SCALE + x, box.y * SCALE + y, box.width * SCALE, box.height * SCALE)


def assert_both_ears(ears, index=0):
    assert sorted(ear.side for ear in ears) == [Side.LEFT, Side.RIGHT], (index, ears)
    for ear in ears:
        assert ear.box.iou(true_box(ear.side, index)) > 0.45, (index, ear)


def encode(
    path,
    pictures,
    *,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    sound=False,
    options=None,
    muxer=None,
    prepare=None,
    longer_sound_s=0,
):
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        quick = {"preset": "veryfast", "crf": "18", "g": "20"} if codec == "libx264" else {}
        stream = container.add_stream(codec, RATE, quick | (options or {}))
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.bit_rate = 0 if quick else 3_000_000
        base = stream.codec_context.time_base = Fraction(1, 1000 if times else RATE)
        if prepare:
            prepare(stream)
        if sound:
            _add_tone(container, len(pictures) / RATE + longer_sound_s)
        for index, picture in enumerate(pictures):
            layout = "bgr24" if picture.dtype == np.uint8 else "bgr48le"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), layout)
            frame.pts, frame.time_base = round(1000 * times[index]) if times else index, base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _add_tone(container, seconds):
    """Silence, and then a tone from half-way on."""
    stream, moments = (
        container.add_stream("aac", 44100, layout="mono"),
        np.arange(0, seconds, 1 / 44100),
    )
    samples = (np.sin(moments * 3000) * (moments > seconds / 2) / 2).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, frame.pts = 44100, 0
    container.mux(stream.encode(frame) + stream.encode())


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def start(*arguments, prelude="", **options):
    """The command line in a process of its own."""
    program = f"{prelude}\nimport sys\nfrom eartrack.cli.main import main\nsys.exit(main())"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def has_lines(path, count):
    return lambda: path.exists() and path.read_bytes().count(b"\n") >= count
