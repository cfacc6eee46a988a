"""The constants that decide what is scanned when, and how tracks live and move.

Times are in seconds of video, and distances in sizes (a box's longer side), so that none
depends on the frame rate or the resolution. After changing one, run the accuracy and tracking
benchmarks. Those of a single picture's detection stand beside the networks' method.
"""

import math
from typing import NamedTuple


def clear_score(threshold: float) -> float:
    """The score at which an ear is beyond doubt, so that its track may show.

    A video gives an ear many chances to be clear once, and a look-alike many to reach the
    threshold, so this lies well above that.
    """
    return math.sqrt(threshold)


class Reach(NamedTuple):
    """The distance from its expected place at which a detection's cost is 1."""

    at_once: float
    per_s: float
    """It grows while a track is hidden,"""
    most: float
    """but not so far that it takes in a neighbour."""


# Searching

SHORTEST_SHOWING_S = 0.15
"""Key frames are close enough that whatever shows for this long is in one."""
THOROUGH_S = 0.99
"""Between searches of a whole frame, for what a glance missed. Just under a second, so that
rounding never puts one a frame late."""
HEAD_PER_EAR = 7 / 3
"""The smallest head, in smallest ears. Hardly any ear is a larger share of its head."""
GLANCED_HEAD = 1.3
"""A glance starts at this many smallest heads, and so costs half. Of the smallest ears, 96% are on
a head that is larger still."""
RESTLESS_S = 0.06
"""Live, between key frames while a head is not still. Its filter lags if they are further apart."""
CLOSE_UP_SHARE = 0.15
"""Of a picture's shorter side. The head round a larger ear may not fit in the picture."""
NEW_HEAD, HOLD_HEAD, SURE_HEAD = 0.6, 0.2, 0.9
"""The scores at which a head is worth following, is kept, and is a person even with no ear."""
HEAD_RECHECK_S = 0.6
"""A missed head's place is still checked for this long. After that, a scan must find it."""
CELLS_PER_HEAD, CELL_CHANGE, ARRIVAL_CHANGE = 4, 10, 20
"""Change is measured in cells, this many to the smallest head, as the mean of three by three, of
255. The first level is more than noise. Of validation heads pasted on clutter, 99% make nearly
twice the second."""
HEAD_SURROUNDINGS = 1.4
"""Change within this many times a known head's box is its own doing."""
MOST_HELD_BYTES = 150_000_000
"""A file is searched sooner when this much waits to be followed back through, to bound memory."""
HOLD_SHARE = 0.5
"""An ear that is being followed counts down to this share of the threshold, or it would flicker."""
RECHECK_S = 0.2
"""A faint ear comes and goes, so its last place is still checked for this long."""
SLOWEST_MOVE = 0.15
"""A smaller move between two frames is the detector's jitter, and is not carried forward."""
FASTEST_MOVE = 1.5
"""An ear that lies further from one in the frame before is another ear."""
SAME_PATCH = 0.9
"""An ear's patches correlate this well only while it is within about 0.03 of the same place."""
STILL_PATCH = 0.975
"""A head whose patch correlates this well is as it was, and a hidden ear's place is still empty. On
validation photos, a turn of 15° stays under it, and so does nearly every ear that is uncovered."""
EAR_SURROUNDINGS = 1.5
"""That place's side, in usual ears, which allows for one that is not just where it is expected."""
SAME_PLACE_IOU = 0.6
"""A head is found from a box that overlaps its own this much."""
SAME_BOX_IOU = 0.5
"""A scan's box that overlaps a followed one this much is the same finding."""

# Cuts, measured on thumbnails

CUT_CHANGE = 10.0
"""The least mean change of a pixel, of 255. Noise and small movements stay under it."""
CUT_JUMP = 3.0
"""It must also be this many times the recent change, or a quick pan would be a run of cuts."""
CUT_LIKENESS = 0.75
"""Frames that still correlate this well differ only in exposure."""
UNRELATED_LIKENESS = 0.4
"""Frames that correlate less are different pictures, even if every frame is: numbered photos."""
JOLT_SURROUNDINGS, JOLTED_SHARE = 1.5, 0.5
"""A part of the picture has a cut of its own if, within this many times a head's box, this share of
the cells change as suddenly."""
RELIT_SHARE = 0.75
"""If more of the whole picture does, and it is no cut, a light has changed."""
BLANK_CONTRAST = 5.0
"""A frame whose pixels deviate less than this shows nothing."""

# A track's life

