"""One face's detections so far, and the best shots of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.video.picture import Picture, around
from edge.video.tracking.motion_state import Detection, MotionState
from edge.video.tracking.trajectory import Waypoint, travel
from models.alignment import CROP_PX, align
from models.arrays import Floats, Pixels
from models.detection import Face, overlap
from models.landmarks import Fit, LandmarkFinder
from models.quality import AMPLE_SPAN_PX, Quality, assess, is_covered

# Raising it gives the describer more choice, for 100 KB each while a track is open.
KEPT_SHOTS = 10
# How much better a view must be to replace one. Raising it saves cutting them out, and keeps slightly worse ones.
MIN_GAIN = 1.1
# Movement, in the face's own sides, that tells a person from a poster.
# Raising it bears more jitter of a still face's box, and drops people who are seen only briefly.
MIN_TRAVEL_SIDES = 0.35
# How many detections must be beyond the detector's doubt. Raising it drops false faces, and people seen badly.
SURE_DETECTIONS = 2
# Detections that make a face. Raising it drops flickers of a false face, and people who hurry.
MIN_DETECTIONS = 3
# In a large picture, lens and sensor limit detail more than pixels do, so a face gains in worth until its span is this
# share of the picture's shorter side. Raising it prefers nearer views, and steeper ones.
NEAR_SPAN = 1 / 16
# The score at which refined landmarks replace the detector's. Raising it keeps rougher ones more often.
REFINED_SCORE = 0.98


@dataclass(frozen=True, eq=False)
class View:
    """A face as one picture showed it."""

    time_s: float
    face: Face
    pattern: Floats
    size: tuple[int, int]  # the picture's
    segment: int  # counts the gaps that the tracklet was carried across
    crowding: float  # the share of its surroundings that a neighbour's face takes
    quality: Quality
    worth: float  # the overall quality, less for doubt, for distance, for neighbours and for the picture's edge

    @classmethod
    def of(cls, picture: Picture, detection: Detection, segment: int, crowding: float) -> "View":
        face = detection.face
        assert face.landmarks is not None
        quality = assess(detection.patch, face.landmarks)
        worth = quality.overall * face.score * (1 - crowding) ** 2 * overlap(face.box, picture.whole) ** 2
        worth *= min(1.0, max(quality.span_px, AMPLE_SPAN_PX) / (NEAR_SPAN * picture.lines)) ** 0.5
        size = picture.width, picture.height
        return cls(picture.time_s, face, detection.pattern, size, segment, crowding, quality, worth)


@dataclass(frozen=True, eq=False)
class Shot(View):
    """A view cut out with its surroundings, so that it can be aligned and described later."""

    surroundings: Pixels
    landmarks: Floats  # in `surroundings`

    @classmethod
    def cut(cls, picture: Picture, view: View) -> "Shot":
        assert view.face.landmarks is not None
        window = picture.window(around(view.face, 1.8), min(1.0, 0.9 * CROP_PX / view.face.side), colour=True)
        landmarks = (view.face.landmarks - np.array([window.left, window.top], np.float32)) * window.zoom
        return cls(**vars(view), surroundings=window.image, landmarks=landmarks)

    @cached_property
    def fit(self) -> Fit:
        return LandmarkFinder().refine(self.surroundings, self.landmarks)

    @cached_property
    def crop(self) -> Pixels:
        """The aligned face."""
        return align(self.surroundings, self.fit.landmarks if self.fit.score >= REFINED_SCORE else self.landmarks)

    @property
    def covered(self) -> bool:
        return is_covered(self.crop, self.quality, self.fit.score)


class FaceTracklet:
    def __init__(self, first: Detection) -> None:
        self.motion = MotionState(first, first.pattern)
        self.waypoints: list[Waypoint] = []
        self.views: list[View] = []
        self.shots: list[Shot] = []
        self.top_scores = [0.0] * SURE_DETECTIONS  # ascending
        self.travelled = False

    @property
    def tentative(self) -> bool:
        return self.motion.detections < MIN_DETECTIONS

    def note(self, picture: Picture, others: Sequence[Face]) -> None:
        """Take in the latest detection, which is from `picture`. `others` are the faces beside it."""
        face = self.motion.last.face
        self.top_scores = sorted([*self.top_scores, face.score])[1:]
        self.waypoints.append(Waypoint.of_face(picture.time_s, face, self.motion.side))
        self.travelled |= travel(self.waypoints[0], self.waypoints[-1]) >= MIN_TRAVEL_SIDES
        crowding = max((overlap(around(face, 1.3), other.box) for other in others), default=0.0)
        self.views.append(view := View.of(picture, self.motion.last, self.motion.segment, crowding))
        if len(self.shots) == KEPT_SHOTS:
            worst = min(self.shots, key=lambda shot: shot.worth)
            if view.worth < MIN_GAIN * worst.worth:
                return
            self.shots.remove(worst)
        self.shots.append(Shot.cut(picture, view))

    def best_shots(self) -> list[Shot]:
        """The best first. All are from one unbroken segment, so even a wrong join across a gap mixes no faces."""
        ranked = sorted(self.shots, key=lambda shot: (-shot.worth, -shot.quality.span_px))
        return [shot for shot in ranked if shot.segment == ranked[0].segment]
