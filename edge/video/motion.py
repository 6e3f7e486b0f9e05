"""The motion gate: where a picture differs from the last one that was searched for faces."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.video.picture import Picture
from edge.video.settings import Polygon
from models.detection import Box, Face, Image

# Cells along the picture's shorter side. Raising it notices smaller faces and more noise.
CELLS = 72
# Grey levels by which a cell must change. Raising it ignores noise, and dark figures against dark walls.
MIN_CHANGE = 12
# Raising it ignores flicker and leaves, and small faces.
MIN_CELLS = 4


class MotionGate:
    """For pictures of one size. Change accumulates until `settle`, so that slow movement counts too."""

    def __init__(self, picture: Picture, mask: Sequence[Polygon]) -> None:
        self._zoom = CELLS / picture.lines
        self._reference: Image | None = None
        self._watched = np.full_like(self._cells(picture), 255)
        for polygon in mask:
            cv2.fillPoly(self._watched, [(np.array(polygon) * self._watched.shape[::-1]).astype(np.int32)], 0)

    def changed(self, picture: Picture) -> Box | None:
        """A box around all that has changed outside the mask."""
        if self._reference is None:
            return picture.whole
        difference = cv2.absdiff(self._cells(picture), self._reference) & self._watched
        moving = cv2.threshold(difference, MIN_CHANGE, 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(moving) < MIN_CELLS:
            return None
        x, y, width, height = (value / self._zoom for value in cv2.boundingRect(moving))
        return x, y, width, height

    def settle(self, picture: Picture) -> None:
        self._reference = self._cells(picture)

    def masks(self, face: Face) -> bool:
        column, row = (max(0, int(value * self._zoom)) for value in face.centre)
        rows, columns = self._watched.shape
        return not self._watched[min(row, rows - 1), min(column, columns - 1)]

    def _cells(self, picture: Picture) -> Image:
        return cv2.blur(picture.window(picture.whole, self._zoom).image, (3, 3))
