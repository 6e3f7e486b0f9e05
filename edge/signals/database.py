"""Poll an access system's database. Rows can commit out of order, so recent ones are read again and again."""

import threading
import time
from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from edge.signals.query import EventQuery, QueryError
from edge.signals.settings import SqlSource
from edge.source import Batch
from formats.access.liveness import Liveness
from formats.access.records import RecordBatch
from formats.access.tally import RowTally
from formats.access.zones import ZoneMap
from protocol.errors import InputError
from protocol.health import SourceHealth, SourceState
from protocol.messages import event_name

POLL_S, RETRY_S = 0.5, 2.0
# How long a row takes to reach the table, unless `delay_s` says. Raising it delays every alert by as much.
DELAY_S = 2.0
# Each poll reads again the rows that are this recent, up to so many. Raising them costs the database more.
RECENT_S, RECENT_ROWS = 60, 500
# Every so often a poll goes back much further. Raising the limits finds rows of yet longer transactions.
DEEP_INTERVAL_S, DEEP_S, DEEP_ROWS = 20, 86_400, 20_000
# How long a gap in consecutive numbers is taken for a row that has yet to commit. Raising it delays alerts for longer
# after each rollback.
GAP_WAIT_S = 30
STALLED_S = 30  # a poll that gives no row for this long is failing


class SqlPosition(msgspec.Struct, frozen=True):
    after: int | float | str | None = None
    is_time: bool = False
    zones: tuple[str, ...] = ()  # so that a door with no recent row is still vouched for


class SeenRows:
    """The rows that have been sent, from `floor` on. Values of the cursor may be numbers, times or text."""

    def __init__(self, floor: Any) -> None:
        self.floor = floor
        self._cursors: list[Any] = []  # in order
        self._rows: dict[Any, tuple[float, set[int]]] = {}  # when each value was first seen, and its rows' hashes

    def __bool__(self) -> bool:
        return bool(self._cursors)

    def is_new(self, cursor: Any, row: Mapping[str, str]) -> bool:
        return cursor not in self._rows or hash(tuple(row.values())) not in self._rows[cursor][1]

    def add(self, cursor: Any, row: Mapping[str, str], now_s: float) -> None:
        if cursor not in self._rows:
            insort(self._cursors, cursor)
        self._rows.setdefault(cursor, (now_s, set()))[1].add(hash(tuple(row.values())))

    def recent_floor(self, now_s: float) -> Any:
        return self._cursors[count - 1] if (count := self._count_old(now_s - RECENT_S, RECENT_ROWS)) else self.floor

    def forget_old(self, now_s: float) -> None:
        for cursor in self._cursors[: self._count_old(now_s - DEEP_S, DEEP_ROWS)]:
            self.floor = cursor
            del self._rows[cursor]
        del self._cursors[: len(self._cursors) - len(self._rows)]

    def newest_gap_s(self) -> float:
        """When the latest gap appeared among recent numbers that are otherwise consecutive; 0 if there is none."""
        recent = self._cursors[-RECENT_ROWS:]
        if not recent or not isinstance(recent[0], int):
            return 0
        gaps_s = [self._rows[after][0] for before, after in pairwise(recent) if after - before > 1]
        return max(gaps_s, default=0) if len(gaps_s) <= 1 + len(recent) // 20 else 0

    def _count_old(self, before_s: float, most_kept: int) -> int:
        """The last old row counts as recent, since a row that is yet to commit may lie just before a newer one."""
        count = max(0, len(self._cursors) - most_kept)
        while count + 1 < len(self._cursors) and self._rows[self._cursors[count + 1]][0] < before_s:
            count += 1
        return count


