"""What central knows of each box, and the warnings that follow. It lives in memory, so a full disk can be told."""

import logging
import secrets
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from central.monitoring.certificates import expiry_warnings, pem_expiry_s
from central.monitoring.clocks import CLOCK_TOLERANCE_S, ClockMeasurement
from protocol.codec import MessageError
from protocol.health import OFF_STATES, STATUS_INTERVAL_S, UNANSWERED_S, BoxStatus, CentralStatus, DoorStatus

# Raising it rides out longer gaps in the network, and reports a dead box later.
SILENT_S = 6 * STATUS_INTERVAL_S
# How long a passing fault stays among the warnings. Raising it lets it be seen by those who look seldom.
REMEMBERED_S = 3600.0
State = Literal["online", "silent", "stopped", "lost"]
UNHEARD = "unheard"  # stands for the instance of a box that has not reported since central started

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BoxHealth:
    name: str
    state: State
    last_heard_s: float
    clock_error_s: float | None  # its clock less central's; None if unmeasured, or if it only reads files
    status: BoxStatus
    warnings: tuple[str, ...]
    certificate_expiry_s: float | None = None

    @property
    def reporting(self) -> bool:
        """Whether `status` is current."""
        return self.state == "online" and self.status.instance != UNHEARD

    @property
    def clock_wrong(self) -> bool:
        return abs(self.clock_error_s or 0) > CLOCK_TOLERANCE_S


@dataclass(frozen=True)
class DoorSource:
    box: str
    name: str
    working: bool
    problem: str = ""  # why it is not working, or what hampers it


class DoorHealth(DoorStatus, frozen=True, kw_only=True, omit_defaults=False):
    cameras: tuple[DoorSource, ...] = ()
    readers: tuple[DoorSource, ...] = ()  # logs among them

    @property
    def off(self) -> bool:
        return self.state in OFF_STATES


@dataclass(frozen=True)
class SiteHealth:
    warnings: tuple[str, ...] = ()  # central's own
    boxes: tuple[BoxHealth, ...] = ()
    stored: Mapping[str, int] = field(default_factory=dict)  # new tracks and signals by box, since the start
    set_aside: Mapping[tuple[str, str], int] = field(default_factory=dict)  # by box and reason
    doors: tuple[DoorHealth, ...] = ()  # worst first

    @property
    def all_warnings(self) -> tuple[str, ...]:
        return (
            *self.warnings,
            *(f"{box.name}: {warning}" for box in self.boxes for warning in box.warnings),
            *(f"Door {door.zone} is {door.state}. {door.reason} {door.remedy}" for door in self.doors if door.off),
        )


@dataclass
class _Record:
    heard_s: float
    status: BoxStatus = field(default_factory=lambda: BoxStatus(state="online", instance=UNHEARD))
    state: State = "online"
    former_instance: str = ""
    measured: ClockMeasurement | None = None
    duplicate_name_s: float | None = None
    doubted_s: float | None = None
    dropped_s: float | None = None
    damaged_s: float | None = None


class Fleet:
    """Safe to share between threads. `expected` boxes count as silent if they do not report soon after `now_s`."""

    def __init__(self, expected: Iterable[str], now_s: float) -> None:
        self.instance = secrets.token_hex(8)  # central's own
        self._other_central_s: float | None = None
        self._lock = threading.Lock()
        self._records = {box: _Record(now_s) for box in expected}
        self._stored: Counter[str] = Counter()
        self._set_aside: Counter[tuple[str, str]] = Counter()
        self._set_aside_s: defaultdict[tuple[str, str], float] = defaultdict(float)

    def hear(
        self, box: str, status: BoxStatus, measured: ClockMeasurement | None, now_s: float, *, retained: bool
    ) -> None:
        with self._lock:
            record = self._records.setdefault(box, _Record(now_s))
            if status.state == "lost":
                # The will of a process that has since been replaced can come late.
                if retained or status.instance == record.status.instance:
                    record.state = "lost"
                return
            if status.instance != record.status.instance:
                if status.instance == record.former_instance and not retained:  # restarts never alternate
                    record.duplicate_name_s = now_s
                record.former_instance, record.measured = record.status.instance, None
            if status.outbox.dropped > record.status.outbox.dropped:
                record.dropped_s = now_s
            if status.outbox.damaged > record.status.outbox.damaged:
                record.damaged_s = now_s
            if status.state == "stopped":
                status = _without_blame(status, record.status)
            record.status, record.state, record.heard_s = status, status.state, now_s
            record.measured = measured or record.measured
            record.doubted_s = now_s if measured and measured.doubts else record.doubted_s

    def hear_central(self, status: CentralStatus, now_s: float, *, retained: bool) -> None:
        if status.state == "online" and status.instance != self.instance and not retained:
            self._other_central_s = now_s

    def forget_absent(self, known: Container[str], now_s: float) -> None:
        """Drop the boxes that are neither known to the store nor online."""
        with self._lock:
            records = self._records.items()
            self._records = {box: each for box, each in records if box in known or _state(each, now_s) == "online"}

    def count_stored(self, box: str, count: int) -> None:
        with self._lock:
            self._stored[box] += count

    def count_set_aside(self, box: str, error: MessageError, now_s: float) -> None:
        with self._lock:
            self._set_aside[box, error.reason] += 1
            self._set_aside_s[box, error.reason] = now_s
            count = self._set_aside[box, error.reason]
        if count.bit_count() == 1:  # ever more seldom, so that a flood cannot fill the log
            log.warning("%s: set a message aside (%s); %d so far.", box, error, count)

    def health(self, now_s: float, own_warnings: Iterable[str] = ()) -> SiteHealth:
        with self._lock:
            records = sorted(self._records.items())
            in_use = Counter(r.status.models for _, r in records if r.status.models and r.state != "stopped")
            usual = next((models for models, _ in in_use.most_common(1)), None)
            boxes = tuple(_box_health(box, record, usual, now_s) for box, record in records)
            warnings = (*own_warnings, *self._traffic_warnings(now_s))
            return SiteHealth(warnings, boxes, dict(self._stored), dict(self._set_aside))

    def _traffic_warnings(self, now_s: float) -> Iterator[str]:
        if _recent(self._other_central_s, now_s):
            yield "Another central has been using this broker, and may have taken events meant for this one. Stop one."
        for (box, reason), count in sorted(self._set_aside.items()):
            if _recent(self._set_aside_s[box, reason], now_s):
                yield f"{box}: {count} {reason} messages were set aside."


