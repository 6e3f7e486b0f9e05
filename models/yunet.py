"""YuNet (Wu, Peng and Yu, 2023) on ONNX Runtime, at any input size."""

from pathlib import Path

import cv2
import numpy as np

from models.anchors import STRIDES, any_size, grid_cells, padded_planes
from models.arrays import Pixels
from models.detection import Face
from models.graph import prepared_graph
from models.runtime import open_session

OUTPUTS = [f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox", "kps")]
# Raising it drops false faces, and blurred, turned and half-hidden ones with them.
MIN_SCORE = 0.5
# Boxes that overlap more are one face. Raising it separates faces in a crowd and reports some twice.
MAX_OVERLAP = 0.3


class YuNet:
    """Finds faces of about 10 to 300 pixels."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(prepared_graph(path, any_size))
        self._input = self._session.get_inputs()[0].name

    def detect(self, image: Pixels) -> list[Face]:
        planes = padded_planes(image, 0)
        outputs = self._session.run(OUTPUTS, {self._input: planes})
        classes, objects, boxes, points = (np.concatenate(outputs[head::4], axis=1)[0] for head in range(4))
        scores = np.sqrt(classes * objects).ravel()
        found = np.flatnonzero(scores >= MIN_SCORE)
        if not found.size:
            return []
        cells, scores = grid_cells(*planes.shape[2:])[found], scores[found].tolist()
        corners, strides = cells[:, :2], cells[:, 2:]
        sizes = np.exp(boxes[found, 2:]) * strides
        boxes = np.concatenate([corners + boxes[found, :2] * strides - sizes / 2, sizes], axis=1).tolist()
        return [
            Face(tuple(boxes[i]), scores[i], corners[i] + points[found[i]].reshape(5, 2) * strides[i])
            for i in cv2.dnn.NMSBoxes(boxes, scores, 0.0, MAX_OVERLAP)
        ]
