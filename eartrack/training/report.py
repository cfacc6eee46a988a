"""An evaluation as one HTML page that needs nothing else."""

import base64
import html
import io
from dataclasses import replace

import cv2
import numpy as np
from matplotlib.figure import Figure

from eartrack.core.results import Box, Ear
from eartrack.formats.labels import Photo
from eartrack.formats.record import printable
from eartrack.imaging.octaves import Octaves
from eartrack.imaging.overlay import draw_overlay
from eartrack.sources.stills import read_image
from eartrack.training.evaluation import Evaluation
from eartrack.training.metrics import Tally

_WORST = 24
_TILE = 176
_PAGE = """<!doctype html><meta charset="utf-8"><title>eartrack evaluation</title>
<style>body{{font:15px sans-serif;margin:2em auto;max-width:1160px}}
figure{{display:inline-block;margin:6px;width:176px;vertical-align:top;overflow-wrap:anywhere}}
figcaption{{font-size:12px}}</style>
<h1>Evaluation at threshold {threshold:g}</h1><pre>{figures}</pre>{curves}
<p>Labels are white, left ears blue, and right ears orange.</p>
<h2>False alarms, surest first</h2>{false_alarms}<h2>Misses, largest first</h2>{misses}
<h2>Wrong sides</h2>{wrong_sides}
"""


def report(evaluation: Evaluation) -> bytes:
    cases: dict[str, list[tuple[float, Photo, list[Ear], Box]]] = {
        "false_alarms": [],
        "misses": [],
        "wrong_sides": [],
    }
    for photo, candidates in evaluation.candidates:
        ears = [ear for ear in candidates if ear.strength >= evaluation.threshold]
        errors = Tally().add(ears, photo.labels)
        cases["false_alarms"] += [(e.strength, photo, ears, e.box) for e in errors.false_alarms]
        cases["wrong_sides"] += [(e.strength, photo, ears, e.box) for e in errors.wrong_sides]
        cases["misses"] += [(label.box.size, photo, ears, label.box) for label in errors.misses]
    sheets = {
        name: "".join(_tile(*case[1:]) for case in sorted(found, key=lambda c: -c[0])[:_WORST])
        or "None."
        for name, found in cases.items()
    }
    figures, curves = evaluation.describe(), _curves(evaluation)
    return _PAGE.format(
        threshold=evaluation.threshold, figures=figures, curves=curves, **sheets
    ).encode()


def _curves(evaluation: Evaluation) -> str:
    thresholds = np.linspace(0.02, 0.98, 49)
    tallies = [evaluation.at(threshold) for threshold in thresholds]
    figure = Figure((11, 3.8), layout="constrained")
    curve, sweep = figure.subplots(1, 2)
    curve.plot([tally.recall for tally in tallies], [tally.precision for tally in tallies])
    curve.plot(evaluation.boxes.recall, evaluation.boxes.precision, "ko")
    curve.set(xlabel="recall", ylabel="precision")
    for name in ("precision", "recall", "f1"):
        sweep.plot(thresholds, [getattr(tally, name) for tally in tallies], label=name)
    sweep.axvline(evaluation.threshold, color="k", linewidth=1)
    sweep.set(xlabel="threshold")
    sweep.legend()
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return _image(png.getvalue(), "png", "Precision and recall")


def _tile(photo: Photo, ears: list[Ear], subject: Box) -> str:
    tile, step = np.empty((_TILE, _TILE, 3), np.uint8), 3 * subject.size / _TILE
    Octaves(read_image(photo.path)).warp(tile, subject.centre, (step, 0, 0, step))
    area = Box.around(*subject.centre, step * _TILE, step * _TILE)

    def placed(box: Box) -> Box:
        return Box(*(term / step for term in (box.x - area.x, box.y - area.y, *box[2:])))

    for label in photo.labels:
        cv2.rectangle(tile, [round(term) for term in placed(label.box)], (255, 255, 255))
    draw_overlay(tile, [replace(e, box=placed(e.box)) for e in ears if e.box.overlaps(area)])
    picture = _image(cv2.imencode(".jpg", tile)[1].tobytes(), "jpeg", "")
    caption = html.escape(printable(photo.path.name))
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"


def _image(content: bytes, kind: str, text: str) -> str:
    return f'<img alt="{text}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