def _without_blame(stopped: BoxStatus, before: BoxStatus) -> BoxStatus:
    """The signal that stops a box can reach its cameras first. One that ran until then did not fail."""
    ran = {source.name for source in before.sources if (source.role, source.state) == ("camera", "running")}
    sources = (replace(each, state="ended", problem="") if each.name in ran else each for each in stopped.sources)
    return replace(stopped, sources=tuple(sources))


def _state(record: _Record, now_s: float) -> State:
    return "silent" if record.state == "online" and now_s - record.heard_s > SILENT_S else record.state


def _box_health(name: str, record: _Record, usual_models: str | None, now_s: float) -> BoxHealth:
    status, state = record.status, _state(record, now_s)
    expiry_s = pem_expiry_s(status.certificate)
    warnings = (
        *_presence_warnings(state, record, now_s),
        *_clock_warnings(record, now_s),
        *_status_warnings(record, usual_models, now_s),
        *expiry_warnings("Its certificate", expiry_s, now_s),
    )
    error_s = record.measured.error_s if record.measured else None
    return BoxHealth(name, state, record.heard_s, error_s, status, warnings, expiry_s)


def _presence_warnings(state: State, record: _Record, now_s: float) -> Iterator[str]:
    if state in ("silent", "lost"):
        yield "It is not reporting. Check it, or run `doorsight forget-box` if it is gone."
    elif state == "stopped" and record.status.clock:
        yield "It was stopped. Start it, or run `doorsight forget-box` if it is gone."
    if _recent(record.duplicate_name_s, now_s):
        yield "Two boxes have been using this name. Give each its own with `doorsight add-box`."


def _clock_warnings(record: _Record, now_s: float) -> Iterator[str]:
    if record.measured and not record.measured.right:
        error_s, clock = record.measured.error_s, record.status.clock
        suspect = "It says that it is synchronised, so check central's too." if clock and clock.synchronised else ""
        yield (
            f"Its clock is {abs(error_s):.0f} s {'ahead of' if error_s > 0 else 'behind'} central's, so its zones "
            f"raise no alerts and teach nothing. {suspect or 'Set up time synchronisation on both.'}"
        )
    elif _recent(record.doubted_s, now_s):
        yield "Its clock jumped or was wrong in the last hour. That stretch raises no alerts."


def _status_warnings(record: _Record, usual_models: str | None, now_s: float) -> Iterator[str]:
    status, outbox = record.status, record.status.outbox
    if status.models and usual_models and status.models != usual_models:
        yield f"Its models ({status.models}) differ from the others' ({usual_models}): their faces are never compared."
    if outbox.problem:
        yield f"Its outbox cannot be written ({outbox.problem}). Free some of its disk."
    if outbox.unanswered_s > UNANSWERED_S:
        yield "Its events get no receipts. Check central's disk and the broker's ACL."
    if _recent(record.dropped_s, now_s):
        yield f"Its outbox has been full, and has dropped {outbox.dropped} events."
    if _recent(record.damaged_s, now_s):
        yield f"Its outbox has been damaged, and has lost {outbox.damaged} events. Check its disk, or replace its card."
    for source in status.sources:
        if source.state == "failing" or (source.problem and source.role == "camera"):
            yield f"{source.name}: {source.problem or 'failing'}"


def _recent(time_s: float | None, now_s: float) -> bool:
    return time_s is not None and now_s - time_s < REMEMBERED_S
