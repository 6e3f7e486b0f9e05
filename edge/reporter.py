"""A box's status messages, and the clearance to send that central gives by receipting one."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from edge.clock import SAVE_INTERVAL_S, ClockLog, read_clocks
from edge.outbox import DiskError, Outbox
from protocol.codec import encode
from protocol.health import CLEARANCE_S, STATUS_INTERVAL_S, UNANSWERED_S, BoxStatus, Clock, SourceHealth
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.receipts import Receipt, digest

CLOCK_BOOKMARK = "doorsight:clock"
UNCLEARED_INTERVAL_S = 1.0
MOST_PROBLEM_LETTERS = 300

log = logging.getLogger(__name__)


class Reporter:
    """With `timed`, events carry this box's clock, and none leaves before central has judged that clock."""

    def __init__(
        self,
        outbox: Outbox,
        sources: Callable[[], Sequence[SourceHealth]],
        *,
        models: str | None,
        certificate: str,
        timed: bool,
    ) -> None:
        self._outbox, self._sources = outbox, sources
        self._identity = BoxStatus(state="lost", instance=secrets.token_hex(8), models=models, certificate=certificate)
        self._log = ClockLog(outbox.bookmarks.get(CLOCK_BOOKMARK)) if timed else None
        self._unjudged: deque[tuple[str, Clock]] = deque(maxlen=32)
        self._central_base_s: float | None = None
        self._cleared_until_s = self._next_status_s = self._next_save_s = 0.0
        self._complained = False

    @property
    def will(self) -> bytes:
        return encode(self._identity)

    def cleared(self) -> bool:
        """Whether events may be sent. Ask after choosing them, so that none can postdate an unseen jump."""
        self._watch_clock()
        return self._log is None or time.monotonic() < self._cleared_until_s

    def hear(self, receipt: Receipt) -> None:
        if self._central_base_s is None:
            self.hurry()
        self._central_base_s = receipt.clock_s - time.monotonic()
        for name, clock in self._unjudged:
            if self._log and name in receipt.stored:
                self._log.judged(clock, right=receipt.clock_right)
                self._cleared_until_s = clock.monotonic_s + CLEARANCE_S

    def hurry(self) -> None:
        self._next_status_s = 0.0

    def due_status(self) -> bytes | None:
        interval_s = STATUS_INTERVAL_S if self.cleared() else UNCLEARED_INTERVAL_S
        if time.monotonic() < self._next_status_s:
            return None
        self._next_status_s = time.monotonic() + interval_s
        return self.status("online")

    def status(self, state: Literal["online", "stopped"]) -> bytes:
        self._watch_clock()
        central_s = None if self._central_base_s is None else max(0, self._central_base_s + time.monotonic())
        clock = self._log.report(central_s) if self._log else None
        sources = tuple(replace(source, problem=source.problem[:MOST_PROBLEM_LETTERS]) for source in self._sources())
        status = replace(self._identity, state=state, sources=sources, outbox=self._outbox.health(), clock=clock)
        self._complain(status.outbox.unanswered_s > UNANSWERED_S)
        payload = _fitted(status)
        if clock:
            self._unjudged.append((digest(payload), clock))
        return payload

    def _watch_clock(self) -> None:
        if self._log and self._log.observe(*read_clocks()):
            self._unjudged.clear()
            self._cleared_until_s = self._next_status_s = self._next_save_s = 0.0
        if time.monotonic() >= self._next_save_s:
            self._next_save_s = time.monotonic() + SAVE_INTERVAL_S
            with suppress(DiskError):
                self._outbox.save((CLOCK_BOOKMARK, self._log.text) if self._log else None)

    def _complain(self, unanswered: bool) -> None:
        if unanswered and not self._complained:
            log.warning(
                "No receipts are coming. Events wait in the outbox. Check that central is running, "
                "and that the broker's ACL and this box's certificate agree with its `box` name."
            )
        self._complained = unanswered


def _fitted(status: BoxStatus) -> bytes:
    """Encode a status, leaving out as many sources as it takes to fit one message, healthy ones first."""
    while len(payload := encode(status)) > MAX_MESSAGE_BYTES and status.sources:
        failing_first = sorted(status.sources, key=lambda source: source.state != "failing")
        status = replace(status, sources=tuple(failing_first[:-1]))
    return payload
