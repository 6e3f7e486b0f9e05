"""Carry an outbox's events to central, again and again until each is receipted."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from edge.outbox import DEFAULT_CAP_BYTES, DiskError, Outbox
from edge.reporter import Reporter
from protocol.codec import MessageError, Parcel, decode
from protocol.connection import Connection, Message
from protocol.errors import InputError
from protocol.receipts import Receipt
from protocol.settings import Broker
from protocol.topics import CENTRAL, VERSION, Address, topic

# Raising it drains a backlog faster over a slow link, and puts more of it ahead of a live event.
WINDOW = 256
# Raising it sends fewer repeats to a busy central, and mends a loss later.
RESEND_S = 5.0
KNOCK_INTERVAL_S = 0.5
IDLE_S = 0.25
# Raising it lets a one-off command outwait a busier central, and reports an absent one later.
PATIENCE_S = 60.0

log = logging.getLogger(__name__)


class Uplink:
    """A context manager that owns an outbox, a connection and the thread between them.

    Without `reporter` it sends no status, so a one-off command can use a running box's name.
    """

    def __init__(
        self,
        box: str,
        broker: Broker,
        folder: Path,
        *,
        cap_bytes: int = DEFAULT_CAP_BYTES,
        reporter: Callable[[Outbox], Reporter] | None = None,
    ) -> None:
        if box == CENTRAL:
            raise InputError(f"A box cannot be named {CENTRAL!r}. Give it another name.")
        self._box = box
        self.outbox = Outbox(folder, cap_bytes)
        self._reporter = reporter(self.outbox) if reporter else None
        will = (topic(box, "status"), self._reporter.will) if self._reporter else None
        self.connection = Connection(broker, [topic(box, "receipt")], will)
        self.turned_s = time.monotonic()  # when the thread last went round
        self._sent: dict[str, float] = {}  # digests awaiting a receipt, oldest first
        self._session = self._central_session = ""  # the second is empty until central answers
        self._knocked_s = self._heard_s = self._settled_s = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)

    def __enter__(self) -> Self:
        self.connection.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.connection.wake()
        self._thread.join()
        if self._reporter:
            self.connection.publish(topic(self._box, "status"), self._reporter.status("stopped"), retain=True)
        self.connection.__exit__()
        self.outbox.close()

    @property
    def drained(self) -> bool:
        self.check()
        return self.outbox.empty

    def check(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the uplink's thread has ended")

    def send(self, feed: str, parcels: Sequence[Parcel]) -> None:
        """Keep the parcels, waiting for as long as `offer` declines them."""
        started_s = time.monotonic()
        while not self.offer(feed, parcels, None, live=False):
            self._wait(started_s)

    def drain(self) -> None:
        """Wait until everything is receipted."""
        started_s = time.monotonic()
        while not self.drained:
            self._wait(started_s)

    def offer(self, feed: str, parcels: Sequence[Parcel], bookmark: tuple[str, str] | None, *, live: bool) -> bool:
        """Keep the parcels, unless the disk is full, or the outbox is half full and they are not `live`."""
        try:
            if not live and self.outbox.crowded:
                return False
            self.outbox.add(feed, parcels, bookmark, live=live)
        except DiskError:
            return False
        self.connection.wake()
        return True

    def _wait(self, started_s: float) -> None:
        """Pause for a one-off command, which gives up where a daemon would go on trying."""
        self.check()
        if time.monotonic() - max(started_s, self._settled_s) > PATIENCE_S:
            cause = self.connection.problem or self.outbox.health().problem or "no receipts came"
            raise InputError(
                f"Not everything reached central through {self.connection.address}: {cause}. Check that the broker "
                f"and central are running and that these credentials may speak as {self._box}, then run this again."
            )
        time.sleep(0.02)

    def _run(self) -> None:
        while not self._closing.is_set():
            messages = self.connection.receive(IDLE_S)
            if self.connection.session != self._session:
                self._session = self.connection.session
                self._start_over("")
                if self._reporter:  # the broker may hold the last will
                    self._reporter.hurry()
            self._settle([receipt for message in messages if (receipt := self._read(message))])
            if self._reporter and (status := self._reporter.due_status()):
                self.connection.publish(topic(self._box, "status"), status, retain=True)
            self._expire()
            if self._central_session:
                self._send()
            else:
                self._knock()
            self.turned_s = time.monotonic()

    def _start_over(self, central_session: str) -> None:
        self._central_session, self._knocked_s = central_session, 0.0
        self._sent.clear()

    def _read(self, message: Message) -> Receipt | None:
        if message.topic != topic(self._box, "receipt"):  # amqtt hands a returning client others' retained messages
            return None
        try:
            receipt = decode(Address(VERSION, self._box, "receipt"), message.payload)
        except MessageError as error:
            log.warning("Ignored a receipt (%s).", error)
            return None
        return receipt if isinstance(receipt, Receipt) and not message.retained else None

    def _settle(self, receipts: Sequence[Receipt]) -> None:
        for receipt in receipts:
            self._heard_s = time.monotonic()
            if receipt.session != self._central_session:
                self._start_over(receipt.session)
            if self._reporter:
                self._reporter.hear(receipt)
        stored = [name for receipt in receipts for name in receipt.stored]
        refused = [name for receipt in receipts for name in receipt.refused]
        with suppress(DiskError):  # they stay, and are sent again when their time is up
            if stored or refused:
                self.outbox.settle(stored, refused)
                self._settled_s = time.monotonic()
            for name in (*stored, *refused):
                self._sent.pop(name, None)

    def _expire(self) -> None:
        limit_s = time.monotonic() - RESEND_S
        if self._sent and next(iter(self._sent.values())) < limit_s:
            self._sent = {name: sent_s for name, sent_s in self._sent.items() if sent_s >= limit_s}
            if self._heard_s < limit_s:
                self._central_session = ""

    def _knock(self) -> None:
        """Ask with an empty message whether central is there, rather than send faces into the void."""
        if time.monotonic() - self._knocked_s >= KNOCK_INTERVAL_S:
            self._knocked_s = time.monotonic()
            self.connection.publish(topic(self._box, "signal"), b"")

    def _send(self) -> None:
        if len(self._sent) > WINDOW * 3 // 4:
            return
        rows = self.outbox.due(WINDOW - len(self._sent), self._sent)
        if self._reporter and not self._reporter.cleared():
            return
        for row in rows:
            if self.connection.publish(topic(self._box, "track" if row.kind == "track" else "signal"), row.payload):
                self._sent[row.digest] = time.monotonic()
