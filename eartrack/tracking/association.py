"""Which detection continues which track."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from eartrack.core import tuning
from eartrack.core.results import Ear
from eartrack.tracking.track import Track

_IMPOSSIBLE = 1e6


def associate(tracks: Sequence[Track], ears: Sequence[Ear], time_s: float) -> dict[int, Track]:
    """The cheapest one-to-one pairing, from each paired ear's position to its track."""
    if not tracks or not ears:
        return {}
    costs = np.array([_costs(track, ears, time_s) for track in tracks])
    rows, columns = linear_sum_assignment(costs.clip(max=tuning.UNPAIRED_COST))
    return {
        int(e): tracks[t] for t, e in zip(rows, columns, strict=True) if costs[t, e] < _IMPOSSIBLE
    }


def _costs(track: Track, ears: Sequence[Ear], time_s: float) -> list[float]:
    motion, hidden_s = track.motion, time_s - track.last.time_s
    reach = motion.box.size * min(tuning.REACH + tuning.REACH_PER_S * hidden_s, tuning.MOST_REACH)
    # Since it was last seen, it carried on, or (which is less likely) it stopped.
    guesses = (
        (motion.expected(time_s), 0),
        (motion.cruised(time_s), tuning.CRUISED_COST),
        (motion.box, tuning.STOPPED_COST),
    )
    handicap = tuning.HIDDEN_COST_PER_S * min(hidden_s, 1) + tuning.TENTATIVE_COST * (
        not track.confirmed
    )
    places = [(box.centre, box.size, doubt) for box, doubt in guesses]
    costs = []
    for ear in ears:
        centre, size = ear.box.centre, ear.box.size
        cost = tuning.OTHER_SIDE_COST * (ear.side is not track.side) + min(
            doubt
            + math.dist(centre, there) / reach
            + tuning.SIZE_COST * math.log(size / expected) ** 2
            for there, expected, doubt in places
        )
        possible = cost < 1 and track.accepts(ear.side, time_s)
        costs.append(cost + handicap if possible else _IMPOSSIBLE)
    return costs
