"""What is kept of a face's way through the view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.video.picture import Picture, around
from edge.video.settings import Entry
from edge.video.trail import Sighting, Trail
from models.alignment import CROP_PX
from models.arrays import Floats, Pixels
from models.detection import Box, Face, overlap
from models.quality import Quality, assess

# Raising it gives the describer more choice, for 100 KB each while a track is open.
KEPT_PORTRAITS = 10
# How much better a view must be to replace one. Raising it saves cutting them out, and keeps slightly worse ones.
MIN_GAIN = 1.1
# Movement, in the face's own sides, that tells a person from a poster.
# Raising it bears more jitter of a still face's box, and drops people who are seen only briefly.
MIN_TRAVEL_SIDES = 0.35
# Growing by a factor of e counts as this much travel.
GROWTH_SIDES = 2.0
# How many sightings must be beyond the detector's doubt. Raising it drops false faces, and people seen badly.
SURE_SIGHTINGS = 2


@dataclass(frozen=True, eq=False)
class Portrait:
    time_s: float
    stretch: int
    box: tuple[int, int, int, int]  # within the picture
    quality: Quality
    worth: float  # the overall quality, less for doubt, for neighbours and for the picture's edge
    surroundings: Pixels
    landmarks: Floats  # in `surroundings`


class Passage:
    def __init__(self, first: Sighting) -> None:
        self.trail = Trail(first, first.pattern)
        self.portraits: list[Portrait] = []
        self.top_scores = [0.0] * SURE_SIGHTINGS  # ascending
        self.peak_side = 0.0  # as a share of the picture's shorter side
        self.travelled = False
        self.reported = False
        self.owes_swipe = True
        self._origin = first.face

    def note(self, picture: Picture, others: Sequence[Face]) -> None:
        """Take in the trail's latest sighting, which is from `picture`. `others` are the faces beside it."""
        face = self.trail.last.face
        self.top_scores = sorted([*self.top_scores, face.score])[1:]
        self.peak_side = max(self.peak_side, self.trail.side / picture.lines)
        self.travelled |= math.hypot(*self._way()) >= MIN_TRAVEL_SIDES
        if not self.reported:
            self._portray(picture, others)

    def best_portraits(self) -> list[Portrait]:
        """The best first. All are from one unbroken stretch, so even a wrong join across a gap mixes no faces."""
        ranked = sorted(self.portraits, key=lambda portrait: (-portrait.worth, -portrait.quality.span_px))
        return [portrait for portrait in ranked if portrait.stretch == ranked[0].stretch]

    def enters(self, entry: Entry) -> bool:
        right, down, closer = self._way()
        along = {"right": right, "left": -right, "down": down, "up": -down, "closer": closer, "farther": -closer}
        return self.owes_swipe and (entry == "any" or along[entry] >= MIN_TRAVEL_SIDES * 0.75)

    def _portray(self, picture: Picture, others: Sequence[Face]) -> None:
        face = self.trail.last.face
        assert face.landmarks is not None
        quality, box = assess(self.trail.last.patch, face.landmarks), _clipped(face.box, picture)
        crowding = max((overlap(around(face, 1.3), other.box) for other in others), default=0.0)
        worth = quality.overall * face.score * (1 - crowding) ** 2 * overlap(face.box, picture.whole) ** 2
        if len(self.portraits) == KEPT_PORTRAITS:
            worst = min(self.portraits, key=lambda portrait: portrait.worth)
            if worth < MIN_GAIN * worst.worth:
                return
            self.portraits.remove(worst)
        window = picture.window(around(face, 1.8), min(1.0, 0.9 * CROP_PX / face.side), colour=True)
        landmarks = (face.landmarks - np.array([window.left, window.top], np.float32)) * window.zoom
        self.portraits.append(
            Portrait(picture.time_s, self.trail.stretch, box, quality, worth, window.image, landmarks)
        )

    def _way(self) -> tuple[float, float, float]:
        """Rightwards, downwards and closer since the start, in sides."""
        first, last = self._origin, self.trail
        shift = (complex(*last.last.face.centre) - complex(*first.centre)) / math.sqrt(first.side * last.side)
        return shift.real, shift.imag, math.log(last.side / first.side) * GROWTH_SIDES


def _clipped(box: Box, picture: Picture) -> tuple[int, int, int, int]:
    left, right = (min(max(round(x), 0), picture.width) for x in (box[0], box[0] + box[2]))
    top, bottom = (min(max(round(y), 0), picture.height) for y in (box[1], box[1] + box[3]))
    return left, top, right - left, bottom - top
