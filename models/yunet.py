"""YuNet (Wu, Peng and Yu, 2023) on ONNX Runtime, at any input size."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.detection import Face, Image
from models.graph import read_graph
from models.runtime import open_session

STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox", "kps")]
# Raising it drops false faces, and blurred, turned and half-hidden ones with them.
MIN_SCORE = 0.5
# Boxes that overlap more are one face. Raising it separates faces in a crowd and reports some twice.
MAX_OVERLAP = 0.3


class YuNet:
    """Finds faces of about 10 to 300 pixels."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(_any_size(path))
        self._input = self._session.get_inputs()[0].name

    def detect(self, image: Image) -> list[Face]:
        planes = _padded_planes(image)
        outputs = self._session.run(OUTPUTS, {self._input: planes})
        rows = np.concatenate(
            [
                _decode(outputs[4 * level : 4 * level + 4], stride, planes.shape[3])
                for level, stride in enumerate(STRIDES)
            ]
        )
        kept = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), 0.0, MAX_OVERLAP)
        return [Face(tuple(row[:4].tolist()), float(row[14]), row[4:14].reshape(5, 2)) for row in rows[list(kept)]]


def _any_size(path: Path) -> bytes:
    """The published graph declares 640×640, though nothing in it depends on the size."""
    model = read_graph(path)
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def _padded_planes(image: Image) -> NDArray[np.float32]:
    """(1, 3, height, width), padded with black to whole cells of the largest stride."""
    height, width = image.shape[:2]
    planes = np.zeros((1, 3, height + -height % STRIDES[-1], width + -width % STRIDES[-1]), np.float32)
    planes[0, :, :height, :width] = image if image.ndim == 2 else image.transpose(2, 0, 1)
    return planes


def _decode(heads: list[NDArray[np.float32]], stride: int, width: int) -> NDArray[np.float32]:
    """(faces, 15) rows of box, landmarks and score, from one stride's four (1, cells, values) outputs."""
    classes, objects, boxes, points = (head[0] for head in heads)
    squares = (classes * objects).ravel()
    cells = np.flatnonzero(squares >= MIN_SCORE**2)
    if not cells.size:
        return np.empty((0, 15), np.float32)
    corners = np.column_stack(np.divmod(cells, width // stride)[::-1])
    sizes = np.exp(boxes[cells, 2:]) * stride
    origins = (corners + boxes[cells, :2]) * stride - sizes / 2
    landmarks = (points[cells].reshape(-1, 5, 2) + corners[:, None]).reshape(-1, 10) * stride
    return np.column_stack([origins, sizes, landmarks, np.sqrt(squares[cells])]).astype(np.float32)
