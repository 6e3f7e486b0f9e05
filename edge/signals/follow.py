"""Logs that a daemon follows as they grow, rotate and are joined by new exports."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.signals.logs import LogFiles, tell_if_late
from edge.signals.tail import LogPosition, Tail, stamp
from edge.source import Batch
from formats.tables.table import HEADER_ROWS
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import SignalKind

POLL_S = 0.25
POLL_PER_FILE_S = 0.005  # so that years of daily files cost about 1% of a core
# A file that is not the newest is closed after this long without change. Raising it keeps more files open;
# lowering it has a slow log read from its start more often.
IDLE_S = 3600


class FollowedLogs:
    endless = True

    def __init__(self, files: LogFiles, kept_hours: float) -> None:
        self._files, self._settings, self._kept_hours = files, files.settings, kept_hours
        self._tails: dict[Path, Tail] = {}
        self._marks: dict[Path, LogPosition] = {}
        self._stamps: dict[Path, str] = {}  # at the last look
        self._faults: dict[Path, str] = {}  # why a file cannot be read, until it changes
        self._told: dict[Path, int] = {}  # how many kinds of skipped row have been reported
        self._absence = ""  # what to say if no file is found
        self._closed: Counter[str] = Counter()
        self._promised: float | None = None  # up to when `delay_s` has vouched
        self._zones: set[str] = set()  # all that it has vouched for, since a quiet door is not in every file
        self._zones_key = f"zones {self._settings.label}"
        self._kind: SignalKind = "wifi" if files.settings.format == "radius" else "swipe"
        self._health = replace(self._take_stock(missing=False), state="starting")

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        self._marks.clear()
        self._promised = None
        self._zones = set(msgspec.json.decode(bookmarks.get(self._zones_key, "[]"), type=list[str]))
        try:
            while not stop.is_set():
                for batch in self._look(bookmarks):
                    yield batch
                    if stop.is_set():
                        return
                stop.wait(max(POLL_S, POLL_PER_FILE_S * len(self._stamps)))
        finally:
            for path in list(self._tails):
                self._close(path)

    def health(self) -> SourceHealth:
        return self._health

    def _look(self, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        now_s, found = time.time(), self._statuses()
        newest = max(found, key=lambda path: found[path].st_mtime_ns, default=None)
        for path in sorted(self._tails.keys() | found.keys()):
            try:
                yield from self._leave_if_replaced(path, found.get(path))
                if path in found:
                    yield from self._visit(path, found[path], bookmarks, now_s, newest=path == newest)
            except (InputError, OSError) as error:
                self._close(path)
                self._faults[path], self._promised = str(error), None
                yield Batch(problem=str(error))
        self._stamps = {path: stamp(status) for path, status in found.items()}
        self._faults = {path: fault for path, fault in self._faults.items() if path in found}
        self._health = self._take_stock(missing=not found)

    def _statuses(self) -> dict[Path, os.stat_result]:
        found, self._absence = {}, self._files.absence
        try:
            for path in self._files.find():
                with suppress(OSError):  # rotated away since it was listed
                    found[path] = path.stat()
        except InputError as error:
            self._absence = str(error)
        return found

    def _leave_if_replaced(self, path: Path, status: os.stat_result | None) -> Iterator[Batch]:
        if (tail := self._tails.get(path)) is None:
            return
        if not (tail.log.lines and tail.log.lines.rewritten):
            if status and os.path.samestat(status, tail.status):
                return
            yield from tail.read()
        yield from tail.finish()
        self._close(path)

    def _visit(
        self, path: Path, status: os.stat_result, bookmarks: Mapping[str, str], now_s: float, *, newest: bool
    ) -> Iterator[Batch]:
        still = self._stamps.get(path) == stamp(status)
        if not still and path in self._tails and _counts(self._tails[path]).total() < HEADER_ROWS:
            self._close(path, counted=False)  # its first rows decide how it is read, and more of them have come
        if not (tail := self._tails.get(path) or self._open(path, status, bookmarks, still=still)):
            return
        yield from tell_if_late(tail.read(), path, self._kept_hours)
        if not tail.log.growing or (not newest and abs(now_s - status.st_mtime) > IDLE_S):
            yield from tail.finish(stamp(status))
            self._close(path)
        elif still or self._settings.delay_s is not None:  # an export that is being written may lack any of its rows
            if newest:
                yield from self._keep_promise(tail, now_s)
            yield from tail.vouch()
        if len(tail.log.tally.doubtful) > self._told.get(path, 0):
            self._told[path] = len(tail.log.tally.doubtful)
            yield Batch(problem=tail.log.problem)

    def _open(self, path: Path, status: os.stat_result, bookmarks: Mapping[str, str], *, still: bool) -> Tail | None:
        key = f"log {path}"
        if path not in self._marks:
            self._marks[path] = msgspec.json.decode(bookmarks.get(key, "{}"), type=LogPosition)
        if not status.st_size or self._marks[path].finished == stamp(status) or (still and path in self._faults):
            return None
        self._faults.pop(path, None)
        self._tails[path] = tail = Tail(self._files, path, self._marks[path], key)
        self._kind = tail.log.kind
        return tail

    def _keep_promise(self, tail: Tail, now_s: float) -> Iterator[Batch]:
        """With `delay_s`, silence means that nobody came, and the span goes on across a rotation."""
        if self._settings.delay_s is None or tail.log.waiting or self._faults:
            return
        spans, until_s = tail.log.spans, now_s - self._settings.delay_s
        if self._promised:
            spans.saw(self._promised)
        spans.saw(until_s)
        self._promised = until_s
        spans.zones |= self._zones
        if spans.zones != self._zones:
            self._zones = set(spans.zones)
            yield Batch(bookmark=(self._zones_key, msgspec.json.encode(sorted(self._zones)).decode()))

    def _close(self, path: Path, *, counted: bool = True) -> None:
        if tail := self._tails.pop(path, None):
            self._marks[path] = tail.mark
            self._closed += _counts(tail) if counted else Counter()
            tail.close()

    def _take_stock(self, *, missing: bool) -> SourceHealth:
        fault = self._absence if missing else next(iter(self._faults.values()), "")
        return SourceHealth(
            name=self._settings.label,
            role=self._kind,
            state="failing" if fault or any(tail.log.tally.failing for tail in self._tails.values()) else "running",
            problem=fault or next((tail.log.problem for tail in self._tails.values() if tail.log.problem), ""),
            counts=dict(sum(map(_counts, self._tails.values()), self._closed)),
            zones=tuple(sorted(self._files.zones.declared)),
            continuous=self._settings.delay_s is not None,
        )


def _counts(tail: Tail) -> Counter[str]:
    return Counter(signals=tail.log.tally.read, skipped_rows=tail.log.tally.total_skipped)
