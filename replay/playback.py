"""Play recorded traffic through outboxes, so that any speed loses nothing and gives the same result."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from edge.uplink import Uplink
from protocol.codec import MessageError, Parcel, decode
from protocol.connection import Message
from protocol.receipts import Receipt
from protocol.settings import Broker
from protocol.topics import CENTRAL, parse_topic
from replay.recording import DamagedRecordingError, read_messages

# Raising it makes fewer commits, and holds more in memory.
PARCELS_AT_ONCE = 500
CAP_BYTES = 40 * 10**6  # each box's; playing waits at half of it
SHORTEST_PAUSE_S = 0.01


def play(path: Path, broker: Broker, speed: float, progress: Callable[[float], None]) -> int:
    """Send a recording's events as their boxes, and return how many. A `speed` of 0 makes no pauses."""
    with ExitStack() as stack:
        boxes = _Boxes(broker, stack)
        try:
            for message in _paced(read_messages(path), speed, boxes.flush, progress):
                boxes.take(message)
        except DamagedRecordingError:
            boxes.drain()
            raise
        boxes.drain()
        return boxes.count


class _Boxes:
    def __init__(self, broker: Broker, stack: ExitStack) -> None:
        self._broker, self._stack = broker, stack
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doorsight-")))
        self._uplinks: dict[str, Uplink] = {}
        self._held: defaultdict[str, list[Parcel]] = defaultdict(list)
        self.count = 0

    def take(self, message: Message) -> None:
        for box, parcel in _parcels(message):
            self._held[box].append(parcel)
            self.count += 1
            if self.count % PARCELS_AT_ONCE == 0:
                self.flush()

    def flush(self) -> None:
        for box, parcels in self._held.items():
            if box not in self._uplinks:
                uplink = Uplink(box, self._broker, self._folder / str(len(self._uplinks)), cap_bytes=CAP_BYTES)
                self._uplinks[box] = self._stack.enter_context(uplink)
            self._uplinks[box].send("recording", parcels)
        self._held.clear()

    def drain(self) -> None:
        self.flush()
        for uplink in self._uplinks.values():
            uplink.drain()


def _paced(
    entries: Iterable[tuple[Message, float]],
    speed: float,
    before_pause: Callable[[], None],
    progress: Callable[[float], None],
) -> Iterator[Message]:
    due_s, previous_s = time.monotonic(), None
    for message, share in entries:
        if speed and previous_s is not None:
            due_s += max(0, message.received_s - previous_s) / speed
        if due_s - time.monotonic() > SHORTEST_PAUSE_S:
            before_pause()
            time.sleep(max(0, due_s - time.monotonic()))
        previous_s = message.received_s
        progress(share)
        yield message


def _parcels(message: Message) -> Sequence[tuple[str, Parcel]]:
    """A status tells of a clock long gone, so the doubts that central drew from it are played in its place."""
    address = parse_topic(message.topic)
    if address is None or address.box == CENTRAL or address.kind == "status":
        return ()
    try:
        content = decode(address, message.payload)
    except MessageError:  # central set it aside too
        return ()
    if isinstance(content, Receipt):
        return [(address.box, doubt) for doubt in content.doubts]
    return [(address.box, content)] if isinstance(content, Parcel) else ()
