"""YOLOX (Ge, Liu, Wang, Li and Sun, 2021) on ONNX Runtime, at any input size, for people only."""

from pathlib import Path

import cv2
import numpy as np

from models.anchors import any_size, grid_cells, padded_planes
from models.arrays import Pixels
from models.detection import Body
from models.graph import prepared_graph
from models.runtime import open_session

PADDING_LEVEL = 114
# Each cell gives a box (4 values), the chance of any object, and the chance of each class. People are the first class.
OBJECT, PERSON = 4, 5
# Weak boxes only continue tracks. Raising it saves a little time, and loses people who are half hidden.
MIN_SCORE = 0.1
# Boxes that overlap more are one person. Raising it separates people in a crowd and reports some twice.
MAX_OVERLAP = 0.5


class Yolox:
    """Finds people of about 30 pixels' height and more."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(prepared_graph(path, any_size))
        self._input = self._session.get_inputs()[0].name

    def detect(self, image: Pixels) -> list[Body]:
        planes = padded_planes(image, PADDING_LEVEL)
        cells = grid_cells(*planes.shape[2:])
        rows = self._session.run(None, {self._input: planes})[0].reshape(len(cells), -1)
        scores = rows[:, OBJECT] * rows[:, PERSON]
        found = np.flatnonzero(scores >= MIN_SCORE)
        corners, strides = cells[found, :2], cells[found, 2:]
        sizes = np.exp(rows[found, 2:4]) * strides
        boxes = np.concatenate([corners + rows[found, :2] * strides - sizes / 2, sizes], axis=1).tolist()
        scores = scores[found].tolist()
        return [Body(tuple(boxes[i]), scores[i]) for i in cv2.dnn.NMSBoxes(boxes, scores, 0.0, MAX_OVERLAP)]
