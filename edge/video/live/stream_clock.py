"""Give a live camera's packets the box's own time, since a camera's clock is anyone's guess."""

import math
import time
from collections.abc import Iterable, Iterator

from edge.video.live.errors import READ_TIMEOUT_S
from edge.video.stream import Packet, stamp
from edge.video.tracking.camera_tracker import LOOK_INTERVAL_S

# How much slower than the box's a camera's clock may run.
DRIFT = 0.002
# Packets pile up while a connection opens. They are held this long, so that the newest anchors them all.
SETTLE_S, MAX_HELD = 0.2, 200


class StreamClock:
    """Keeps the camera's spacing between frames, anchored by the packet that was delayed least."""

    def __init__(self) -> None:
        self.offset_s = math.inf
        self._last_s = 0.0

    def observe(self, stream_s: float, arrival_s: float) -> None:
        self.offset_s += DRIFT * max(0.0, arrival_s - self._last_s)
        self._last_s = arrival_s
        if not 0 <= arrival_s - stream_s - self.offset_s <= READ_TIMEOUT_S:
            self.offset_s = arrival_s - stream_s


def stamped(packets: Iterable[Packet], *, stills: bool) -> Iterator[Packet]:
    """`stills` says that each packet is a whole picture, as in MJPEG."""
    filled = (packet for packet in packets if packet.size)
    return _by_arrival(filled) if stills else _by_stream_time(filled)


def _by_arrival(packets: Iterable[Packet]) -> Iterator[Packet]:
    """Their time stamps are often made up. They are large, so those between looks are left out at once."""
    kept_s = 0.0
    for packet in packets:
        if (time_s := time.time()) // LOOK_INTERVAL_S != kept_s // LOOK_INTERVAL_S:
            stamp(packet, kept_s := time_s)
            yield packet


def _by_stream_time(packets: Iterable[Packet]) -> Iterator[Packet]:
    clock, opened_s = StreamClock(), time.monotonic()
    held: list[Packet] = []
    for packet in packets:
        held.append(packet)
        if packet.pts is not None:
            clock.observe(_stream_s(packet), time.time())
        if time.monotonic() - opened_s > SETTLE_S or len(held) == MAX_HELD:
            _stamp_all(held, clock)
            yield from held
            held.clear()


def _stamp_all(packets: list[Packet], clock: StreamClock) -> None:
    """One with no time stamp, as the first often is, takes the time of the next."""
    time_s = time.time()
    for packet in reversed(packets):
        time_s = time_s if packet.pts is None else _stream_s(packet) + clock.offset_s
        stamp(packet, time_s)


def _stream_s(packet: Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)
