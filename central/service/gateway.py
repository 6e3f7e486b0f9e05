"""Central's end of the broker: events in; receipts and status out."""

import logging
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from central.config.daemon import CentralSettings
from central.config.policy import Policy
from central.monitoring.certificates import expiry_warnings, pem_expiry_s
from central.monitoring.health import Fleet, SiteHealth
from central.operations.boxes import unheard_names
from central.privacy.erasure import reapply
from central.service.ingest import Ingest, receipts
from central.service.maintenance import FaultRegister
from central.store.boxes import known_boxes
from protocol.codec import encode
from protocol.connection import Connection
from protocol.health import STATUS_INTERVAL_S, CentralStatus
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.settings import Broker
from protocol.topics import CENTRAL, topic

# Raising it makes fewer commits under load, and holds the write lock for longer.
BATCH_MESSAGES = 1000
# The pause after a small commit. Raising it spares the disk on a site of many boxes, and delays each receipt.
GATHER_S = 0.01
# This many events in one turn are a backlog, and lengthen the turn. Raising its length drains a backlog faster,
# and delays alerts meanwhile.
BACKLOG_EVENTS, BACKLOG_TURN_S = 100, 1.0
# How long ingest waits for another writer before it leaves a batch to be sent again.
LOCK_TIMEOUT_S = 10
# Raising it warns sooner; an erasure needs room for a copy of the store.
LOW_DISK_BYTES = 200e6

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CentralConfig:
    state: Path
    broker: Broker
    policy: Policy
    settings: CentralSettings
    roster: Path | None = None


class Gateway:
    def __init__(self, central: CentralConfig, db: sqlite3.Connection, connection: Connection) -> None:
        self._central, self._db, self._connection = central, db, connection
        self.faults = FaultRegister()
        with self.faults.surviving("Finishing an erasure"):
            reapply(db, central.state)
        self.other_warnings: tuple[str, ...] = ()
        self.boxes = known_boxes(db)
        self._unheard: list[str] = []
        self._fleet = Fleet([box for box, live in self.boxes.items() if live], time.time())
        self._ingest = Ingest(db, self._fleet, thumbnails=central.policy.privacy.thumbnails)
        self._expiries_s = dict(_own_certificates(central))
        self._reported = ("", 0.0)  # in which session, and when
        self._logged: set[str] = set()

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

    def notify(self, subject: str, payload: bytes, retain: bool) -> bool:
        return self._connection.publish(subject, payload, retain=retain, confirm=True)

    def health(self) -> SiteHealth:
        return self._fleet.health(time.time(), self._own_warnings(time.time()))

    def report_if_due(self) -> None:
        session, reported_s = self._reported
        if session != self._connection.session or time.monotonic() - reported_s >= STATUS_INTERVAL_S:
            self._reported = (self._connection.session, time.monotonic())
            with self.faults.surviving("Reading the store"):
                self.boxes, self._unheard = known_boxes(self._db), unheard_names(self._db, self._central.policy)
            self._fleet.forget_absent(self.boxes, time.time())
            self.report("online")

    def report(self, state: Literal["online", "stopped"]) -> None:
        warnings = self.health().all_warnings
        self._log_new([warning for warning in warnings if warning not in self.faults.warnings])
        status = CentralStatus(state=state, instance=self._fleet.instance, warnings=warnings)
        while len(payload := encode(status)) > MAX_MESSAGE_BYTES:
            status = replace(status, warnings=status.warnings[:-1])
        self._connection.publish(topic(CENTRAL, "status"), payload, retain=True)

    def _commit(self) -> None:
        # A commit that writes nothing succeeds on a full disk too, so it is no sign of recovery.
        with self.faults.surviving("Storing events" if self._ingest.holds_events else "Answering boxes"):
            for box, pending in self._ingest.commit(time.time()).items():
                for receipt in receipts(pending, self._connection.session, time.time()):
                    self._connection.publish(topic(box, "receipt"), encode(receipt))

    def _own_warnings(self, now_s: float) -> Iterator[str]:
        yield from (*self.faults.warnings, *self.other_warnings, *self._unheard)
        if problem := self._connection.problem:
            yield f"No connection to the broker at {self._connection.address}: {problem}."
        if (free_bytes := shutil.disk_usage(self._central.state).free) < LOW_DISK_BYTES:
            yield f"Central's disk has only {free_bytes / 1e6:.0f} MB free."
        expiries_s = {**self._expiries_s, "The broker's certificate": self._connection.broker_expiry_s}
        for subject, expiry_s in expiries_s.items():
            yield from expiry_warnings(subject, expiry_s, now_s)

    def _log_new(self, warnings: list[str]) -> None:
        """Log each warning once, however its figures change."""
        current = {re.sub(r" \d+ ", " ", warning): warning for warning in warnings}
        for key in current.keys() - self._logged:
            log.warning("%s", current[key])
        self._logged = set(current)


def _own_certificates(central: CentralConfig) -> Iterator[tuple[str, float | None]]:
    files = {
        "The certificate authority's certificate": central.broker.ca,
        "Central's certificate": central.broker.certificate,
        "The console's certificate": central.settings.certificate,
    }
    for subject, file in files.items():
        if file and file.is_file():
            yield subject, pem_expiry_s(file.read_text(encoding="latin-1"))
