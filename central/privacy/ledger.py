"""Erasures and withdrawals, kept beside the store so that restoring an older store cannot undo them."""

import secrets
import sqlite3
from pathlib import Path

import msgspec

from central.store.erasure import finished_entries
from formats.atomic import replacing_bytes
from protocol.errors import InputError

FOLDER_NAME = "erasures"


class ErasureEntry(msgspec.Struct, frozen=True, tag="Erasure"):
    """One erasure, in keyed hashes alone."""

    key: bytes  # the store that is restored may be older than the key of the store that erased
    ids: list[tuple[bytes, float, float]]  # each with the span of the erased holder
    marks: list[bytes]


class WithdrawalEntry(msgspec.Struct, frozen=True, tag="Withdrawal"):
    key: bytes
    id: bytes
    time_s: float


Entry = ErasureEntry | WithdrawalEntry


def append(state: Path, entry: Entry) -> str:
    """Put an entry on disk for good, and return its name."""
    name = secrets.token_hex(8)
    with replacing_bytes(state / FOLDER_NAME / f"{name}.erasure") as stream:
        stream.write(msgspec.msgpack.encode(entry))
    return name


def unsettled(db: sqlite3.Connection, state: Path) -> dict[str, Entry]:
    """The entries that this store has not carried out, by name."""
    settled = finished_entries(db)
    return {file.stem: _read(file) for file in (state / FOLDER_NAME).glob("*.erasure") if file.stem not in settled}


def _read(file: Path) -> Entry:
    try:
        entry: Entry = msgspec.msgpack.decode(file.read_bytes(), type=Entry)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{file}: {error}. Put back a good copy, or delete it and erase that person again.") from error
    return entry
