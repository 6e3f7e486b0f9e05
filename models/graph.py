"""Edit an ONNX graph before it is run, and cache the result: importing the onnx package costs half a second."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx import ModelProto

DIGEST_BYTES = 32


def prepared_graph(path: Path, prepare: Callable[["ModelProto"], None]) -> bytes:
    """The model at `path` as `prepare` leaves it. A cache that is damaged or read-only only costs time."""
    original = path.read_bytes()
    key = hashlib.sha256(original)
    key.update(prepare.__name__.encode() + Path(inspect.getfile(prepare)).read_bytes())
    cached = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "doorsight", "graphs", key.hexdigest())
    with suppress(OSError, RuntimeError):  # Path raises RuntimeError for a user with no home
        stored = cached.expanduser().read_bytes()
        if _digest(graph := stored[DIGEST_BYTES:]) == stored[:DIGEST_BYTES]:
            return graph
    import onnx

    model = onnx.load_model_from_string(original)
    prepare(model)
    graph = bytes(model.SerializeToString())
    with suppress(OSError, RuntimeError):
        cached.expanduser().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        cached.expanduser().write_bytes(_digest(graph) + graph)
    return graph


def _digest(graph: bytes) -> bytes:
    return hashlib.sha256(graph).digest()
