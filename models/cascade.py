"""OpenCV's frontal Haar cascade (Viola and Jones), which needs no download."""

from importlib.resources import files

import cv2
import numpy as np

from models.detection import Face, Image

CASCADE_FILE = "haarcascade_frontalface_alt2.xml"
# The ratio between the sizes tried. Raising it saves time and misses faces that fall between two sizes.
SCALE_STEP = 1.15
# Windows that must agree, less one. Raising it drops false faces, and turned or dim ones with them.
MIN_NEIGHBOURS = 2
# The number of agreeing windows that scores one half.
HALF_SURE_WINDOWS = 3


class Cascade:
    def __init__(self) -> None:
        self._classifier = cv2.CascadeClassifier(str(files("cv2") / "data" / CASCADE_FILE))

    def detect(self, image: Image, min_side: int = 0, max_side: int = 0) -> list[Face]:
        """Square boxes without landmarks. A `max_side` of 0 sets no limit."""
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        boxes, votes = self._classifier.detectMultiScale2(
            grey, SCALE_STEP, MIN_NEIGHBOURS, minSize=(min_side, min_side), maxSize=(max_side, max_side)
        )
        faces = [
            Face(tuple(box), count / (count + HALF_SURE_WINDOWS))
            for box, count in zip(np.asarray(boxes, float).tolist(), np.ravel(votes).tolist(), strict=True)
        ]
        return sorted(faces, key=lambda face: (-face.score, face.box))
