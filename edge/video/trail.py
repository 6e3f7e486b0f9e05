"""One face followed from look to look: where it went, where to expect it, and how it looks."""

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
# Likewise for the logarithm of its size.
RESIZE, RESIZE_PER_S = 0.3, 0.2
# The correlation with a trail's recent looks that continues it: from the last look, and after a gap.
# Raising them splits one person in two; lowering them joins two people.
MIN_LIKENESS, MIN_LIKENESS_AFTER_GAP = 0.3, 0.5
GAP_S = 0.35
# People stop and turn, so speed predicts no further than this.
COAST_S = 0.6


@dataclass(frozen=True, eq=False)
class Sighting:
    time_s: float
    face: Face
    patch: Pixels  # (32, 32) grey
    pattern: Floats  # the patch without its shading, at unit length

    @classmethod
    def of(cls, picture: Picture, face: Face) -> "Sighting":
        patch = cv2.resize(picture.window(around(face, 1.0), PATCH_PX / face.side).image, (PATCH_PX, PATCH_PX))
        levels = np.log1p(patch.astype(np.float32))
        detail = cv2.GaussianBlur(levels, (0, 0), 1.5) - cv2.blur(levels, (15, 15))
        return cls(picture.time_s, face, patch, (detail / max(cv2.norm(detail), 1e-6)).ravel())


@dataclass(eq=False)
class Trail:
    last: Sighting
    pattern: Floats
    velocity: complex = 0j  # pixels a second, as x + iy
    sightings: int = 1
    start_s: float = field(init=False)

    def __post_init__(self) -> None:
        self.start_s = self.last.time_s

    def expected(self, time_s: float) -> Face:
        shift = self.velocity * min(time_s - self.last.time_s, COAST_S)
        return Face(self.last.face.box, 0.0).placed(1.0, shift.real, shift.imag)

    def cost(self, sighting: Sighting) -> float:
        """Of taking the sighting as this face's next; infinite if it cannot be."""
        unseen_s = sighting.time_s - self.last.time_s
        expected, face = self.expected(sighting.time_s), sighting.face
        reach = (REACH_SIDES + REACH_SIDES_PER_S * unseen_s) * max(expected.side, face.side)
        distance = math.dist(expected.centre, face.centre) / reach
        resize = abs(math.log(face.side / expected.side)) / (RESIZE + RESIZE_PER_S * unseen_s)
        likeness = float(self.pattern @ sighting.pattern)
        if max(distance, resize) > 1 or likeness < (MIN_LIKENESS if unseen_s < GAP_S else MIN_LIKENESS_AFTER_GAP):
            return math.inf
        return distance + resize / 2 + 2 * (1 - likeness) + min(unseen_s, 1.0) / 2

    def extend(self, sighting: Sighting) -> None:
        step = complex(*sighting.face.centre) - complex(*self.last.face.centre)
        velocity = step / (sighting.time_s - self.last.time_s)
        self.velocity += (velocity - self.velocity) * max(0.4, 1 / self.sightings)
        pattern = 0.6 * self.pattern + 0.4 * sighting.pattern
        self.pattern = pattern / max(cv2.norm(pattern), 1e-6)
        self.last = sighting
        self.sightings += 1
