"""ONNX Runtime as a camera box needs it: one thread, no spinning, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnxruntime
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from models.errors import ModelError

_ERRORS_ONLY = 3
_LOAD_ERRORS = (
    DecodeError,
    IndexError,
    ValueError,
    failures.Fail,
    failures.InvalidArgument,
    failures.InvalidGraph,
    failures.InvalidProtobuf,
    failures.NotImplemented,
    failures.RuntimeException,
)


def open_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # one is kept for each input size, and a detector's windows come in many
    options.log_severity_level = _ERRORS_ONLY
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


@contextmanager
def blamed_on(path: Path, wanted: str) -> Iterator[None]:
    """Turn a failure to load or first run a model into a ModelError."""
    try:
        yield
    except _LOAD_ERRORS as error:
        raise ModelError(f"{path}: not {wanted} ({' '.join(str(error).split())}). Replace the file.") from error
