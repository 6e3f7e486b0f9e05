"""Associate face detections with tracklets, and decide when a tracklet is over. No pixels and no clock."""

import math
from collections.abc import Sequence

from edge.video.tracking.motion_state import COAST_S, Detection
from edge.video.tracking.tracklet import Tracklet
from models.detection import Face

# How long a face may be hidden. Raising it holds through longer occlusion, and delays every track by as much.
LOST_S = 1.5
# Detections that make a tracklet. Raising it drops flickers of a false face, and people who hurry.
MIN_DETECTIONS = 3
# How long a face with fewer detections is looked for.
TENTATIVE_S = 0.35
# A face that has not travelled for this long is forgotten until it moves.
STILL_S = 3.0
# Someone in view for longer is reported as not entering and then followed in silence.
# Raising it catches tailgaters who wait longer, and lets them delay their zone's alerts by as much.
LINGER_S = 20.0


class FaceTracker:
    def __init__(self) -> None:
        self.tracklets: list[Tracklet] = []

    def expected(self, time_s: float) -> list[Face]:
        """Where to look for the faces seen lately. Those lost for longer are left to the searches."""
        states = (tracklet.motion for tracklet in self.tracklets)
        return [trail.expected(time_s) for trail in states if time_s - trail.last.time_s < COAST_S]

    def update(self, detections: Sequence[Detection]) -> list[Tracklet]:
        """Give each detection of one picture to a tracklet, old or new, the cheapest pair first."""
        pairs = [(old.motion.cost(detection), old, detection) for old in self.tracklets for detection in detections]
        taken: dict[Detection, Tracklet] = {}
        for cost, tracklet, detection in sorted(pairs, key=lambda pair: pair[0] + _tentative(pair[1])):
            if cost < math.inf and detection not in taken and tracklet not in taken.values():
                tracklet.motion.extend(detection)
                taken[detection] = tracklet
        begun = [Tracklet(detection) for detection in detections if detection not in taken]
        self.tracklets += begun
        return [*taken.values(), *begun]

    def expire(self, time_s: float) -> list[Tracklet]:
        """The tracklets that are due to be reported, each once. An infinite time ends them all."""
        over = [tracklet for tracklet in self.tracklets if _over(tracklet, time_s)]
        self.tracklets = [tracklet for tracklet in self.tracklets if tracklet not in over]
        lingering = [tracklet for tracklet in self.tracklets if time_s - tracklet.motion.start_s > LINGER_S]
        for tracklet in lingering:
            tracklet.owes_swipe = False
        due = [each for each in over + lingering if each.travelled and not each.reported and not _tentative(each)]
        for tracklet in due:
            tracklet.reported = True
        return due

    @property
    def open_since_s(self) -> float:
        """The start of the earliest tracklet that may yet be reported."""
        return min((each.motion.start_s for each in self.tracklets if not each.reported), default=math.inf)


def _tentative(tracklet: Tracklet) -> bool:
    return tracklet.motion.detections < MIN_DETECTIONS


def _over(tracklet: Tracklet, time_s: float) -> bool:
    if not tracklet.travelled and time_s - tracklet.motion.start_s > STILL_S:
        return True
    return time_s - tracklet.motion.last.time_s > (TENTATIVE_S if _tentative(tracklet) else LOST_S)
