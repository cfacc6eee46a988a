"""Which detection continues which track."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from eartrack.core.results import Ear
from eartrack.tracking.track import Track

_REACH = 1.0
_REACH_PER_S = 2.0
"""How far from its expected place an ear may turn up, in ear sizes."""
_MOST_REACH = 3.0
_IMPOSSIBLE = 1e6


def associate(tracks: Sequence[Track], ears: Sequence[Ear], time_s: float) -> dict[int, Track]:
    """The cheapest one-to-one pairing, from each paired ear's position to its track."""
    if not tracks or not ears:
        return {}
    costs = np.array([_costs(track, ears, time_s) for track in tracks])
    # Leaving a track unpaired has a fixed price, so a good pair is never broken for two poor ones.
    rows, columns = linear_sum_assignment(costs.clip(max=2))
    return {int(e): tracks[t] for t, e in zip(rows, columns, strict=True) if costs[t, e] < 2}


def _costs(track: Track, ears: Sequence[Ear], time_s: float) -> list[float]:
    motion, hidden_s = track.motion, time_s - track.last.time_s
    reach = motion.box.size * min(_REACH + _REACH_PER_S * hidden_s, _MOST_REACH)
    # Since it was last seen, it carried on, or (which is less likely) it stopped.
    guesses = ((motion.expected(time_s), 0), (motion.cruised(time_s), 0.1), (motion.box, 0.2))
    # An ear in plain view, and a confirmed one, has the better claim.
    handicap = 0.4 * min(hidden_s, 1) + 0.2 * (not track.confirmed)
    places = [(box.centre, box.size, doubt) for box, doubt in guesses]
    costs = []
    for ear in ears:
        centre, size = ear.box.centre, ear.box.size
        cost = 0.6 * (ear.side is not track.side) + min(
            doubt + math.dist(centre, there) / reach + 2 * math.log(size / expected) ** 2
            for there, expected, doubt in places
        )
        possible = cost < 1 and track.accepts(ear.side, time_s)
        costs.append(cost + handicap if possible else _IMPOSSIBLE)
    return costs
