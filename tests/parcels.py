"""Small valid events, and messages that carry them."""

import time

import numpy as np

from protocol.codec import encode
from protocol.connection import Message
from protocol.messages import VECTOR_DTYPE, Coverage, Descriptor, Signal, Track
from protocol.topics import topic

START_S = 1_790_000_000.0


def unit_vector(seed=0, size=64):
    vector = np.random.default_rng(seed).normal(size=size)
    return (vector / np.linalg.norm(vector)).astype(VECTOR_DTYPE).tobytes()


def track(number, *, vector=None, **changes):
    time_s = changes.pop("time_s", START_S + number)
    facts = {"name": f"t{number}", "camera": "north", "zone": "north", "box": (0, 0, 80, 80), "quality": 0.9}
    times = {"start_s": time_s - 1, "end_s": time_s + 1, "time_s": time_s}
    descriptor = Descriptor("test", unit_vector(number) if vector is None else vector, b"")
    return Track(**{**facts, **times, "descriptor": descriptor, **changes})


def swipe(number, *, badge="4711", time_s=None):
    time_s = time_s or START_S + number
    return Signal(name=f"s{number}", badge=badge, zone="north", start_s=time_s, end_s=time_s)


def coverage(until, *, since=0, source="reader", role="swipe"):
    return Coverage(source=source, role=role, zones=("north",), since_s=START_S + since, until_s=START_S + until)


def message(parcel, box="lobby"):
    return Message(topic(box, "track" if isinstance(parcel, Track) else "signal"), encode(parcel), False, time.time())
