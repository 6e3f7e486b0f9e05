"""A file of MQTT traffic: a header line, then each message as msgpack behind its length."""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from protocol.connection import Message
from protocol.errors import InputError

HEADER = b"doorsight traffic 1\n"
LENGTH = struct.Struct("<I")
MOST_ENTRY_BYTES = 2**17  # a message and its topic
_entry = msgspec.msgpack.Decoder(Message)


class DamagedRecordingError(InputError):
    """Everything before the place that it names was read."""


def create_recording(path: Path) -> BinaryIO:
    """Open a new file that only its owner can read."""
    try:
        stream = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", buffering=0)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a new file in a folder that you can write to.") from error
    _write(stream, HEADER, path)
    return stream


def write_messages(stream: BinaryIO, messages: Sequence[Message], path: Path) -> None:
    entries = map(msgspec.msgpack.encode, messages)
    _write(stream, b"".join(LENGTH.pack(len(entry)) + entry for entry in entries), path)


def read_messages(path: Path) -> Iterator[tuple[Message, float]]:
    """Yield each message with the share of the file that has been read."""
    try:
        with path.open("rb") as stream:
            if stream.read(len(HEADER)) != HEADER:
                raise InputError(f"{path} is not a recording. Give a file that `doorsight record` wrote.")
            size = max(path.stat().st_size, 1)
            yield from ((message, min(place / size, 1)) for message, place in _entries(stream, path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file that `doorsight record` wrote.") from error


def _entries(stream: BinaryIO, path: Path) -> Iterator[tuple[Message, int]]:
    place = len(HEADER)
    while prefix := stream.read(LENGTH.size):
        try:
            (length,) = LENGTH.unpack(prefix)
            message = _entry.decode(stream.read(min(length, MOST_ENTRY_BYTES)))
        except (struct.error, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedRecordingError(
                f"{path} is cut off or damaged at byte {place}. All before that was played; the rest needs a good copy."
            ) from error
        place += LENGTH.size + length
        yield message, place


def _write(stream: BinaryIO, data: bytes, path: Path) -> None:
    try:
        while data:
            data = data[stream.write(data) :]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. What was recorded until now can be replayed.") from error
