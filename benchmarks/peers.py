"""The detectors that eartrack is measured against."""

import os
from pathlib import Path

import cv2
import numpy as np

from eartrack.core.results import Box, Ear, Image, Side
from eartrack.networks.onnx_backend.session import onnxruntime  # With its telemetry off.


class Yolo:
    """YOLOv9-N Wholebody25. It gives no side, so all its ears are called left."""

    HEAD, EAR = 7, 20
    _THRESHOLD = 0.30

    def __init__(self, path: Path, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or os.cpu_count() or 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._height, self._width = map(int, path.stem.split("x")[-2:])

    def __call__(self, image: Image) -> list[Ear]:
        return [Ear(box, Side.LEFT, s) for box, s in self.find(image, self.EAR, self._THRESHOLD)]

    def find(self, image: Image, wanted: int, threshold: float) -> list[tuple[Box, float]]:
        scale = min(self._width / image.shape[1], self._height / image.shape[0])
        resized = cv2.resize(image, None, fx=scale, fy=scale)[: self._height, : self._width]
        letterbox = np.zeros((1, 3, self._height, self._width), np.float32)
        letterbox[0, :, : resized.shape[0], : resized.shape[1]] = resized.transpose(2, 0, 1)
        (rows,) = self._session.run(None, {"input_bgr": letterbox})
        return [
            (Box(x1 / scale, y1 / scale, (x2 - x1) / scale, (y2 - y1) / scale), score)
            for _, kind, score, x1, y1, x2, y2 in rows.tolist()
            if kind == wanted and score >= threshold
        ]


class Haar:
    """OpenCV's two ear cascades, at OpenCV's default settings."""

    def __init__(self, folder: Path, min_ear: int = 24) -> None:
        self._smallest = (round(0.6 * min_ear), min_ear)
        self._cascades = {
            side: cv2.CascadeClassifier(str(folder / f"haarcascade_mcs_{side}ear.xml"))
            for side in Side
        }

    def __call__(self, image: Image) -> list[Ear]:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return [
            Ear(Box(*map(float, box)), side, 1.0)
            for side, cascade in self._cascades.items()
            for box in cascade.detectMultiScale(grey, minSize=self._smallest)
        ]
