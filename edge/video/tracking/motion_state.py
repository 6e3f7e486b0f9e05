"""A face's motion and appearance, which predict its next detection and give the cost of each candidate."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.video.picture import Picture, around
from models.arrays import Floats, Pixels
from models.detection import Face

PATCH_PX = 32
# How far a face may be from where it is expected, in its own sides: at once, and for each second that it was unseen.
# Raising them follows swerves, and risks taking a neighbour's face.
REACH_SIDES, REACH_SIDES_PER_S = 0.7, 1.0
# Likewise for the logarithm of its size: further the way it was going, and back, as when the next in line is uncovered.
RESIZE, RESIZE_BACK = 0.5, 0.36
# The correlation with the recent patterns that a face needs when it is at the limit of those, or was long unseen.
# One that is where and when it was expected needs none, for light changes fast in a doorway.
# Raising it splits one person in two; lowering it joins two people.
MIN_SIMILARITY = 0.5
LONG_UNSEEN_S = 1.0
# People stop and turn, so speed predicts no further than this.
COAST_S = 0.6
GROWTH_MEMORY_S = 0.7


@dataclass(frozen=True, eq=False)
class Detection:
    time_s: float
    face: Face
    patch: Pixels  # (32, 32) grey
    pattern: Floats  # the patch without its shading, at unit length

    @classmethod
    def of(cls, picture: Picture, face: Face) -> "Detection":
        patch = cv2.resize(picture.window(around(face, 1.0), PATCH_PX / face.side).image, (PATCH_PX, PATCH_PX))
        levels = np.log1p(patch.astype(np.float32))
        detail = cv2.GaussianBlur(levels, (0, 0), 1.5) - cv2.blur(levels, (15, 15))
        return cls(picture.time_s, face, patch, (detail / max(cv2.norm(detail), 1e-6)).ravel())


@dataclass(eq=False)
class MotionState:
    last: Detection
    pattern: Floats
    velocity: complex = 0j  # pixels a second, as x + iy
    growth_per_s: float = 0.0  # of the logarithm of its size
    detections: int = 1
    segment: int = 0  # counts the gaps that it was carried across
    start_s: float = field(init=False)
    side: float = field(init=False)  # smoothed, for a box jitters in size more than a face grows between looks

    def __post_init__(self) -> None:
        self.start_s, self.side = self.last.time_s, self.last.face.side

    def expected(self, time_s: float) -> Face:
        ahead_s = min(time_s - self.last.time_s, COAST_S)
        centre = complex(*self.last.face.centre) + self.velocity * ahead_s
        side = self.side * math.exp(self.growth_per_s * ahead_s)
        return Face((centre.real - side / 2, centre.imag - side / 2, side, side), 0.0)

    def cost(self, detection: Detection) -> float:
        """The cost of taking the detection as this face's next; infinite if it cannot be."""
        unseen_s = detection.time_s - self.last.time_s
        expected, face = self.expected(detection.time_s), detection.face
        reach = (REACH_SIDES + REACH_SIDES_PER_S * unseen_s) * max(expected.side, face.side)
        distance = math.dist(expected.centre, face.centre) / reach
        growth = math.log(face.side / expected.side)
        resize = abs(growth) / (RESIZE if growth * self.growth_per_s >= 0 else RESIZE_BACK)
        if (misfit := math.hypot(distance, resize)) > 1:
            return math.inf
        similarity = float(self.pattern @ detection.pattern)
        doubt = min(1.0, max(misfit, unseen_s / LONG_UNSEEN_S))
        if similarity < MIN_SIMILARITY * (3 * doubt - 2):
            return math.inf
        return distance + resize / 2 + 2 * (1 - similarity) + min(unseen_s, 1.0) / 2

    def extend(self, detection: Detection) -> None:
        step = complex(*detection.face.centre) - complex(*self.last.face.centre)
        elapsed_s = detection.time_s - self.last.time_s
        side = math.sqrt(detection.face.side * self.expected(detection.time_s).side)
        self.velocity += (step / elapsed_s - self.velocity) * max(0.4, 1 / self.detections)
        self.growth_per_s += (math.log(side / self.side) - self.growth_per_s * elapsed_s) / (
            GROWTH_MEMORY_S + elapsed_s
        )
        self.segment += elapsed_s > COAST_S
        pattern = 0.6 * self.pattern + 0.4 * detection.pattern
        self.pattern = pattern / max(cv2.norm(pattern), 1e-6)
        self.last, self.side = detection, side
        self.detections += 1
