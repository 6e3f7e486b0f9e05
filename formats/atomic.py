"""Write a file that only its owner can read, and that appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from protocol.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Yield a UTF-8 stream whose text replaces `path` if the block ends without an error."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            with path.open("w", encoding="utf-8", newline="") as stream:
                yield stream
        else:
            with _draft(path.resolve()) as stream:
                yield stream
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose a place that you can write to.") from error


def private_folder(folder: Path) -> None:
    """Make sure that a folder for results exists and takes files, before the work that fills it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Choose a folder that you can write to.") from error


@contextmanager
def _draft(path: Path) -> Iterator[TextIO]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "w", encoding="utf-8", newline="") as stream:
            yield stream
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
