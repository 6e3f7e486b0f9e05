"""Central's view of the site's health, for the console, the metrics, the log and the status topic."""

import logging
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import msgspec

from central.config.daemon import CentralConfig
from central.monitoring.certificates import expiry_warnings, pem_expiry_s
from central.monitoring.door_monitor import DoorMonitor
from central.monitoring.doors import DoorFault
from central.monitoring.health import BoxHealth, Fleet, SiteHealth
from central.operations.boxes import unheard_names
from central.operations.repair import repair_warnings
from central.service.faults import FaultRegister, Part
from central.store.boxes import known_boxes
from central.store.rebuilds import rebuild_warnings
from central.store.totals import count_failed_rebuilds
from protocol.codec import encode
from protocol.connection import Connection
from protocol.health import STATUS_INTERVAL_S, BoxStatus, CentralStatus, DoorStatus, SourceHealth
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.topics import CENTRAL, topic

# Raising it warns sooner; an erasure needs room for a copy of the store.
LOW_DISK_BYTES = 200e6
VITAL_PARTS = (Part.STORING, Part.CONCLUDING)  # no door raises alerts while one of them fails

log = logging.getLogger(__name__)


class StatusReporter:
    """`health` may be called from any thread. `pushed` gives the sources that post to central itself."""

    def __init__(
        self,
        central: CentralConfig,
        db: sqlite3.Connection,
        connection: Connection,
        faults: FaultRegister,
        pushed: Callable[[], Sequence[SourceHealth]] = tuple,
    ) -> None:
        self._central, self._db, self._connection, self._faults, self._pushed = central, db, connection, faults, pushed
        self.boxes = known_boxes(db)
        self.fleet = Fleet([box for box, live in self.boxes.items() if live], time.time())
        self.other_warnings: Sequence[str] = ()  # from the daemon's other parts
        self._monitor = DoorMonitor(db, central.policy)
        self._stored_warnings: list[str] = []
        self._expiries_s = dict(_own_certificates(central))
        self._reported = ("", 0.0)  # in which session, and when
        self._logged: set[str] = set()

    def health(self) -> SiteHealth:
        return replace(self.fleet.health(time.time(), self._own_warnings(time.time())), doors=self._monitor.doors)

    def report_if_due(self) -> None:
        session, reported_s = self._reported
        if session != self._connection.session or time.monotonic() - reported_s >= STATUS_INTERVAL_S:
            self._reported = (self._connection.session, time.monotonic())
            self.survey(time.time())
            self.report("online")

    def survey(self, now_s: float) -> None:
        """Bring the boxes, the doors and the warnings up to date with the store."""
        with self._faults.surviving(Part.READING):
            self.boxes = known_boxes(self._db)
            self.fleet.forget_absent(self.boxes, now_s)
            self._stored_warnings = [
                *repair_warnings(self._central.state),
                *rebuild_warnings(self._db),
                *unheard_names(self._db, self._central.policy, self._central.destinations),
            ]
            self._monitor.assess(self._live_boxes(now_s), list(self._site_faults()), now_s)
            with self._faults.surviving(Part.RECORDING):
                self._monitor.record(now_s)

    def report(self, state: Literal["online", "stopped"]) -> None:
        health = self.health()
        self._log_new([warning for warning in health.all_warnings if warning not in self._faults.warnings])
        doors = msgspec.convert(health.doors, tuple[DoorStatus, ...], from_attributes=True) if state == "online" else ()
        status = CentralStatus(state=state, instance=self.fleet.instance, warnings=health.all_warnings, doors=doors)
        self._connection.publish(topic(CENTRAL, "status"), _fitted(status), retain=True)

    def _live_boxes(self, now_s: float) -> dict[str, BoxHealth]:
        own = BoxStatus(state="online", instance=self.fleet.instance, sources=tuple(self._pushed()))
        live = {box.name: box for box in self.fleet.health(now_s).boxes if self.boxes.get(box.name)}
        return live | {CENTRAL: BoxHealth(CENTRAL, "online", now_s, None, own, ())}

    def _site_faults(self) -> Iterator[DoorFault]:
        if self._connection.problem:
            yield DoorFault("blind", "Central cannot reach the broker.", "Start the broker, or mend the network to it.")
        for part in filter(self._faults.failing, VITAL_PARTS):
            yield DoorFault("blind", f"{part} is failing on central.", "Check central's disk and its log.")
        if count_failed_rebuilds(self._db):
            yield DoorFault("impaired", "Central's rebuilds are failing, so it learns nothing.", "See central's log.")

    def _own_warnings(self, now_s: float) -> Iterator[str]:
        yield from (*self._faults.warnings, *self.other_warnings, *self._stored_warnings)
        yield from (f"{source.name}: {source.problem}" for source in self._pushed() if source.state == "failing")
        if problem := self._connection.problem:
            yield f"No connection to the broker at {self._connection.address}: {problem}."
        if (free_bytes := shutil.disk_usage(self._central.state).free) < LOW_DISK_BYTES:
            yield f"Central's disk has only {free_bytes / 1e6:.0f} MB free."
        expiries_s = {**self._expiries_s, "The broker's certificate": self._connection.broker_expiry_s}
        for subject, expiry_s in expiries_s.items():
            yield from expiry_warnings(subject, expiry_s, now_s)

    def _log_new(self, warnings: list[str]) -> None:
        """Log each warning once, however its figures change."""
        current = {re.sub(r"\b\d+ ", "", warning): warning for warning in warnings}
        for key in current.keys() - self._logged:
            log.warning("%s", current[key])
        self._logged = set(current)


def _fitted(status: CentralStatus) -> bytes:
    """Encode it as one message. Past that size, the last warnings go first, and then the healthiest doors."""
    while len(payload := encode(status)) > MAX_MESSAGE_BYTES:
        field = "warnings" if len(status.warnings) > 10 or not status.doors else "doors"
        status = msgspec.structs.replace(status, **{field: getattr(status, field)[:-1]})
    return payload


def _own_certificates(central: CentralConfig) -> Iterator[tuple[str, float | None]]:
    files = {
        "The certificate authority's certificate": central.broker.ca,
        "Central's certificate": central.broker.certificate,
        "The console's certificate": central.settings.certificate,
    }
    for subject, file in files.items():
        if file and file.is_file():
            yield subject, pem_expiry_s(file.read_text(encoding="latin-1"))
