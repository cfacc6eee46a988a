"""A constant-velocity Kalman model of one box, stepped by real time."""

from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from filterpy.kalman import KalmanFilter

from eartrack.core import tuning
from eartrack.core.results import Box, Floats

_MEASURED = np.eye(4)
_AGILITY = np.diag((1.0, 1.0, tuning.SIZE_AGILITY, tuning.SIZE_AGILITY))


class _Step(NamedTuple):
    state: Floats
    covariance: Floats
    transition: Floats
    noise: Floats


class Motion:
    """State: centre x, centre y, width and height, then their rates of change per second."""

    def __init__(self, box: Box, time_s: float) -> None:
        self.time_s = time_s
        self._filter = KalmanFilter(dim_x=8, dim_z=4)
        self._filter.H = np.eye(4, 8)
        self._filter.x = np.array((*_measurement(box), 0, 0, 0, 0), np.float64)
        self._filter.P = np.diag((1.0,) * 4 + (1e4, 1e4, 10, 10))
        self._steps = deque([_Step(self._filter.x, self._filter.P, np.eye(8), np.eye(8))])
        self._bias = np.zeros(4)
        self._born_s = time_s
        self._usual = self._filter.x[2:6]

    @property
    def box(self) -> Box:
        return _as_box(self._filter.x)

    def expected(self, time_s: float) -> Box:
        """Where it would be if it kept its speed and size."""
        x, y, width, height, speed_x, speed_y = self._filter.x[:6].tolist()
        ahead = time_s - self.time_s
        return Box.around(x + speed_x * ahead, y + speed_y * ahead, max(width, 1), max(height, 1))

    def cruised(self, time_s: float) -> Box:
        """The same at its usual speed and size, which a last, half-covered sighting can't upset."""
        (x, y), ahead = self.box.centre, time_s - self.time_s
        width, height, speed_x, speed_y = self._usual.tolist()
        return Box.around(x + speed_x * ahead, y + speed_y * ahead, max(width, 1), max(height, 1))

    def update(self, box: Box, time_s: float, smoothing: float) -> None:
        transition, drift = _model(round(time_s - self.time_s, 4))
        measurement = np.array(_measurement(box))
        miss = (measurement - (transition @ self._filter.x)[:4]) / (
            tuning.DETECTOR_JITTER * box.size
        )
        # Jitter averages out, while misses to one side mean that the head has started or stopped.
        # Loosening the model only then keeps a still box steady and a moving one on its ear.
        self._bias = (self._bias + miss) / 2
        surprise = float(self._bias**2 @ _AGILITY.diagonal()) / tuning.SURPRISE
        looseness = (
            tuning.LOOSEST_NOISE * (tuning.STEADIEST_NOISE / tuning.LOOSEST_NOISE) ** smoothing**0.5
        )
        noise = drift * min(looseness * (1 + surprise**4), 100 * tuning.LOOSEST_NOISE)
        self._filter.predict(F=transition, Q=noise)
        self._filter.update(measurement, R=_MEASURED)
        self._steps.append(_Step(self._filter.x, self._filter.P, transition, noise))
        share = min(
            (time_s - self.time_s) / min(time_s - self._born_s + 1e-9, tuning.USUAL_SPEED_S), 1
        )
        self._usual = self._usual + share * (self._filter.x[2:6] - self._usual)
        self.time_s = time_s

    def smoothed(self) -> list[Box]:
        """A box for each remembered update, smoothed both ways."""
        states, *_ = self._filter.rts_smoother(*map(np.array, zip(*self._steps, strict=True)))
        return [_as_box(state) for state in states]

    def forget_oldest(self) -> None:
        self._steps.popleft()


@lru_cache(maxsize=64)
def _model(step_s: float) -> tuple[Floats, Floats]:
    """The transition over this time, and the noise that random acceleration adds during it."""
    transition = np.kron([(1, step_s), (0, 1)], np.eye(4))
    drift = np.kron([(step_s**3 / 3, step_s**2 / 2), (step_s**2 / 2, step_s)], _AGILITY)
    return transition.astype(np.float64), drift.astype(np.float64)


def _measurement(box: Box) -> tuple[float, float, float, float]:
    return (*box.centre, box.width, box.height)


def _as_box(state: Floats) -> Box:
    x, y, width, height = state[:4].tolist()
    return Box.around(x, y, max(width, 1), max(height, 1))
