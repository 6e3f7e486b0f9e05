"""Turn a batch of messages into one commit, and then into receipts."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from central.monitoring.clocks import ClockMeasurement, measure_clock, record_doubt
from central.monitoring.health import Fleet
from central.privacy.tombstones import surviving
from central.store.boxes import note_box
from central.store.database import transaction
from central.store.events import store_events, stored_vector_bytes
from protocol.codec import MessageError, decode
from protocol.connection import Message
from protocol.health import BoxStatus, CentralStatus
from protocol.messages import Coverage, Descriptor, Event, Signal, Track
from protocol.receipts import Doubt, Receipt, digest
from protocol.topics import VERSION, Address, is_name, parse_topic

DIGESTS_PER_RECEIPT = 200  # stored and refused each; with its doubts, a receipt then fits one message
# Live coverage never stops, and matters only while an observation may be open. Once no event has come for
# QUIET_S, it is committed every LAZY_S. Raising LAZY_S spares the disk; it must stay under a box's time to resend.
QUIET_S = 120.0
LAZY_S = 2.0


@dataclass
class PendingWrite:
    """What one box has sent since the last commit."""

    events: list[Event] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    stored: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    status: BoxStatus | None = None
    measured: ClockMeasurement | None = None


class Ingest:
    def __init__(self, db: sqlite3.Connection, fleet: Fleet, *, thumbnails: bool) -> None:
        self._db, self._fleet, self._thumbnails = db, fleet, thumbnails
        self._pending: defaultdict[str, PendingWrite] = defaultdict(PendingWrite)
        self._vector_bytes: dict[str, int] = {}
        self._event_s = self._committed_s = 0.0
        self._urgent = False
        self.events_taken = 0  # coverage aside

    def take(self, messages: Sequence[Message]) -> None:
        for message in messages:
            address = parse_topic(message.topic)
            if address is None:
                continue
            try:
                self._take(address, message)
            except MessageError as error:
                self._set_aside(address, message, error)

    @property
    def holds_events(self) -> bool:
        return any(pending.events for pending in self._pending.values())

    def due(self, now_s: float) -> bool:
        quiet = not self._urgent and now_s - self._event_s > QUIET_S
        return bool(self._pending) and not (quiet and 0 <= now_s - self._committed_s < LAZY_S)

    def commit(self, now_s: float) -> dict[str, PendingWrite]:
        """Store all that was taken, or raise and forget it: the boxes still have it."""
        batch, self._pending, self._urgent, self._committed_s = self._pending, defaultdict(PendingWrite), False, now_s
        with transaction(self._db):
            new = {box: self._store(box, pending, now_s) for box, pending in batch.items()}
        for box, count in new.items():
            self._fleet.count_stored(box, count)
        return batch

    def _take(self, address: Address, message: Message) -> None:
        if not message.payload and address.version == VERSION and is_name(address.box):
            if address.kind != "status":  # a box asks whether central is there; an empty receipt says so
                self._pending.setdefault(address.box, PendingWrite())
                self._urgent = True
            return
        content = decode(address, message.payload)
        if isinstance(content, BoxStatus):
            self._take_status(address.box, content, message)
        elif isinstance(content, CentralStatus):
            self._fleet.hear_central(content, message.received_s, retained=message.retained)
        elif isinstance(content, Track | Signal | Coverage | Doubt):
            self._take_parcel(address.box, content, message)

    def _take_parcel(self, box: str, parcel: Event | Doubt, message: Message) -> None:
        if isinstance(parcel, Track):
            if parcel.descriptor:
                self._check_size(parcel.descriptor)
            parcel = parcel if self._thumbnails else replace(parcel, thumbnail=b"")
        pending = self._pending[box]
        pending.stored.append(digest(message.payload))
        if isinstance(parcel, Doubt):
            pending.doubts.append(parcel)
        else:
            pending.events.append(parcel)
        if not isinstance(parcel, Coverage):
            self._event_s = message.received_s
            self.events_taken += 1

    def _take_status(self, box: str, status: BoxStatus, message: Message) -> None:
        measured = measure_clock(status.clock, message.received_s) if status.clock and not message.retained else None
        self._fleet.hear(box, status, measured, message.received_s, retained=message.retained)
        pending, self._urgent = self._pending[box], True
        if status.state != "lost" and not message.retained:
            pending.status = status
        if measured:
            pending.measured = measured
            pending.doubts += measured.doubts
            pending.stored.append(digest(message.payload))

    def _check_size(self, descriptor: Descriptor) -> None:
        if descriptor.model not in self._vector_bytes:
            stored = stored_vector_bytes(self._db, descriptor.model)
            self._vector_bytes[descriptor.model] = stored or len(descriptor.vector)
        if len(descriptor.vector) != self._vector_bytes[descriptor.model]:
            raise MessageError("malformed", "its vector differs in length from its model's others")

    def _set_aside(self, address: Address, message: Message, error: MessageError) -> None:
        """Count a message and keep none of it. Another version's gets no receipt, so its box holds on to it."""
        named = is_name(address.box)
        self._fleet.count_set_aside(address.box if named else "unnamed", error, message.received_s)
        if named and address.version == VERSION:
            self._pending[address.box].refused.append(digest(message.payload))
            self._urgent = True

    def _store(self, box: str, pending: PendingWrite, now_s: float) -> int:
        for doubt in pending.doubts:
            record_doubt(self._db, box, doubt)
        if pending.status:
            note_box(self._db, box, live=pending.status.clock is not None)
        return store_events(self._db, box, surviving(self._db, pending.events), now_s) if pending.events else 0


def receipts(pending: PendingWrite, session: str, now_s: float) -> Iterator[Receipt]:
    """At least one, since even an empty receipt tells a box that central is there and what its clock reads."""
    step = DIGESTS_PER_RECEIPT
    for start in range(0, max(len(pending.stored), len(pending.refused), 1), step):
        yield Receipt(
            session=session,
            clock_s=now_s,
            stored=tuple(pending.stored[start : start + step]),
            refused=tuple(pending.refused[start : start + step]),
            clock_right=bool(pending.measured and pending.measured.right),
            doubts=pending.measured.doubts if pending.measured else (),
        )
