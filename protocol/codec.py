"""Messages to bytes and back. Everything that arrives is validated here, once."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
import numpy as np

from protocol.health import BoxStatus, CentralStatus
from protocol.messages import MAX_MESSAGE_BYTES, VECTOR_DTYPE, Coverage, Event, Signal, Track
from protocol.receipts import Doubt, Receipt
from protocol.topics import CENTRAL, VERSION, Address, is_name

Parcel = Event | Doubt  # what an outbox carries
Decoded = TypeVar("Decoded")

VECTOR_SIZES = range(2, 4097)
# How far a vector's squared length may be from 1. Half precision alone moves it by about 0.001.
LENGTH_TOLERANCE = 0.05

_track: Callable[[bytes], Track] = msgspec.msgpack.Decoder(Track).decode
_signal: Callable[[bytes], Signal | Coverage | Doubt] = msgspec.json.Decoder(Signal | Coverage | Doubt).decode
_receipt = msgspec.json.Decoder(Receipt).decode
_box_status = msgspec.json.Decoder(BoxStatus).decode
_central_status = msgspec.json.Decoder(CentralStatus).decode


class MessageError(Exception):
    """A message cannot be used. `reason` is one of a few words, fit for a metric's label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail[:120]}")
        self.reason = reason


def encode(message: Parcel | Receipt | BoxStatus | CentralStatus) -> bytes:
    return msgspec.msgpack.encode(message) if isinstance(message, Track) else msgspec.json.encode(message)


def decode(address: Address, payload: bytes) -> Parcel | Receipt | BoxStatus | CentralStatus:
    """Read a track, signal, status or receipt topic's message, or raise `MessageError`."""
    if address.version != VERSION:
        raise MessageError("wrong-version", f"this Doorsight speaks {VERSION}")
    if not is_name(address.box):
        raise MessageError("malformed", "its topic names no box")
    if len(payload) > MAX_MESSAGE_BYTES:
        raise MessageError("oversized", f"more than {MAX_MESSAGE_BYTES} bytes")
    match address.kind:
        case "status":
            return _parse(_central_status, payload) if address.box == CENTRAL else _parse(_box_status, payload)
        case "receipt":
            return _parse(_receipt, payload)
        case "track":
            return _checked(_parse(_track, payload))
        case "signal":
            return _checked(_parse(_signal, payload))
    raise MessageError("malformed", "an unknown topic")


def times_of(parcel: Parcel) -> tuple[float, float]:
    return (parcel.start_s, parcel.end_s) if isinstance(parcel, Track | Signal) else (parcel.since_s, parcel.until_s)


def _parse(parser: Callable[[bytes], Decoded], payload: bytes) -> Decoded:
    try:
        return parser(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MessageError("malformed", str(error)) from error


def _checked(parcel: Parcel) -> Parcel:
    start_s, end_s = times_of(parcel)
    if not start_s <= (parcel.time_s if isinstance(parcel, Track) else start_s) <= end_s:
        raise MessageError("malformed", "its times are out of order")
    if isinstance(parcel, Track) and parcel.descriptor:
        _check_vector(parcel.descriptor.vector)
    return parcel


def _check_vector(packed: bytes) -> None:
    size, spare_bytes = divmod(len(packed), np.dtype(VECTOR_DTYPE).itemsize)
    if spare_bytes or size not in VECTOR_SIZES:
        raise MessageError("malformed", f"a vector of {len(packed)} bytes")
    vector = np.frombuffer(packed, VECTOR_DTYPE).astype(np.float32)
    if not np.isfinite(vector).all():
        raise MessageError("non-finite", "its vector holds NaN or infinity")
    if abs(vector @ vector - 1) > LENGTH_TOLERANCE:
        raise MessageError("malformed", "its vector is not of unit length")
