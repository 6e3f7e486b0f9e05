"""The edge daemon: a thread for each source, all feeding one uplink."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from edge.outbox import DEFAULT_CAP_BYTES
from edge.reporter import Reporter
from edge.source import Batch, Source
from edge.uplink import Uplink
from models.errors import ModelError
from protocol.codec import Parcel
from protocol.endpoint import public_certificate
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Signal
from protocol.receipts import Doubt
from protocol.settings import Broker

POLL_S = 0.1
# Raising it forgives a slower box, and leaves a hung one unwatched for longer before systemd restarts it.
STALL_S = 60.0
# The pause before a crashed source is run again doubles between these.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 60.0
# At a stop: how long sources have to close their open tracks, and then the uplink to send them.
SOURCES_GRACE_S = 10.0
UPLINK_GRACE_S = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Box:
    name: str
    broker: Broker
    state: Path
    sources: Sequence[Source]
    models: str | None = None
    cap_bytes: int = DEFAULT_CAP_BYTES
    on_swipe: Callable[[str, float], None] = lambda zone, time_s: None


def run_agent(
    box: Box, stop: threading.Event, *, until_drained: bool = False, alive: Callable[[], None] = lambda: None
) -> None:
    """Run until `stop` is set. `alive` is called from the start, for as long as every part makes progress."""
    runners = [SourceRunner(source, box.on_swipe) for source in box.sources]
    reporter = partial(
        Reporter,
        sources=lambda: [runner.health() for runner in runners],
        models=box.models,
        certificate=public_certificate(box.broker),
        timed=any(source.endless for source in box.sources),
    )
    with Uplink(box.name, box.broker, box.state, cap_bytes=box.cap_bytes, reporter=reporter) as uplink:
        for runner in runners:
            runner.start(uplink)
        try:
            _supervise(runners, uplink, stop, until_drained, alive)
        finally:
            _wind_down(runners, uplink)
    if errors := [runner.error for runner in runners if runner.error]:
        raise errors[0]


class SourceRunner:
    """Moves one source's batches into the outbox. Whatever becomes of one source, the others go on.

    Bad input ends it. After any other exception an endless source is reported as failing, and is run again.
    """

    def __init__(self, source: Source, on_swipe: Callable[[str, float], None]) -> None:
        self.source = source
        self.stop = threading.Event()
        self.ended = False
        self.error: InputError | ModelError | None = None
        self._on_swipe = on_swipe
        self._crash = ""  # what to report, until the source gives events again
        self._moved_s = time.monotonic()

    def start(self, uplink: Uplink) -> None:
        self.thread = threading.Thread(target=self._run, args=(uplink,), daemon=True)
        self.thread.start()

    def health(self) -> SourceHealth:
        health, problem = self.source.health(), str(self.error or self._crash)
        return replace(health, state="failing", problem=problem) if problem else health

    def progressing(self) -> bool:
        """False for a live camera that gives no batches. One that is merely unreachable still gives empty ones."""
        if self.ended or not (self.source.endless and self.source.health().role == "camera"):
            return True
        return time.monotonic() - self._moved_s < STALL_S

    def _run(self, uplink: Uplink) -> None:
        name, pause_s = self.source.health().name, FIRST_PAUSE_S
        while not self.ended:
            began_s = time.monotonic()
            try:
                self._feed(uplink)
                self.ended = True
            except (InputError, ModelError) as error:
                log.error("%s has stopped: %s", name, error)
                self._end_with(error)
            except Exception as error:  # noqa: BLE001
                self._report_crash(name, error)
                pause_s = FIRST_PAUSE_S if time.monotonic() - began_s > LONGEST_PAUSE_S else pause_s
                self._moved_s = time.monotonic() + pause_s
                self.ended = self.ended or self.stop.wait(pause_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _feed(self, uplink: Uplink) -> None:
        health = self.source.health()
        for batch in self.source.batches(self.stop, dict(uplink.outbox.bookmarks)):
            if not self._keep(uplink, f"{health.role}:{health.name}", batch):
                return
            self._crash = "" if batch.events else self._crash

    def _report_crash(self, name: str, error: Exception) -> None:
        """The exception's own text is left out, as it may hold a password or a badge number."""
        self._crash = f"{name} has crashed ({type(error).__name__}). The box's log says where."
        frames = traceback.extract_tb(error.__traceback__)
        places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        log.error("%s has crashed with %s at %s.", name, type(error).__name__, places)
        if not self.source.endless:
            self._end_with(InputError(self._crash))

    def _end_with(self, error: InputError | ModelError) -> None:
        self.error = error
        self.ended = True

    def _keep(self, uplink: Uplink, feed: str, batch: Batch) -> bool:
        if batch.problem:
            log.warning("%s", batch.problem)
        for event in batch.events if self.source.endless else ():
            if isinstance(event, Signal) and event.kind == "swipe":
                self._on_swipe(event.zone, event.end_s)
        parcels: Sequence[Parcel] = batch.events
        since_s, self._moved_s = time.time(), time.monotonic()
        while not uplink.offer(feed, parcels, batch.bookmark, live=self.source.endless):
            if self.stop.wait(POLL_S):
                return False
            self._moved_s = time.monotonic()
            if self.source.endless:  # while held up, it may miss events or time them late
                parcels = [Doubt(since_s, max(since_s, time.time())), *batch.events]
        return True


def _supervise(
    runners: Sequence[SourceRunner],
    uplink: Uplink,
    stop: threading.Event,
    until_drained: bool,
    alive: Callable[[], None],
) -> None:
    while not stop.is_set():
        uplink.check()
        stalled = [runner for runner in runners if not runner.progressing()]
        if not stalled and time.monotonic() - uplink.turned_s < STALL_S:
            alive()
        if until_drained and all(runner.ended for runner in runners if not runner.source.endless):
            for runner in runners:
                runner.stop.set()
        hopeless = all(runner.error for runner in runners)
        if (until_drained or hopeless) and all(runner.ended for runner in runners) and uplink.drained:
            return
        time.sleep(POLL_S)


def _wind_down(runners: Sequence[SourceRunner], uplink: Uplink) -> None:
    for runner in runners:
        runner.stop.set()
    deadline_s = time.monotonic() + SOURCES_GRACE_S
    for runner in runners:
        runner.thread.join(max(0, deadline_s - time.monotonic()))
    deadline_s = time.monotonic() + UPLINK_GRACE_S
    while not uplink.outbox.empty and time.monotonic() < deadline_s:
        time.sleep(POLL_S)
