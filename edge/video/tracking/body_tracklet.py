"""One body followed from look to look by a Kalman filter and its colours."""

import math
from dataclasses import dataclass

import numpy as np

from edge.video.picture import Picture
from edge.video.tracking.body_scheduler import SURE_SCORE, BodyDetection
from edge.video.tracking.trajectory import Waypoint, head_side
from models.arrays import Floats, Pixels
from models.detection import Box

# How far a detector's box is off, in head sides: its centre's x, its top, its width and its bottom.
BOX_NOISE = np.array([0.35, 0.25, 0.6, 1.2])
# In units of that noise: the speed of a body when first seen, and how much its speed drifts in a second.
# Raising them follows runners and swerves, and risks taking a neighbour's box.
FIRST_SPEED, SPEED_DRIFT = 8.0, 7.5
# People stop and turn, so speed predicts no further than this.
COAST_S = 1.0
# The cost of wholly different colours. Raising it parts people by their clothes, and splits one who walks into shade.
COLOUR_COST = 10.0
# A dearer pair is two people. Raising it joins more fragments, and more people.
MAX_COST = 13.0
MAX_MISFITS = np.array([99, 99, 4.5, 1.5])
VARIANCE_COST = 1.0
EDGE = 0.02
WEAK_NOISE = 4
COLOUR_RATE = 0.4
SHOT_PX, SHOT_INTERVAL_S = 112, 1.0


@dataclass(frozen=True, eq=False)
class BodyShot:
    time_s: float
    box: Box
    worth: float
    image: Pixels  # SHOT_PX along its longer side


class BodyTracklet:
    """The four coordinates move at constant speed. They have the same dynamics, so they share one covariance."""

    def __init__(self, first: BodyDetection) -> None:
        self.last = first
        self.waypoints: list[Waypoint] = [first.waypoint]
        self.shots: list[BodyShot] = []
        self.sure_detections = 1
        self._place = _coordinates(first.box)
        self._speed = np.zeros(4)
        self._covariance = 1.0, 0.0, FIRST_SPEED**2  # of the place, between the two, and of the speed
        self._colours = first.colours

    def cost(self, detection: BodyDetection) -> float:
        """About the negative log likelihood that the detection is this body's next."""
        elapsed_s = detection.time_s - self.last.time_s
        variance = self._predicted_covariance(elapsed_s)[0] + 1
        side = min(head_side(self.last.box), head_side(detection.box))
        errors = (_coordinates(detection.box) - self._predicted(elapsed_s)) / (BOX_NOISE * side)
        misfit = float(np.minimum(errors**2 / (2 * variance), MAX_MISFITS).sum())
        return (
            misfit + VARIANCE_COST * math.log(variance) + COLOUR_COST * (1 - float(self._colours @ detection.colours))
        )

    def is_leaving(self, width: int, height: int) -> bool:
        """It was last seen at the picture's edge and on its way out, so if it is missed it has gone."""
        x, y, breadth, tallness = self.last.box
        across, down, wider, _ = self._speed
        below = y + tallness > 0.98 * height and self.last.occlusion < 0.2 and (down > 0 or wider > 0)
        return bool(below or (x < EDGE * width and across < 0) or (x + breadth > (1 - EDGE) * width and across > 0))

    def extend(self, detection: BodyDetection) -> None:
        elapsed_s = detection.time_s - self.last.time_s
        place, between, speed = self._predicted_covariance(elapsed_s)
        total = place + (1 if detection.score >= SURE_SCORE else WEAK_NOISE)
        predicted = self._predicted(elapsed_s)
        error = _coordinates(detection.box) - predicted
        self._place = predicted + error * place / total
        self._speed = self._speed + error * between / total
        self._covariance = place - place**2 / total, between - place * between / total, speed - between**2 / total
        colours = self._colours + COLOUR_RATE * detection.score * (1 - detection.occlusion) * detection.colours
        self._colours = colours / max(float(np.linalg.norm(colours)), 1e-6)
        self.sure_detections += detection.score >= SURE_SCORE
        self.waypoints.append(detection.waypoint)
        self.last = detection

    def keep_shot(self, picture: Picture) -> None:
        """Cut out the last detection, which is from `picture`, if a shot is due."""
        if not self.shots or picture.time_s - self.shots[-1].time_s >= SHOT_INTERVAL_S:
            box = self.last.box
            image = picture.window(box, SHOT_PX / (max(box[2:]) + 4), colour=True).image
            self.shots.append(
                BodyShot(picture.time_s, box, self.last.score * (1 - self.last.occlusion) * box[3], image)
            )

    def _predicted(self, elapsed_s: float) -> Floats:
        return np.asarray(self._place + self._speed * min(elapsed_s, COAST_S))

    def _predicted_covariance(self, elapsed_s: float) -> tuple[float, float, float]:
        place, between, speed = self._covariance
        drift = SPEED_DRIFT**2 * elapsed_s
        return (
            place + elapsed_s * (2 * between + elapsed_s * (speed + drift / 3)),
            between + elapsed_s * (speed + drift / 2),
            speed + drift,
        )


def _coordinates(box: Box) -> Floats:
    x, y, width, height = box
    return np.array([x + width / 2, y, width, y + height])
