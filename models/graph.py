"""Read an ONNX file without importing the onnx package, whose start costs half a second of CPU."""

import runpy
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def read_graph(path: Path) -> "ModelProto":
    model: ModelProto = _schema()["ModelProto"].FromString(path.read_bytes())
    return model


@cache
def _schema() -> dict[str, Any]:
    """The package's generated protobuf module, which needs nothing else of it."""
    return runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
