"""Measure how far out of step two streams are, by finding the large one's pictures among the small one's."""

from collections import deque

import cv2
import numpy as np

from edge.video.picture import Picture
from models.arrays import Floats, unit

# How far out of step the streams may be, either way. Raising it delays the change to the large stream by as much.
MAX_LAG_S = 3.0
REMEMBERED_LOOKS = 320
SKETCH_SIZE = (48, 32)
# A match counts if it differs by under this share of what every look more than APART_S from it does.
# Raising it learns from slower movement, and risks a wrong moment in a still scene.
DISTINCT_SHARE, APART_S = 0.6, 0.4
# Pictures that correlate less show different views.
MIN_CORRELATION = 0.7


class LagEstimator:
    def __init__(self) -> None:
        self.lag_s: float | None = None  # the large stream's time for a moment, less the small stream's
        self.same_view = True
        self._looks: deque[tuple[float, Floats]] = deque(maxlen=REMEMBERED_LOOKS)

    def note_small(self, picture: Picture) -> None:
        self._looks.append((picture.time_s, _sketch(picture)))

    def note_large(self, picture: Picture) -> bool:
        """Whether this picture showed the lag. A still scene does not."""
        near = [look for look in self._looks if abs(look[0] - picture.time_s) <= MAX_LAG_S + APART_S]
        if not near:
            return False
        times_s, sketches = (np.array(column) for column in zip(*near, strict=True))
        differences = 1 - sketches @ _sketch(picture)
        best = differences.argmin()
        others = differences[abs(times_s - times_s[best]) > APART_S]
        self.same_view = bool(differences[best] <= 1 - MIN_CORRELATION)
        if not (self.same_view and others.size and differences[best] < DISTINCT_SHARE * others.min()):
            return False
        self.lag_s = picture.time_s - float(times_s[best])
        return True


def _sketch(picture: Picture) -> Floats:
    """The picture, tiny, as a vector of zero mean and unit length."""
    image = picture.window(picture.whole, 3 * SKETCH_SIZE[1] / picture.lines).image
    levels = cv2.resize(cv2.blur(image, (3, 3)), SKETCH_SIZE).astype(np.float32).ravel()
    return unit(levels - levels.mean())
