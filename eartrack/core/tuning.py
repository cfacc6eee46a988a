"""The constants that decide what is scanned when, and how tracks live and move.

Times are in seconds of video, and distances in ear sizes (a box's longer side), so that none
depends on the frame rate or the resolution. After changing one, run the accuracy and tracking
benchmarks. Those of a single picture's detection stand beside the networks' method.
"""

import math


def clear_score(threshold: float) -> float:
    """The score at which an ear is beyond doubt, so that its track may show.

    A video gives an ear many chances to be clear once, and a look-alike many to reach the
    threshold, so this lies well above that.
    """
    return math.sqrt(threshold)


# Scanning

LIVE_SCAN_S = 0.13
"""Between full scans of a live source. With `CONFIRM_S`, a new ear shows within 0.2 s."""
FILE_SCAN_S = 0.49
"""A file can wait longer, because a new ear is then followed back. Just under half a second, so
that rounding never puts a scan a frame late."""
MOST_HELD_BYTES = 150_000_000
"""A file is scanned sooner when this much waits to be followed back through, to bound memory."""
HOLD_SHARE = 0.5
"""An ear that is being followed counts down to this share of the threshold, or it would flicker."""
HINT_SHARE = 0.3
"""A scan sees one frame in many, so a spot at this share of the threshold is tried in others."""
RECHECK_S = 0.2
"""A faint ear comes and goes, so its last place is still checked for this long."""
SLOWEST_MOVE = 0.15
"""A smaller move between two frames is the detector's jitter, and is not carried forward."""
FASTEST_MOVE = 1.5
"""An ear that lies further from one in the frame before is another ear."""
SAME_BOX_IOU = 0.5
"""A scan's box that overlaps a followed one this much is the same finding."""

# Cuts, measured on thumbnails

CUT_CHANGE = 10.0
"""The least mean change of a pixel, of 255. Noise and small movements stay under it."""
CUT_JUMP = 3.0
"""It must also be this many times the recent change, or a quick pan would be a run of cuts."""
CUT_LIKENESS = 0.75
"""Frames that still correlate this well differ only in exposure."""

# A track's life

CONFIRM_S = 0.06
"""A track shows once its detections have spanned this long. Most false ones last one frame."""
TENTATIVE_MEMORY_S = 0.2
"""One that has not shown yet is dropped after a gap this long."""
MEMORY_S = 1.3
"""A hidden ear keeps its number this long: a second, and the time to find it again."""
DISSENT_S = 0.5
"""Readings of the other side are slips for this long. After that, they are another ear."""
BRIDGE_S = 0.13
"""Live, a missed ear is predicted for this long, which is until the next scan."""
INTERPOLATE_S = 0.5
"""In a file, gaps up to this long are filled. In longer ones the ear was truly out of sight."""
LOOK_AHEAD_S = 1.0
"""A file's results wait this long, so that smoothing and gap filling can see what follows."""

# Which detection continues which track. A pair that costs 1 or more is impossible.

REACH = 1.0
"""The distance from its expected place at which an ear's cost is 1."""
REACH_PER_S, MOST_REACH = 2.0, 3.0
"""The reach grows while an ear is hidden, but not so far that it takes in a neighbour's."""
SIZE_COST = 2.0
"""Times the squared logarithm of the ratio of sizes, so that twice the size costs about 1."""
OTHER_SIDE_COST = 0.6
"""The detector rarely mistakes the side, so such a pair must fit well otherwise."""
CRUISED_COST, STOPPED_COST = 0.1, 0.2
"""An ear most likely kept its last speed. Going on at its usual speed, or stopping, costs this."""
HIDDEN_COST_PER_S, TENTATIVE_COST = 0.4, 0.2
"""Of two tracks that could have a detection, one in plain view, or a confirmed one, wins."""
UNPAIRED_COST = 2.0
"""The fixed price of leaving a track unpaired, so a good pair is never broken for two poor ones."""

# The Kalman filter

DETECTOR_JITTER = 0.02
"""The detector's usual error. Covariances are in units of its square."""
SIZE_AGILITY = 0.25
"""Size changes less readily than place, by this share of the process noise."""
STEADIEST_NOISE, LOOSEST_NOISE = 1.0, 1e5
"""The process noise at a smoothing of 1 and of 0."""
SURPRISE = 2.0
"""Misses to one side of this many squared jitters mean that the head has started or stopped."""
USUAL_SPEED_S = 0.4
"""An ear's usual speed and size are averaged over this long, which outlasts being covered up."""
