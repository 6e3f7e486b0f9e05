"""YuNet (Wu, Peng and Yu, 2023) on ONNX Runtime, at any input size."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from models.arrays import Floats, Pixels
from models.detection import Face
from models.graph import prepared_graph
from models.runtime import open_session

if TYPE_CHECKING:
    from onnx import ModelProto

STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox", "kps")]
# Raising it drops false faces, and blurred, turned and half-hidden ones with them.
MIN_SCORE = 0.5
# Boxes that overlap more are one face. Raising it separates faces in a crowd and reports some twice.
MAX_OVERLAP = 0.3


class YuNet:
    """Finds faces of about 10 to 300 pixels."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(prepared_graph(path, _any_size))
        self._input = self._session.get_inputs()[0].name

    def detect(self, image: Pixels) -> list[Face]:
        planes = _padded_planes(image)
        outputs = self._session.run(OUTPUTS, {self._input: planes})
        classes, objects, boxes, points = (np.concatenate(outputs[head::4], axis=1)[0] for head in range(4))
        scores = np.sqrt(classes * objects).ravel()
        found = np.flatnonzero(scores >= MIN_SCORE)
        if not found.size:
            return []
        cells, scores = _cells(*planes.shape[2:])[found], scores[found].tolist()
        corners, strides = cells[:, :2], cells[:, 2:]
        sizes = np.exp(boxes[found, 2:]) * strides
        boxes = np.concatenate([corners + boxes[found, :2] * strides - sizes / 2, sizes], axis=1).tolist()
        return [
            Face(tuple(boxes[i]), scores[i], corners[i] + points[found[i]].reshape(5, 2) * strides[i])
            for i in cv2.dnn.NMSBoxes(boxes, scores, 0.0, MAX_OVERLAP)
        ]


def _any_size(model: "ModelProto") -> None:
    """The published graph declares 640×640, though nothing in it depends on the size."""
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]


def _padded_planes(image: Pixels) -> Floats:
    """(1, 3, height, width), padded with black to whole cells of the largest stride."""
    height, width = image.shape[:2]
    planes = np.zeros((1, 3, height + -height % STRIDES[-1], width + -width % STRIDES[-1]), np.float32)
    planes[0, :, :height, :width] = image if image.ndim == 2 else image.transpose(2, 0, 1)
    return planes


@lru_cache(maxsize=32)
def _cells(height: int, width: int) -> Floats:
    """(cells, 3): the x and y of each output cell's corner and its stride, in the order of the outputs."""
    grids = (np.mgrid[:height:stride, :width:stride, stride : stride + 1].reshape(3, -1) for stride in STRIDES)
    return np.concatenate([grid[[1, 0, 2]].T for grid in grids]).astype(np.float32)
