"""The thread that stores pushes. Those that arrive during one commit share the next, so the disk sets no limit."""

import logging
import math
import queue
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

import msgspec

from central.privacy.tombstones import surviving
from central.push.feed import PushFeed
from central.push.settings import PushSource
from central.store.boxes import camera_zones
from central.store.database import explain, open_store, transaction
from central.store.events import store_events
from central.store.pushes import load_liveness, save_liveness
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Event
from protocol.secret_file import read_secret
from protocol.topics import CENTRAL

# How often coverage is stored: soon after an event, and otherwise. Raising them spares the disk, and delays alerts.
BUSY_TICK_S, IDLE_TICK_S, BUSY_S = 0.25, 1.0, 120
ZONES_INTERVAL_S = 10
LOCK_TIMEOUT_S = 10  # a push that has waited so long for another writer is answered 503

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PushReceipt:
    received: int
    stored: int  # signals that were new
    skipped: Sequence[str] = ()


class StoreUnavailableError(Exception):
    """The push was not stored, and should be sent again."""


@dataclass(frozen=True)
class _Push:
    feed: PushFeed
    records: Sequence[Mapping[str, str]]  # none in a heartbeat
    refusal: str = ""
    arrived_s: float = field(default_factory=time.time)
    answer: Future[PushReceipt] = field(default_factory=Future)


class PushInbox:
    """A context manager. Any thread may call its methods."""

    def __init__(self, state: Path, timezone: ZoneInfo, sources: Sequence[PushSource]) -> None:
        self._state, self._timezone = state, timezone
        self.sources = {source.name: source for source in sources}
        self.secrets = {
            source.name: read_secret(source.secret_file, f"[[signals]] {source.name}, `secret_file`").strip().encode()
            for source in sources
            if source.secret_file
        }
        self._feeds: dict[str, PushFeed] = {}
        self._queue: queue.SimpleQueue[_Push | None] = queue.SimpleQueue()
        self._stack = ExitStack()
        self._pushed_s = self._vouched_s = self._spelled_s = self._gathered_s = -math.inf
        self._fault = ""

    def __enter__(self) -> Self:
        self.reader = self._stack.enter_context(closing(open_store(self._state)))  # for the endpoint's thread alone
        if self.sources:
            self._db = self._stack.enter_context(closing(open_store(self._state, timeout_s=LOCK_TIMEOUT_S)))
            for name, source in self.sources.items():
                self._feeds[name] = PushFeed(source, self._timezone, load_liveness(self._db, name), time.time())
            thread = threading.Thread(target=self._serve, name="push", daemon=True)
            thread.start()
            self._stack.callback(thread.join)
            self._stack.callback(self._queue.put, None)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def submit(self, name: str, records: Sequence[Mapping[str, str]]) -> Future[PushReceipt]:
        """The answer comes once they are committed, or else is `InputError` or `StoreUnavailableError`."""
        self._queue.put(push := _Push(self._feeds[name], records))
        return push.answer

    def note_refusal(self, name: str, reason: str) -> None:
        self._queue.put(_Push(self._feeds[name], (), reason))

    def health(self) -> list[SourceHealth]:
        return [feed.health(time.time()) for feed in self._feeds.values()]

    def _serve(self) -> None:
        while None not in (arrived := self._gather()):
            pushes = [push for push in arrived if push and push.answer.set_running_or_notify_cancel()]
            try:
                answers = self._commit(pushes)
                self._fault = ""
            except Exception as error:  # noqa: BLE001 - whatever it was, the senders must hear, and the next may work
                answers = self._fail(pushes, error)
            for push, answer in zip(pushes, answers, strict=True):
                if isinstance(answer, Exception):
                    push.answer.set_exception(answer)
                else:
                    push.answer.set_result(answer)

    def _gather(self) -> list[_Push | None]:
        arrived = []
        with suppress(queue.Empty):
            arrived.append(self._queue.get(timeout=self._tick_s()))
        self._gathered_s = time.time()
        return arrived + [self._queue.get() for _ in range(self._queue.qsize())]

    def _tick_s(self) -> float:
        return BUSY_TICK_S if time.monotonic() - self._pushed_s < BUSY_S else IDLE_TICK_S

    def _commit(self, pushes: Sequence[_Push]) -> list[PushReceipt | Exception]:
        self._spell_zones()
        read = [self._read(push) for push in pushes]
        coverage = self._coverage()
        if not pushes and not coverage:
            return []
        with transaction(self._db):
            answers = [
                each if isinstance(each, Exception) else PushReceipt(len(push.records), self._store(each[0]), each[1])
                for push, each in zip(pushes, read, strict=True)
            ]
            self._store(coverage)
            states = {feed: msgspec.json.encode(feed.liveness.state) for feed in {push.feed for push in pushes}}
            for feed, state in states.items():
                save_liveness(self._db, feed.settings.name, state)
        for feed, state in states.items():
            feed.committed = state
        return answers

    def _read(self, push: _Push) -> tuple[Sequence[Event], Sequence[str]] | Exception:
        """The push's signals, and why its other events gave none."""
        if push.refusal:
            push.feed.refuse(push.refusal, push.arrived_s)
        elif not push.records:
            push.feed.heartbeat(push.arrived_s)
        else:
            self._pushed_s = time.monotonic()
            try:
                batch = push.feed.read(push.records, push.arrived_s)
            except InputError as error:
                push.feed.refuse(str(error), push.arrived_s)
                return error
            return batch.signals, batch.tally.explain()
        return (), ()

    def _coverage(self) -> list[Event]:
        """Only up to when the queue was emptied, since later pushes are not stored yet."""
        if time.monotonic() - self._vouched_s < 0.8 * self._tick_s():
            return []
        self._vouched_s = time.monotonic()
        return [span for feed in self._feeds.values() for span in feed.coverage(self._gathered_s)]

    def _store(self, events: Sequence[Event]) -> int:
        return store_events(self._db, CENTRAL, surviving(self._db, events), time.time()) if events else 0

    def _spell_zones(self) -> None:
        """A door takes its camera's spelling, if only their letter case differs."""
        if time.monotonic() - self._spelled_s > ZONES_INTERVAL_S:
            self._spelled_s = time.monotonic()
            known = {zone for _, zone in camera_zones(self._db)}
            for feed in self._feeds.values():
                feed.spell_zones(known)

    def _fail(self, pushes: Sequence[_Push], error: Exception) -> list[PushReceipt | Exception]:
        """Forget what the lost transaction would have vouched for."""
        fault = explain(error) if isinstance(error, sqlite3.Error | OSError) else "an internal error"
        if fault != self._fault:
            log.error("Pushed events cannot be stored: %s", fault, exc_info=not isinstance(error, sqlite3.Error))
        self._fault = fault
        for feed in self._feeds.values():
            feed.roll_back(time.time(), fault if feed in {push.feed for push in pushes} else "")
        return [StoreUnavailableError(fault) for _ in pushes]