class DatabaseSource:
    def __init__(self, settings: SqlSource, timezone: ZoneInfo, zones: ZoneMap, *, follow: bool) -> None:
        self.endless, self.tally = follow, RowTally()
        self._settings, self._timezone, self._zones = settings, timezone, zones
        self._query = EventQuery(settings)
        self._key = f"sql {settings.label} {event_name('', settings.query, str(settings.after))}"
        self._state: SourceState = "starting"
        self._problem = ""
        self._moved_s = time.monotonic()

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        self._resume(msgspec.json.decode(bookmarks.get(self._key, "{}"), type=SqlPosition))
        try:
            while not stop.is_set():
                try:
                    yield from self._poll(stop)
                except (QueryError, InputError) as error:
                    if not self.endless:
                        raise InputError(str(error)) from error
                    yield Batch(problem=None if str(error) == self._problem else str(error))
                    self._state, self._problem, self._deep_s = "failing", str(error), 0.0
                if not self.endless:
                    return
                stop.wait(RETRY_S if self._state == "failing" else POLL_S)
        finally:
            self._query.close()

    def health(self) -> SourceHealth:
        stalled = self._state != "ended" and time.monotonic() - self._moved_s > STALLED_S
        return SourceHealth(
            name=self._settings.label,
            role="swipe",
            state="failing" if stalled or self.tally.failing else self._state,
            problem=self._problem or ("the database does not answer" if stalled else "; ".join(self.tally.faults)),
            counts={"signals": self.tally.read, "skipped_rows": self.tally.total_skipped},
            zones=tuple(sorted(self._zones.declared)),
            continuous=self.endless,
        )

    def _resume(self, position: SqlPosition) -> None:
        after: Any = datetime.fromisoformat(str(position.after)) if position.is_time else position.after
        self._seen = SeenRows(self._settings.after if after is None else after)
        delay_s = DELAY_S if self._settings.delay_s is None else self._settings.delay_s
        self._liveness = Liveness(self._timezone, time.time(), delay_s, lossless=True)
        self._liveness.tracker.zones |= {*position.zones, *self._zones.declared}
        self._deep_s = 0.0

    def _poll(self, stop: threading.Event) -> Iterator[Batch]:
        started_s, seen, found = time.time(), self._seen, False
        if self._state != "running":
            self._liveness.interrupt(started_s)
        if deep := not 0 <= started_s - self._deep_s < DEEP_INTERVAL_S:
            self._deep_s = started_s
        for rows in self._query.rows_after(seen.floor if deep else seen.recent_floor(started_s)):
            found, self._moved_s = True, time.monotonic()
            if stop.is_set():
                return
            if fresh := [(cursor, row) for cursor, row in rows if seen.is_new(cursor, row)]:
                yield self._take(fresh)
        self._moved_s = time.monotonic()
        if not found and (seen or seen.floor != self._settings.after):
            # Even the last row has gone, so the table was emptied or restored, and its numbers may start again.
            self._seen = SeenRows(self._settings.after)
            return
        self._state, self._problem = "running" if self.endless else "ended", ""
        if not self.endless:
            yield Batch(self._liveness.conclude(self._settings.label))
        elif started_s - seen.newest_gap_s() < GAP_WAIT_S:
            self._liveness.wait(started_s)
        elif coverage := self._liveness.report(self._settings.label, started_s, promised=True):
            yield Batch(coverage)

    def _take(self, rows: Sequence[tuple[Any, Mapping[str, str]]]) -> Batch:
        now_s, told = time.time(), self.tally.faults
        batch = RecordBatch([row for _, row in rows], self._settings, self._timezone, self._zones, now_s)
        batch.vouch(self._liveness)
        self.tally.add(batch.tally)
        for cursor, row in rows:
            self._seen.add(cursor, row, now_s)
        self._seen.forget_old(now_s)
        floor, faults = self._seen.floor, self.tally.faults
        position = SqlPosition(floor, isinstance(floor, datetime), tuple(sorted(self._liveness.tracker.zones)))
        problem = f"{self._settings.label}: {'; '.join(faults)}." if len(faults) > len(told) else None
        return Batch(batch.signals, (self._key, msgspec.json.encode(position).decode()), problem)
