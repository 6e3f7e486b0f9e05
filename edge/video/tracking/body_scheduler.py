"""Find the bodies in a picture, in as small a copy of it as the people in view allow, and only if it has changed."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.video.picture import Picture
from edge.video.tracking.motion_gate import MotionGate
from edge.video.tracking.trajectory import BODY_HEIGHT, Waypoint, head_side
from models.arrays import Floats, Pixels
from models.detection import BodyDetector, Box, clipped, overlap

# The picture is scaled to one of these along its shorter side. The cost grows with their square.
LINES = (160, 192, 256, 320)
# How tall the smallest person should be in that copy. Raising it parts people better, and costs time.
BODY_PX = 80
# How often the largest copy is searched anyway. Raising it saves time, and finds distant people later.
FINE_INTERVAL_S = 2.0
# From here on a box is taken for a person. Raising it drops clutter, and people who are half hidden.
SURE_SCORE = 0.5
COLOUR_BINS = 6
_ROOTS = np.sqrt(np.arange(256) * 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class BodyDetection:
    time_s: float
    box: Box  # within the picture
    score: float
    colours: Floats  # the square roots of a histogram of the chest, at unit length
    occlusion: float  # the largest share of it that someone nearer covers
    feet_seen: bool

    @property
    def waypoint(self) -> Waypoint:
        return Waypoint.of_body(self.time_s, self.box, feet_seen=self.feet_seen)


class BodyScheduler:
    """For pictures of one size."""

    def __init__(self, detector: BodyDetector, gate: MotionGate, cells: Floats) -> None:
        self._detector = detector
        self._gate = gate
        self._searched = cells
        self._found: list[BodyDetection] = []
        self._fine_s = -math.inf
        self._wanted: deque[tuple[float, float]] = deque(maxlen=64)  # when, and how many lines, a person needed

    def bodies(self, picture: Picture, cells: Floats) -> list[BodyDetection]:
        """While nothing changes, the last ones stand."""
        if self._gate.changed(cells, self._searched):
            self._searched = cells
            self._found = self._search(picture, cells)
            return self._found
        return [replace(body, time_s=picture.time_s) for body in self._found]

    def _search(self, picture: Picture, cells: Floats) -> list[BodyDetection]:
        window = picture.window(picture.whole, self._lines(picture.time_s) / picture.lines, colour=True)
        bodies = (body.scaled(1 / window.zoom) for body in self._detector.detect(window.image))
        boxes = {body: clipped(body.box, picture.width, picture.height) for body in bodies}
        boxes = {body: box for body, box in boxes.items() if min(box[2:]) > 1 and self._admits(cells, box)}
        sure = [box for body, box in boxes.items() if body.score >= SURE_SCORE]
        found = []
        for body, box in boxes.items():
            occlusion, feet_seen = visibility(box, sure, picture.height)
            colours = _colours(window.image, box, window.zoom)
            found.append(BodyDetection(picture.time_s, box, body.score, colours, occlusion, feet_seen))
        if sides := [head_side(each.box) for each in found if each.score >= SURE_SCORE and each.occlusion < 0.1]:
            self._wanted.append((picture.time_s, BODY_PX * picture.lines / (BODY_HEIGHT * min(sides))))
        return found

    def _lines(self, time_s: float) -> int:
        if time_s - self._fine_s >= FINE_INTERVAL_S:
            self._fine_s = time_s
            return LINES[-1]
        wanted = max((lines for since_s, lines in self._wanted if time_s - since_s <= FINE_INTERVAL_S), default=0)
        return next((lines for lines in LINES if lines >= wanted), LINES[-1])

    def _admits(self, cells: Floats, box: Box) -> bool:
        head = Waypoint.of_body(0, box, feet_seen=True).head
        return self._gate.watches((head.real, head.imag)) and self._gate.admits(cells, box)


def visibility(box: Box, people: Sequence[Box], picture_height: int) -> tuple[float, bool]:
    """The largest share of the box that someone nearer covers, and whether its feet show."""
    x, y, width, height = box
    nearer = [other for other in people if _nearness(other) > _nearness(box)]
    legs = (x, y + 0.8 * height, width, 0.2 * height)
    feet_seen = y + height < 0.98 * picture_height and not any(overlap(legs, other) > 0.5 for other in nearer)
    return max((overlap(box, other) for other in nearer), default=0.0), feet_seen


def _nearness(box: Box) -> float:
    """Someone nearer stands lower in the picture, and is wider."""
    return box[1] + box[3] + box[2]


def _colours(image: Pixels, box: Box, zoom: float) -> Floats:
    x, y, width, height = (value * zoom for value in box)
    left, top = int(x + 0.2 * width), int(y + 0.1 * height)
    chest = image[top : int(y + 0.7 * height) + 1, left : int(x + 0.8 * width) + 1]
    counts = cv2.calcHist([cv2.LUT(chest, _ROOTS)], [0, 1, 2], None, [COLOUR_BINS] * 3, [0, 256] * 3).ravel()
    return np.sqrt(counts / max(counts.sum(), 1), dtype=np.float32)