CONFIRM_S = 0.06
"""A track shows once its detections have spanned this long. Most false ones last one frame."""
FAINT_S = 0.3
"""An ear that is never clear shows after this long without a miss, if it is on a sure head."""
FAR_SIDE, FAR_SIDE_SCORE = -0.35, 0.7
"""Under 1% of the training ears face away by more, so there a track needs this score to show."""
AVERTED = -0.55
"""One that faces away by more than this is looked for only in a search all over its head."""
OWN_EAR_RATIO, OWN_EAR_SHIFT = 1.45, 0.14
"""How far a faint ear's size, and its height in heads, may be from those that it had when clear.
Beyond that it is a tuft of hair beside whatever hides the ear."""
HEAD_CONFIRM_S = 0.35
"""A head with no ear shows once it has been sure for this long."""
TAKEOVER_S, LONGEST_TAKEOVER_S = 0.5, 1.5
"""A new head waits this long if it could be someone who is missing: the same person under a
flash, or coming out from cover. While it is close by another head, it waits longer."""
CLOSE_BY = 1.15
"""Between two heads' centres. Hair and shoulders reach beyond a box."""
PERSON_MEMORY_S = 6.0
"""A hidden head keeps its number this long: three seconds wholly covered, and as long again for
passing in and out of cover."""
LEAVING_SHARE, LEAVER_MEMORY_S = 0.7, 1.0
"""A head has left the picture if it vanishes with this middle part of it touching the edge. It is
soon forgotten, since from behind the next to come in may look just the same."""
ANGLE_MEMORY_S = 0.06
"""A head's roll and yaw are averaged over this long."""
TENTATIVE_MEMORY_S = 0.2
"""One that has not shown yet is dropped after a gap this long."""
MEMORY_S = 1.3
"""An ear with no head keeps its number this long: a second, and the time to find it again."""
DISSENT_S = 0.5
"""Readings of the other side are slips for this long. After that, they are another ear."""
BRIDGE_S = 0.13
"""Live, a missed ear is predicted for this long, which is until the next key frame."""
INTERPOLATE_S = 0.5
"""In a file, gaps up to this long are filled. In longer ones the ear was truly out of sight."""
LOOK_AHEAD_S = 1.0
"""A file's results wait this long, so that smoothing and gap filling can see what follows."""

# Which detection continues which track. A pair that costs 1 or more is impossible.

EAR_REACH = Reach(1.0, 2.0, 3.0)
HEAD_REACH = Reach(0.9, 2.0, 4.0)
SIZE_COST = 2.0
"""Times the squared logarithm of the ratio of sizes, so that twice the size costs about 1."""
OTHER_SIDE_COST = 0.6
"""The detector rarely mistakes the side, so such a pair must fit well otherwise."""
CRUISED_COST, STOPPED_COST = 0.1, 0.2
"""An ear most likely kept its last speed. Going on at its usual speed, or stopping, costs this."""
HIDDEN_COST_PER_S, TENTATIVE_COST = 0.4, 0.2
"""Of two tracks that could have a detection, one in plain view, or a confirmed one, wins."""
TENTATIVE_PERSON_COST = 1.0
"""Much more, since a head that comes out from cover is at first too hidden to be known."""
UNPAIRED_COST, UNPAIRED_PERSON_COST = 2.0, 1.6
"""The fixed price of leaving a track unpaired, so a good pair is never broken for two poor ones."""

# Looks, by `Look.distance`. On the training photos, one head in one pose is within 0.3 of itself 19
# times in 20, and two people from different photos are over 0.55 apart as often.

SAME_LOOK, JOLTED_LOOK, RETURNING_LOOK, FOLLOWED_LOOK = 0.35, 0.5, 0.6, 0.75
"""The most that a person's look may differ: across a cut; across one round their head alone, which
may be their own jerk; after they were hidden; and otherwise."""
TURNED_LOOK, WHOLE_TURN_DEG = 0.4, 90.0
"""A turn of the head explains up to this much, which it reaches at this angle."""
LOOK_COST = 3.0
"""Times the distance, so that a stranger's look costs more than any move within reach."""
DOUBTFUL_LOOK = 0.45
"""The same for a head that may be none, or it could lead a hidden person away."""
BEHIND_SHARE = 0.25
"""With this much of its box under a surer head's, only an ear or a known look makes it a person."""
CROWDED_SHARE = 0.1
"""With this much of its box under another head's, a look is partly the other's."""
NEW_LOOK, MOST_LOOKS = 0.25, 16
"""A look is kept if it is this far from those kept already, of which there are so many."""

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
