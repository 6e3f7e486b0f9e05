"""Write a file that only its owner can read, that appears whole or not at all, and that outlives a power cut."""

import io
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from protocol.errors import InputError

OWN_FILES = Path("/proc/self/fd")


@contextmanager
def replacing_bytes(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` if the block ends without an error."""
    try:
        is_device = path.exists() and not path.is_file()  # such as /dev/stdout, which must not be replaced
        with path.open("wb") if is_device else _draft(path.resolve()) as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose a place that you can write to.") from error


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """`replacing_bytes` for UTF-8 text."""
    with replacing_bytes(path) as binary:
        stream = io.TextIOWrapper(binary, encoding="utf-8", newline="")
        yield stream
        stream.detach()


def private_folder(folder: Path) -> None:
    """Make sure that a folder for results exists and takes files, before the work that fills it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Choose a folder that you can write to.") from error


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(draft: Path, path: Path) -> None:
    sync(draft)
    draft.replace(path)
    with suppress(OSError):  # some network shares cannot flush a folder
        sync(path.parent)


@contextmanager
def _draft(path: Path) -> Iterator[BinaryIO]:
    """Where the file system allows, the draft has no name until it is whole, so that a kill leaves nothing behind."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with _open_nameless(path.parent) or open(draft, "xb", opener=partial(os.open, mode=0o600)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if not draft.exists():  # the unused descriptor makes Python call linkat, which follows the link
                os.link(f"{OWN_FILES}/{stream.fileno()}", draft, src_dir_fd=stream.fileno())
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> BinaryIO | None:
    if hasattr(os, "O_TMPFILE") and OWN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600), "wb")
    return None
