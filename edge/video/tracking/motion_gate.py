"""The motion gate: where a picture differs from an earlier one, and from the empty scene."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.video.picture import Picture
from edge.video.settings import Polygon
from models.arrays import Floats
from models.detection import Box

# Cells along the picture's shorter side. Raising it notices smaller faces and more noise.
CELLS = 72
# The share by which a cell must brighten or darken more than those around it, so that exposure does not count.
# Raising it ignores noise, and figures of the wall's own shade.
MIN_CHANGE = 0.09
AROUND_CELLS = 15
# Raising it ignores flicker and leaves, and small faces.
MIN_CELLS = 4
# The mean share by which a face or a body must differ from the empty scene.
# Raising it drops posters in changing light, and flat, dim faces.
MIN_PRESENCE = 0.035
# Raising it learns a changed scene sooner, and takes in more of those who pass.
LEARNING_PER_S = 0.01
# The offset keeps noise in the dark from counting as a large share.
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 32)


class MotionGate:
    """For pictures of one size, which it compares as small (rows, columns) arrays of local contrast."""

    def __init__(self, picture: Picture, mask: Sequence[Polygon]) -> None:
        self._zoom = CELLS / picture.lines
        self._empty = self.cells(picture)
        self._watched = np.ones(self._empty.shape, np.uint8)
        for polygon in mask:
            cv2.fillPoly(self._watched, [(np.array(polygon) * self._watched.shape[::-1]).astype(np.int32)], 0)

    def cells(self, picture: Picture) -> Floats:
        levels = cv2.LUT(picture.window(picture.whole, self._zoom).image, LOG_LEVELS)
        return cv2.subtract(cv2.blur(levels, (3, 3)), cv2.blur(levels, (AROUND_CELLS, AROUND_CELLS)))

    def changed(self, cells: Floats, earlier: Floats) -> Box | None:
        """A box around all that has changed outside the mask."""
        moving = (cv2.absdiff(cells, earlier) > MIN_CHANGE) & self._watched
        if cv2.countNonZero(moving) < MIN_CELLS:
            return None
        x, y, width, height = (value / self._zoom for value in cv2.boundingRect(moving))
        return x, y, width, height

    def watches(self, point: tuple[float, float]) -> bool:
        """The point is outside the mask."""
        return bool(self._watched[self._slices((*point, 0, 0))].any())

    def admits(self, cells: Floats, box: Box) -> bool:
        """The box's centre is outside the mask, and it is no part of the scene as a poster or a door handle is."""
        inside = self._slices(box)
        watched = self.watches((box[0] + box[2] / 2, box[1] + box[3] / 2))
        return watched and cv2.mean(cv2.absdiff(cells[inside], self._empty[inside]))[0] >= MIN_PRESENCE

    def learn(self, cells: Floats, people: Sequence[Box], elapsed_s: float) -> None:
        """Move the empty scene towards this one, as a running median does, except behind people."""
        step = np.clip(cells - self._empty, -LEARNING_PER_S * elapsed_s, LEARNING_PER_S * elapsed_s)
        for box in people:
            step[self._slices(box)] = 0
        self._empty += step

    def _slices(self, box: Box) -> tuple[slice, slice]:
        """At least one cell."""
        x, y, width, height = (value * self._zoom for value in box)
        rows, columns = self._empty.shape
        top, left = min(max(int(y), 0), rows - 1), min(max(int(x), 0), columns - 1)
        return slice(top, max(top, int(y + height)) + 1), slice(left, max(left, int(x + width)) + 1)
