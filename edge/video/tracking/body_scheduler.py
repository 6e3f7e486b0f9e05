"""Find the bodies in a picture, in as small a copy of it as the people in view allow, and only if it has changed."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge.video.picture import ORDINARY_LEVEL, Picture
from edge.video.tracking.motion_gate import MotionGate
from edge.video.tracking.trajectory import BODY_HEIGHT, Waypoint
from models.arrays import Floats, Pixels
from models.detection import BodyDetector, Box, Face, clipped, overlap

# The picture is scaled to one of these along its shorter side. The cost grows with their square.
LINES = (160, 192, 256, 320)
# How tall the smallest person should be in that copy. Raising it parts people better, and costs time.
BODY_PX = 80
# How often the largest copy is searched anyway. Raising it saves time, and finds distant people later.
FINE_INTERVAL_S = 2.0
# Bodies are looked for no more often than this, unless someone whose head is this share of the picture shows no face.
# Raising them saves time, and confuses people who move fast.
RELAXED_INTERVAL_S, NEAR_SIDE = 0.19, 0.045
# A weaker box starts no track. Raising it drops clutter, and people who are half hidden.
SURE_SCORE = 0.35
# A box this close to the picture's edge, as a share of the picture, is cut by it.
EDGE = 0.02
# With more of a box behind someone, its width no longer says how far down its hidden feet are.
OBSCURED_SHARE = 0.5
COLOUR_BINS = 6


@dataclass(frozen=True, eq=False)
class BodyDetection:
    time_s: float
    previous_s: float  # when bodies were last looked for
    size: tuple[int, int]  # the picture's
    box: Box  # within the picture
    score: float
    colours: Floats  # the square roots of a histogram of the trunk, at unit length
    in_front: Sequence[Box]  # the boxes of those who are nearer

    @property
    def weak(self) -> bool:
        return self.score < SURE_SCORE

    @cached_property
    def occlusion(self) -> float:
        """The largest share of it that someone nearer covers."""
        return max((overlap(self.box, other) for other in self.in_front), default=0.0)

    @property
    def is_whole(self) -> bool:
        """Neither someone nearer nor the picture's side hides part of it."""
        x, _, width, _ = self.box
        return self.occlusion < 0.1 and EDGE < x / self.size[0] < 1 - EDGE - width / self.size[0]

    @cached_property
    def coordinates(self) -> Floats:
        """Its centre's x, its top, its width and its bottom."""
        x, y, width, height = self.box
        return np.array([x + width / 2, y, width, y + height])

    @cached_property
    def waypoint(self) -> Waypoint:
        x, y, width, height = self.box
        shins = (x, y + 0.8 * height, width, 0.2 * height)
        cut = y + height > (1 - EDGE) * self.size[1]
        behind = any(overlap(shins, other) > 0.5 for other in self.in_front)
        obscured = behind and not cut and self.occlusion > OBSCURED_SHARE
        return Waypoint.of_body(self.time_s, self.box, feet_seen=not (cut or behind), obscured=obscured)


class BodyScheduler:
    """For pictures of one size."""

    def __init__(self, detector: BodyDetector, gate: MotionGate, cells: Floats) -> None:
        self._detector = detector
        self._gate = gate
        self._searched = cells
        self._found: list[BodyDetection] = []
        self._fine_s = self._looked_s = -math.inf
        self._needs: deque[tuple[float, float]] = deque(maxlen=64)  # a time, and the lines that people then needed

    def bodies(self, picture: Picture, cells: Floats, faces: Sequence[Face]) -> list[BodyDetection]:
        """While nothing changes, the last ones stand. None are given for a look that is left out."""
        if self._gate.changed(cells, self._searched):
            if picture.time_s - self._looked_s < RELAXED_INTERVAL_S and self._can_relax(faces):
                return []
            self._searched = cells
            self._found = self._search(picture, cells)
        else:
            self._found = [replace(body, time_s=picture.time_s, previous_s=self._looked_s) for body in self._found]
        self._looked_s = picture.time_s
        return self._found

    def _can_relax(self, faces: Sequence[Face]) -> bool:
        """Only someone near moves far between looks, and if their face is followed it finds their body again."""
        nearest = max(
            (body for body in self._found if not body.weak), key=lambda body: body.waypoint.side, default=None
        )
        if nearest is None or nearest.waypoint.side < NEAR_SIDE * min(nearest.size):
            return True
        return any(abs(complex(*face.centre) - nearest.waypoint.head) < 1.5 * nearest.waypoint.side for face in faces)

    def _search(self, picture: Picture, cells: Floats) -> list[BodyDetection]:
        size = picture.width, picture.height
        window = picture.window(picture.whole, self._lines(picture.time_s) / picture.lines, colour=True)
        scores = {}
        for body in self._detector.detect(window.image):
            box = clipped(body.scaled(1 / window.zoom).box, *size)
            if min(box[2:]) > 1 and self._admits(cells, box):
                scores[box] = body.score
        # At one exposure whatever the light, and with dark clothes spread over several bins.
        levels = np.sqrt(np.arange(256) * 255 * ORDINARY_LEVEL / (np.mean(cv2.mean(window.image)[:3]) + 1))
        lit = cv2.LUT(window.image, levels.clip(0, 255).astype(np.uint8))
        found = []
        for box, score in scores.items():
            in_front = [other for other in scores if scores[other] >= SURE_SCORE and _nearness(other) > _nearness(box)]
            colours = _colours(lit, box, window.zoom)
            found.append(BodyDetection(picture.time_s, self._looked_s, size, box, score, colours, in_front))
        if sides := [each.waypoint.side for each in found if not each.weak and each.is_whole]:
            self._needs.append((picture.time_s, BODY_PX * picture.lines / (BODY_HEIGHT * min(sides))))
        return found

    def _lines(self, time_s: float) -> int:
        if time_s - self._fine_s >= FINE_INTERVAL_S:
            self._fine_s = time_s
            return LINES[-1]
        needed = max((lines for since_s, lines in self._needs if time_s - since_s <= FINE_INTERVAL_S), default=0)
        return next((lines for lines in LINES if lines >= needed), LINES[-1])

    def _admits(self, cells: Floats, box: Box) -> bool:
        """A mask that was drawn over faces hides their bodies too."""
        head = Waypoint.of_body(0, box, feet_seen=True).head
        return self._gate.watches((head.real, head.imag)) and self._gate.admits(cells, box)


def _nearness(box: Box) -> float:
    """Someone nearer stands lower in the picture, and is wider."""
    return box[1] + box[3] + box[2]


def _colours(image: Pixels, box: Box, zoom: float) -> Floats:
    x, y, width, height = (value * zoom for value in box)
    top, left = min(int(y + 0.1 * height), image.shape[0] - 1), min(int(x + 0.2 * width), image.shape[1] - 1)
    trunk = image[top : int(y + 0.7 * height) + 1, left : int(x + 0.8 * width) + 1]
    counts = cv2.calcHist([trunk], [0, 1, 2], None, [COLOUR_BINS] * 3, [0, 256] * 3).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()))
