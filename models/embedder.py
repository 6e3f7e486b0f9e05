"""A face embedding network, such as SFace, on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from models.alignment import CROP_PX
from models.arrays import Floats, Pixels, unit
from models.graph import prepared_graph
from models.manifest import EmbedderFile
from models.runtime import open_session

if TYPE_CHECKING:
    from onnx import ModelProto

# More would not leave room for a thumbnail in a track's message.
MAX_VALUES = 2048


class Embedder:
    def __init__(self, path: Path, settings: EmbedderFile) -> None:
        self._settings = settings
        self._session = open_session(prepared_graph(path, _fix_weights))
        self._input = self._session.get_inputs()[0].name
        trial = self._run(np.full((CROP_PX, CROP_PX), 128, np.uint8))
        if not 2 <= trial.size <= MAX_VALUES or not np.isfinite(trial).all():
            raise ValueError(f"its output has {trial.size} values; 2 to {MAX_VALUES} finite ones are needed")

    def embed(self, crops: Sequence[Pixels]) -> Floats:
        """Aligned crops, grey or BGR, as (crops, values) unit vectors."""
        return unit(np.stack([self._run(crop) for crop in crops]))

    def _run(self, crop: Pixels) -> Floats:
        colour = cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR) if crop.ndim == 2 else crop
        settings = self._settings
        blob = cv2.dnn.blobFromImage(colour, 1 / settings.scale, mean=[settings.mean] * 3, swapRB=settings.is_rgb)
        return np.ravel(self._session.run(None, {self._input: blob})[0]).astype(np.float32)


def _fix_weights(model: "ModelProto") -> None:
    """Older exports list their weights among the inputs, which stops ONNX Runtime from fusing layers."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [entry for entry in model.graph.input if entry.name not in weights]
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # the first in which weights need not be inputs
