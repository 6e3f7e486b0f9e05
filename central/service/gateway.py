"""Central's end of the broker: events in, receipts out."""

import time

from central.service.faults import FaultRegister, Part
from central.service.ingest import Ingest, receipts
from protocol.codec import encode
from protocol.connection import Connection
from protocol.topics import topic

# Raising it makes fewer commits under load, and holds the write lock for longer.
BATCH_MESSAGES = 1000
# The pause after a small commit. Raising it spares the disk on a site of many boxes, and delays each receipt.
GATHER_S = 0.01
# This many events in one turn are a backlog, and lengthen the turn. Raising its length drains a backlog faster,
# and delays alerts meanwhile.
BACKLOG_EVENTS, BACKLOG_TURN_S = 100, 1.0


class Gateway:
    def __init__(self, connection: Connection, ingest: Ingest, faults: FaultRegister) -> None:
        self._connection, self._ingest, self._faults = connection, ingest, faults

    def ingest_for(self, duration_s: float) -> None:
        """Store and receipt for this long, or for longer while a backlog pours in."""
        started_s, before = time.monotonic(), self._ingest.events_taken
        while (left_s := started_s + duration_s - time.monotonic()) > 0:
            messages = self._connection.receive(left_s, BATCH_MESSAGES)
            self._ingest.take(messages)
            if self._ingest.due(time.time()):
                self._commit()
                time.sleep(GATHER_S if len(messages) < BACKLOG_EVENTS else 0)
            if self._ingest.events_taken - before >= BACKLOG_EVENTS:
                duration_s = BACKLOG_TURN_S

    def _commit(self) -> None:
        # A commit that writes nothing succeeds on a full disk too, so it is no sign of recovery.
        with self._faults.surviving(Part.STORING if self._ingest.holds_events else Part.ANSWERING):
            for box, pending in self._ingest.commit(time.time()).items():
                for receipt in receipts(pending, self._connection.session, time.time()):
                    self._connection.publish(topic(box, "receipt"), encode(receipt))
