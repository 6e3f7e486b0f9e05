"""Erasures and withdrawals, kept beside the store so that restoring an older store cannot undo them."""

import secrets
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec

from central.store.disk import sync
from protocol.errors import InputError

FOLDER_NAME = "erasures"


class Erasure(msgspec.Struct, frozen=True, tag=True):
    """One erasure, in keyed hashes alone."""

    key: bytes  # the store that is restored may be older than the key of the store that erased
    ids: list[tuple[bytes, float, float]]  # each with the span of the erased holder
    marks: list[bytes]


class Withdrawal(msgspec.Struct, frozen=True, tag=True):
    key: bytes
    id: bytes
    time_s: float


Entry = Erasure | Withdrawal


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


def unsettled(db: sqlite3.Connection, state: Path) -> dict[str, Entry]:
    """The entries that this store has not carried out, by name."""
    settled = {name for (name,) in db.execute("SELECT name FROM finished_erasures")}
    return {file.stem: _read(file) for file in (state / FOLDER_NAME).glob("*.erasure") if file.stem not in settled}


def settle(db: sqlite3.Connection, names: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO finished_erasures VALUES (?)", [(name,) for name in names])


def _read(file: Path) -> Entry:
    try:
        entry: Entry = msgspec.msgpack.decode(file.read_bytes(), type=Entry)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{file}: {error}. Put back a good copy, or delete it and erase that person again.") from error
    return entry
