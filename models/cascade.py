"""OpenCV's frontal Haar cascade (Viola and Jones), which needs no download."""

from collections.abc import Sequence
from importlib.resources import files

import cv2
import numpy as np

from models.alignment import grey
from models.arrays import Pixels
from models.detection import Face

CASCADE_FILE = "haarcascade_frontalface_default.xml"
# The ratio between the sizes tried. Raising it saves time and misses faces that fall between two sizes.
SCALE_STEP, COARSE_STEP = 1.15, 1.3
# Proposals in an image of more pixels take the coarse step.
SMALL_IMAGE_PX = 12_000
# Windows that must agree, less one. Raising it drops false faces, and turned or dim ones with them.
MIN_NEIGHBOURS = 2
# The number of agreeing windows that scores one half.
HALF_SURE_WINDOWS = 3


class Cascade:
    def __init__(self) -> None:
        self._classifier = cv2.CascadeClassifier(str(files("cv2") / "data" / CASCADE_FILE))

    def detect(self, image: Pixels) -> list[Face]:
        """Square boxes without landmarks."""
        return _faces(*self._classifier.detectMultiScale2(grey(image), SCALE_STEP, MIN_NEIGHBOURS))

    def propose(self, image: Pixels, max_side: int = 0) -> list[Face]:
        """More faces sooner, and more that are none, for a caller that checks each. 0 sets no limit."""
        step = COARSE_STEP if image.shape[0] * image.shape[1] > SMALL_IMAGE_PX else SCALE_STEP
        windows = self._classifier.detectMultiScale(grey(image), step, 0, maxSize=(max_side, max_side))
        # Grouping drops a window that stands alone, so each is given twice.
        boxes, votes = cv2.groupRectangles(2 * np.asarray(windows).tolist(), 1, 0.2)
        return _faces(boxes, [count // 2 for count in votes])

    def votes(self, crop: Pixels) -> int:
        """How many windows take an aligned crop for a face."""
        small = cv2.resize(grey(crop), (44, 44), interpolation=cv2.INTER_AREA)
        framed = cv2.copyMakeBorder(small, 4, 4, 4, 4, cv2.BORDER_REPLICATE)
        return len(self._classifier.detectMultiScale(framed, 1.1, 0, minSize=(32, 32)))


def _faces(boxes: Sequence[Sequence[int]], votes: Sequence[int]) -> list[Face]:
    faces = [
        Face(tuple(box), count / (count + HALF_SURE_WINDOWS))
        for box, count in zip(np.asarray(boxes, float).tolist(), np.ravel(votes).tolist(), strict=True)
    ]
    return sorted(faces, key=lambda face: (-face.score, face.box))
