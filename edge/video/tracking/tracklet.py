"""A tracklet: one person's detections so far, and the best shots of their face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.video.picture import Picture, around
from edge.video.settings import Entry
from edge.video.tracking.motion_state import Detection, MotionState
from models.alignment import CROP_PX
from models.arrays import Floats, Pixels
from models.detection import Box, Face, overlap
from models.quality import Quality, assess

# Raising it gives the describer more choice, for 100 KB each while a track is open.
KEPT_SHOTS = 10
# How much better a view must be to replace one. Raising it saves cutting them out, and keeps slightly worse ones.
MIN_GAIN = 1.1
# Movement, in the face's own sides, that tells a person from a poster.
# Raising it bears more jitter of a still face's box, and drops people who are seen only briefly.
MIN_TRAVEL_SIDES = 0.35
# Growing by a factor of e counts as this much travel.
GROWTH_SIDES = 2.0
# How many detections must be beyond the detector's doubt. Raising it drops false faces, and people seen badly.
SURE_DETECTIONS = 2


@dataclass(frozen=True, eq=False)
class Shot:
    """One view of a face, cut out with its surroundings so that it can be aligned and described later."""

    time_s: float
    segment: int
    box: tuple[int, int, int, int]  # within the picture
    quality: Quality
    worth: float  # the overall quality, less for doubt, for neighbours and for the picture's edge
    surroundings: Pixels
    landmarks: Floats  # in `surroundings`


class Tracklet:
    def __init__(self, first: Detection) -> None:
        self.motion = MotionState(first, first.pattern)
        self.shots: list[Shot] = []
        self.top_scores = [0.0] * SURE_DETECTIONS  # ascending
        self.largest_side = 0.0  # as a share of the picture's shorter side
        self.travelled = False
        self.reported = False
        self.owes_swipe = True
        self._origin = first.face

    def note(self, picture: Picture, others: Sequence[Face]) -> None:
        """Take in the latest detection, which is from `picture`. `others` are the faces beside it."""
        face = self.motion.last.face
        self.top_scores = sorted([*self.top_scores, face.score])[1:]
        self.largest_side = max(self.largest_side, self.motion.side / picture.lines)
        self.travelled |= math.hypot(*self._way()) >= MIN_TRAVEL_SIDES
        if not self.reported:
            self._keep_shot(picture, others)

    def best_shots(self) -> list[Shot]:
        """The best first. All are from one unbroken segment, so even a wrong join across a gap mixes no faces."""
        ranked = sorted(self.shots, key=lambda shot: (-shot.worth, -shot.quality.span_px))
        return [shot for shot in ranked if shot.segment == ranked[0].segment]

    def enters(self, entry: Entry) -> bool:
        right, down, closer = self._way()
        along = {"right": right, "left": -right, "down": down, "up": -down, "closer": closer, "farther": -closer}
        return self.owes_swipe and (entry == "any" or along[entry] >= MIN_TRAVEL_SIDES * 0.75)

    def _keep_shot(self, picture: Picture, others: Sequence[Face]) -> None:
        face = self.motion.last.face
        assert face.landmarks is not None
        quality, box = assess(self.motion.last.patch, face.landmarks), _clipped(face.box, picture)
        crowding = max((overlap(around(face, 1.3), other.box) for other in others), default=0.0)
        worth = quality.overall * face.score * (1 - crowding) ** 2 * overlap(face.box, picture.whole) ** 2
        if len(self.shots) == KEPT_SHOTS:
            worst = min(self.shots, key=lambda shot: shot.worth)
            if worth < MIN_GAIN * worst.worth:
                return
            self.shots.remove(worst)
        window = picture.window(around(face, 1.8), min(1.0, 0.9 * CROP_PX / face.side), colour=True)
        landmarks = (face.landmarks - np.array([window.left, window.top], np.float32)) * window.zoom
        self.shots.append(Shot(picture.time_s, self.motion.segment, box, quality, worth, window.image, landmarks))

    def _way(self) -> tuple[float, float, float]:
        """Rightwards, downwards and closer since the start, in sides."""
        first, last = self._origin, self.motion
        shift = (complex(*last.last.face.centre) - complex(*first.centre)) / math.sqrt(first.side * last.side)
        return shift.real, shift.imag, math.log(last.side / first.side) * GROWTH_SIDES


def _clipped(box: Box, picture: Picture) -> tuple[int, int, int, int]:
    left, right = (min(max(round(x), 0), picture.width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(round(y), 0), picture.height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top
