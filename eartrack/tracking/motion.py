"""A constant-velocity Kalman model of one box, stepped by real time."""

from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from filterpy.kalman import KalmanFilter

from eartrack.core import tuning
from eartrack.core.results import Box, Floats

_IDENTITY, _MEASURED = np.eye(4), np.eye(4, 8)
_AGILITY = np.diag((1.0, 1.0, tuning.SIZE_AGILITY, tuning.SIZE_AGILITY))


class _Step(NamedTuple):
    """The filter before and after one measurement."""

    transition: Floats
    prior: Floats
    prior_covariance: Floats
    state: Floats
    covariance: Floats


class Motion:
    """State: centre x, centre y, width and height, then their rates of change per second."""

    def __init__(self, box: Box, time_s: float) -> None:
        self.time_s = time_s
        self._filter = kalman = KalmanFilter(dim_x=8, dim_z=4)
        kalman.inv = _diagonal_inverse
        kalman.x = np.array((*_measurement(box), 0, 0, 0, 0), np.float64)
        kalman.P = np.diag((1.0,) * 4 + (1e4, 1e4, 10, 10))
        self._steps = deque([_Step(kalman.F, kalman.x, kalman.P, kalman.x, kalman.P)])
        # In plain Python: for four numbers, NumPy's calls would cost more than the sums.
        self._state: list[float] = kalman.x.tolist()
        self._bias = [0.0] * 4
        self._born_s = time_s
        self._usual = self._state[2:6]

    @property
    def box(self) -> Box:
        return _as_box(*self._state[:4])

    def expected(self, time_s: float) -> Box:
        """Where it would be if it kept its speed and size."""
        return self._carried_on(time_s, *self._state[2:6])

    def cruised(self, time_s: float) -> Box:
        """The same at its usual speed and size, which a last, half-covered sighting can't upset."""
        return self._carried_on(time_s, *self._usual)

    def _carried_on(
        self, time_s: float, width: float, height: float, speed_x: float, speed_y: float
    ) -> Box:
        state, ahead = self._state, time_s - self.time_s
        return _as_box(state[0] + speed_x * ahead, state[1] + speed_y * ahead, width, height)

    def update(self, box: Box, time_s: float, smoothing: float) -> None:
        kalman, step_s = self._filter, time_s - self.time_s
        transition, drift = _model(round(step_s, 4))
        kalman.predict(F=transition, Q=drift * self._looseness(box, step_s, smoothing))
        kalman.update(np.array(_measurement(box)), H=_MEASURED)
        self._steps.append(_Step(transition, kalman.x_prior, kalman.P_prior, kalman.x, kalman.P))
        self._state = kalman.x.tolist()
        share = min(step_s / min(time_s - self._born_s + 1e-9, tuning.USUAL_SPEED_S), 1)
        pairs = zip(self._usual, self._state[2:6], strict=True)
        self._usual = [usual + share * (latest - usual) for usual, latest in pairs]
        self.time_s = time_s

    def _looseness(self, box: Box, step_s: float, smoothing: float) -> float:
        """The process noise for the step to this box.

        Jitter averages out, while misses to one side mean that the head has started or stopped.
        Loosening the model only then keeps a still box steady and a moving one on its ear.
        """
        jitter, state = tuning.DETECTOR_JITTER * box.size, self._state
        terms = zip(self._bias, _measurement(box), state[:4], state[4:], strict=True)
        self._bias = x, y, width, height = [
            (bias + (seen - was - rate * step_s) / jitter) / 2 for bias, seen, was, rate in terms
        ]
        surprise = (x**2 + y**2 + tuning.SIZE_AGILITY * (width**2 + height**2)) / tuning.SURPRISE
        usual: float = (
            tuning.LOOSEST_NOISE * (tuning.STEADIEST_NOISE / tuning.LOOSEST_NOISE) ** smoothing**0.5
        )
        return min(usual * (1 + surprise**4), 100 * tuning.LOOSEST_NOISE)

    def smoothed(self) -> list[Box]:
        """A box for each remembered update, smoothed both ways (Rauch, Tung and Striebel).

        filterpy's smoother takes five times as long, since it finds each step's gain by itself.
        """
        steps = _Step(*map(np.array, zip(*self._steps, strict=True)))
        spread = steps.transition[1:] @ steps.covariance[:-1]
        gains, states = np.linalg.solve(steps.prior_covariance[1:], spread), steps.state
        for at in reversed(range(len(gains))):
            states[at] += (states[at + 1] - steps.prior[at + 1]).dot(gains[at])
        return [_as_box(*terms) for terms in states[:, :4].tolist()]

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


def _diagonal_inverse(matrix: Floats) -> Floats:
    """The four terms of a box are independent, and a general inverse is far slower."""
    return _IDENTITY / matrix.diagonal()


def _as_box(x: float, y: float, width: float, height: float) -> Box:
    return Box.around(x, y, max(width, 1), max(height, 1))
