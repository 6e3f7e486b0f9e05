"""The record of erasures, kept beside the store so that restoring an older store cannot undo them."""

import secrets
from pathlib import Path

import msgspec

from central.store.disk import sync
from protocol.errors import InputError

FOLDER_NAME = "erasures"


class Entry(msgspec.Struct, frozen=True):
    """One erasure, in keyed hashes alone."""

    key: bytes  # the store that is restored may be older than the key of the store that erased
    ids: list[tuple[bytes, float, float]]  # each with the span of the erased holder
    marks: list[bytes]


def append(state: Path, entry: Entry) -> str:
    """Put an entry on disk for good, and return its name."""
    folder = state / FOLDER_NAME
    folder.mkdir(mode=0o700, exist_ok=True)
    draft = folder / f"{secrets.token_hex(8)}.draft"
    draft.write_bytes(msgspec.msgpack.encode(entry))
    sync(draft)
    draft.rename(draft.with_suffix(".erasure"))
    sync(folder)
    return draft.stem


def names(state: Path) -> set[str]:
    return {file.stem for file in (state / FOLDER_NAME).glob("*.erasure")}


def read(state: Path, name: str) -> Entry:
    file = state / FOLDER_NAME / f"{name}.erasure"
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=Entry)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{file}: {error}. Put back a good copy, or delete it and erase that person again.") from error
