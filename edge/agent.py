"""The edge daemon: a thread for each source, all feeding one uplink."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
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
    """Moves one source's batches into the outbox. A source with bad input ends alone; the others go on."""

    def __init__(self, source: Source, on_swipe: Callable[[str, float], None]) -> None:
        self.source, self._on_swipe = source, on_swipe
        self.stop = threading.Event()
        self.ended = False
        self.error: InputError | ModelError | None = None
        self._moved_s = time.monotonic()

    def start(self, uplink: Uplink) -> None:
        self.thread = threading.Thread(target=self._run, args=(uplink, dict(uplink.outbox.bookmarks)), daemon=True)
        self.thread.start()

    def health(self) -> SourceHealth:
        health = self.source.health()
        return replace(health, state="failing", problem=str(self.error)) if self.error else health

    def progressing(self) -> bool:
        """False for a live camera that claims to run and gives nothing, not even coverage."""
        if not self.thread.is_alive() and not self.ended:
            raise RuntimeError(f"the source {self.source.health().name} has crashed")
        health = self.health()
        if not (self.source.endless and health.role == "camera" and health.state == "running"):
            self._moved_s = time.monotonic()
        return time.monotonic() - self._moved_s < STALL_S

    def _run(self, uplink: Uplink, bookmarks: Mapping[str, str]) -> None:
        health = self.source.health()
        try:
            for batch in self.source.batches(self.stop, bookmarks):
                if not self._keep(uplink, f"{health.role}:{health.name}", batch):
                    break
        except (InputError, ModelError) as error:
            log.error("%s has stopped: %s", health.name, error)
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
