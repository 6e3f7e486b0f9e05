"""What YuNet and YOLOX share: an input of any size, and one output row for each cell of three grids."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Floats, Pixels

if TYPE_CHECKING:
    from onnx import ModelProto

STRIDES = (8, 16, 32)


def any_size(model: "ModelProto") -> None:
    """The published graphs declare one input size, though nothing in them depends on it."""
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]


def padded_planes(image: Pixels, level: int) -> Floats:
    """(1, 3, height, width), padded with a grey level to whole cells of the largest stride."""
    height, width = image.shape[:2]
    planes = np.full((1, 3, height + -height % STRIDES[-1], width + -width % STRIDES[-1]), level, np.float32)
    planes[0, :, :height, :width] = image if image.ndim == 2 else image.transpose(2, 0, 1)
    return planes


@lru_cache(maxsize=64)
def grid_cells(height: int, width: int) -> Floats:
    """(cells, 3): the x and y of each output cell's corner and its stride, in the order of the outputs."""
    grids = (np.mgrid[:height:stride, :width:stride, stride : stride + 1].reshape(3, -1) for stride in STRIDES)
    return np.concatenate([grid[[1, 0, 2]].T for grid in grids]).astype(np.float32)
