import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.codec import MessageError, decode, encode
from protocol.messages import MAX_MESSAGE_BYTES, VECTOR_DTYPE
from protocol.receipts import Doubt
from protocol.topics import Address, parse_topic
from tests.parcels import START_S, coverage, message, swipe, track

TRACKS, SIGNALS = Address("v1", "lobby", "track"), Address("v1", "lobby", "signal")


def with_vector(*values):
    return encode(track(1, vector=np.array(values, VECTOR_DTYPE).tobytes()))


@pytest.mark.parametrize("parcel", [track(1), track(1, descriptor=None), swipe(1), coverage(5), Doubt(1, 2)])
def test_decode_returns_what_was_encoded(parcel):
    sent = message(parcel)
    assert decode(parse_topic(sent.topic), sent.payload) == parcel


@pytest.mark.parametrize(
    ("address", "payload", "reason"),
    [
        (TRACKS, b"\xc1", "malformed"),
        (TRACKS, encode(swipe(1)), "malformed"),
        (TRACKS, with_vector(1, np.nan), "non-finite"),
        (TRACKS, with_vector(1, np.inf), "non-finite"),
        (TRACKS, with_vector(0, 0), "malformed"),
        (TRACKS, with_vector(1), "malformed"),
        (TRACKS, encode(track(1, vector=b"odd")), "malformed"),
        (TRACKS, encode(track(1, quality=float("nan"))), "malformed"),
        (TRACKS, encode(track(1, end_s=float("inf"))), "malformed"),
        (TRACKS, encode(track(1, end_s=START_S)), "malformed"),
        (TRACKS, encode(track(1, thumbnail=bytes(MAX_MESSAGE_BYTES))), "oversized"),
        (SIGNALS, encode(swipe(1)).replace(b'"badge":"', rb'"badge":"a\u0000'), "malformed"),
        (SIGNALS, encode(coverage(1, since=2)), "malformed"),
        (SIGNALS, b'{"type": "signal", "x": ' + b"[" * 16_000, "malformed"),
        (SIGNALS._replace(version="v2"), encode(swipe(1)), "wrong-version"),
        (SIGNALS._replace(box="two words"), encode(swipe(1)), "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_decode_refuses_with_a_reason(address, payload, reason):
    with pytest.raises(MessageError) as refusal:
        decode(address, payload)
    assert refusal.value.reason == reason


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from([track(1), swipe(1), coverage(5)]), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_a_damaged_message_is_refused_or_valid(parcel, place, damage):
    sent = message(parcel)
    address, payload = parse_topic(sent.topic), sent.payload[:place] + damage + sent.payload[place + len(damage) :]
    with contextlib.suppress(MessageError):
        decoded = decode(address, payload)
        assert decode(address, encode(decoded)) == decoded
