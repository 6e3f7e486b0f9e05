"""One body followed from look to look by a Kalman filter and its colours."""

import math
from dataclasses import dataclass

import numpy as np

from edge.video.picture import Picture
from edge.video.tracking.body_scheduler import EDGE, BodyDetection
from edge.video.tracking.face_tracker import LOST_S, TENTATIVE_S
from edge.video.tracking.trajectory import Waypoint, travel
from models.alignment import CROP_PX
from models.arrays import Floats, Pixels
from models.detection import Box

# How far a detector's box is off, in head sides: its centre's x, its top, its width and its bottom.
BOX_NOISE = np.array([0.35, 0.24, 0.55, 0.8])
# Small boxes are rougher, as if the head were larger by this share of the picture's shorter side.
ROUGHNESS = 0.011
# The most that each coordinate's error may cost. Someone in front changes a box's width and bottom at a stroke.
MAX_MISFITS = np.array([math.inf, math.inf, 4.5, 1.5])
# In units of the noise: a new body's speed, and how far speed drifts in a second. Perspective adds drift close by, in
# proportion to the head's share of the picture. Raising them follows swerves, and risks taking a neighbour's box.
FIRST_SPEED, DRIFT, NEAR_DRIFT = 10.0, 4.5, 30.0
# People stop and turn, so speed predicts no further than this, and they are never anywhere at all.
COAST_S, MAX_VARIANCE = 1.0, 60.0
# The cost of wholly different colours. Raising it parts people by their clothes, and splits one who walks into shade.
COLOUR_COST = 20.0
# Colours count as no more different than this, so that a box just where it was expected survives a change of light.
MAX_UNLIKE = 0.4
# Added for a weak box, for a tentative body and for a leaving one, so that the others are served first.
DOUBT_COST = 2.0
# A dearer pair is two people. Raising it joins more fragments, and more people.
MAX_COST = 11.0
# A body missed for longer takes no weak box, and has gone if it was on its way out of the picture.
# Raising it bears more missed detections, and lets someone who has gone take the box of the next.
BLINK_S = 0.3
# How long a body may be behind another. Raising it holds through longer occlusion, and delays that track as much.
HIDDEN_S, HIDDEN_SHARE = 2.5, 0.2
# Sure detections that make a body. Raising it drops flickers of clutter, and people who run.
MIN_DETECTIONS = 4
# A body's best score must reach this. Raising it drops moving clutter, and people who are never seen well.
CERTAIN_SCORE = 0.6
# Movement, in head sides, that tells a body from a coat on a hook. Raising it drops people who are seen only briefly.
MIN_TRAVEL_SIDES = 0.6
SHOT_INTERVAL_S = 1.0


@dataclass(frozen=True, eq=False)
class BodyShot:
    time_s: float
    box: Box
    worth: float
    image: Pixels  # at most CROP_PX along its longer side


class BodyTracklet:
    """The box's four coordinates move at constant speed. They have the same dynamics, so they share one covariance."""

    def __init__(self, first: BodyDetection) -> None:
        self.last = first
        self.waypoints: list[Waypoint] = [first.waypoint]
        self.shots: list[BodyShot] = []
        self.travelled = False
        self.leaving = False  # last seen at the picture's edge, on its way out
        self._sure_detections = 1
        self._top_score = first.score
        self._place = first.coordinates
        self._speed = np.zeros(4)
        self._covariance = 1.0, 0.0, FIRST_SPEED**2  # of the place, between the two, and of the speed
        self._colours = first.colours

    @property
    def tentative(self) -> bool:
        return self._sure_detections < MIN_DETECTIONS

    def is_over(self, time_s: float) -> bool:
        hidden = self.last.occlusion > HIDDEN_SHARE and not self.leaving
        return time_s - self.last.time_s > (TENTATIVE_S if self.tentative else HIDDEN_S if hidden else LOST_S)

    def cost(self, detection: BodyDetection) -> float:
        """About the negative log likelihood that the detection is this body's next; infinite if it cannot be."""
        elapsed_s = detection.time_s - self.last.time_s
        if elapsed_s > BLINK_S and detection.previous_s > self.last.time_s and (self.leaving or detection.weak):
            return math.inf
        variance = min(self._predicted_covariance(elapsed_s)[0] + 1, MAX_VARIANCE)
        side = min(self.last.waypoint.side, detection.waypoint.side) + ROUGHNESS * min(detection.size)
        errors = (detection.coordinates - self._predicted(elapsed_s)) / (BOX_NOISE * side)
        misfit = float(np.minimum(errors**2 / (2 * variance), MAX_MISFITS).sum()) + 0.7 * math.log(variance)
        unlike = min(1 - float(self._colours @ detection.colours), MAX_UNLIKE)
        return misfit + COLOUR_COST * unlike + DOUBT_COST * (detection.weak + self.tentative + self.leaving)

    def extend(self, detection: BodyDetection) -> None:
        elapsed_s = detection.time_s - self.last.time_s
        place, between, speed = self._predicted_covariance(elapsed_s)
        total = place + (4 if detection.weak else 1)
        predicted = self._predicted(elapsed_s)
        error = detection.coordinates - predicted
        self._place = predicted + error * place / total
        self._speed = self._speed + error * between / total
        self._covariance = place - place**2 / total, between - place * between / total, speed - between**2 / total
        colours = self._colours + 0.4 * detection.score * (1 - detection.occlusion) * detection.colours
        self._colours = colours / max(float(np.linalg.norm(colours)), 1e-6)
        self._sure_detections += not detection.weak
        self.last = detection
        self.waypoints.append(detection.waypoint)
        self.leaving = self._is_leaving()
        self._top_score = max(self._top_score, detection.score)
        if not self.travelled and not self.tentative and self._top_score >= CERTAIN_SCORE:
            # Two boxes at each end must agree, for one may hold only a part.
            ways = (travel(first, last) for first in self.waypoints[:2] for last in self.waypoints[-2:])
            self.travelled = min(ways) >= MIN_TRAVEL_SIDES

    def keep_shot(self, picture: Picture) -> None:
        """Cut out the last detection, which is from `picture`, if a shot is due."""
        if not self.shots or picture.time_s - self.shots[-1].time_s >= SHOT_INTERVAL_S:
            box = self.last.box
            image = picture.window(box, CROP_PX / (max(box[2:]) + 6), colour=True).image
            worth = self.last.score * (1 - self.last.occlusion) * box[3]
            self.shots.append(BodyShot(picture.time_s, box, worth, image))

    def _is_leaving(self) -> bool:
        x, y, width, height = self.last.box
        right, bottom = (length * (1 - EDGE) for length in self.last.size)
        across, down, wider, _ = self._speed
        below = y + height > bottom and self.last.occlusion < HIDDEN_SHARE and (down > 0 or wider > 0)
        return bool(below or (x < EDGE * right and across < 0) or (x + width > right and across > 0))

    def _predicted(self, elapsed_s: float) -> Floats:
        return np.asarray(self._place + self._speed * min(elapsed_s, COAST_S))

    def _predicted_covariance(self, elapsed_s: float) -> tuple[float, float, float]:
        place, between, speed = self._covariance
        drift = (DRIFT + NEAR_DRIFT * self.last.waypoint.side / min(self.last.size)) ** 2 * elapsed_s
        return (
            place + elapsed_s * (2 * between + elapsed_s * (speed + drift / 3)),
            between + elapsed_s * (speed + drift / 2),
            speed + drift,
        )
