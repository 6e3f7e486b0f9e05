"""Associate face detections with tracklets, and decide when a tracklet is over. No pixels and no clock."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from edge.video.tracking.face_tracklet import FaceTracklet
from edge.video.tracking.motion_state import COAST_S, Detection
from models.detection import Face

# How long a face may be hidden. Raising it holds through longer occlusion, and delays every track by as much.
LOST_S = 1.5
# How long a tentative face is looked for.
TENTATIVE_S = 0.35
# A face that has not travelled for this long is forgotten until it moves.
STILL_S = 3.0

Left = TypeVar("Left")
Right = TypeVar("Right")


class FaceTracker:
    def __init__(self) -> None:
        self.tracklets: list[FaceTracklet] = []

    def expected(self, time_s: float) -> list[Face]:
        """Where to look for the faces seen lately. Those lost for longer are left to the searches."""
        states = (tracklet.motion for tracklet in self.tracklets)
        return [state.expected(time_s) for state in states if time_s - state.last.time_s < COAST_S]

    def update(self, detections: Sequence[Detection]) -> list[FaceTracklet]:
        """Give each detection of one picture to a tracklet, old or new."""
        taken = cheapest_pairs(detections, self.tracklets, lambda new, old: old.motion.cost(new) + old.tentative)
        for detection, tracklet in taken.items():
            tracklet.motion.extend(detection)
        begun = [FaceTracklet(detection) for detection in detections if detection not in taken]
        self.tracklets += begun
        return [*taken.values(), *begun]

    def expire(self, time_s: float) -> None:
        self.tracklets = [tracklet for tracklet in self.tracklets if not _over(tracklet, time_s)]


def cheapest_pairs(
    lefts: Iterable[Left], rights: Sequence[Right], cost: Callable[[Left, Right], float], limit: float = math.inf
) -> dict[Left, Right]:
    """Pair them off, the cheapest pair first, while the cost is under the limit."""
    candidates = [(cost(left, right), left, right) for left in lefts for right in rights]
    pairs: dict[Left, Right] = {}
    for price, left, right in sorted(candidates, key=lambda candidate: candidate[0]):
        if price < limit and left not in pairs and right not in pairs.values():
            pairs[left] = right
    return pairs


def _over(tracklet: FaceTracklet, time_s: float) -> bool:
    if not tracklet.travelled and time_s - tracklet.motion.start_s > STILL_S:
        return True
    return time_s - tracklet.motion.last.time_s > (TENTATIVE_S if tracklet.tentative else LOST_S)
