"""Events wait here, on disk, until central has receipted them."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from edge import outbox_store as store
from edge.outbox_repair import repair_outbox
from edge.outbox_store import OutboxRow
from formats.salvage.files import is_damage
from protocol.codec import Parcel
from protocol.errors import InputError
from protocol.health import OutboxHealth
from protocol.messages import MAX_MESSAGE_BYTES

DEFAULT_CAP_BYTES = 10**9
# Raising it makes room in fewer steps, and drops more than was needed.
DROPPED_AT_ONCE = 20
COMPLAINT_INTERVAL_S = 60.0
# Raising it spares the disk, and leaves delivered faces on it for longer.
WIPE_INTERVAL_S = 60.0
RESERVE_BYTES = 16 * 2**20  # a write-ahead log, and its pages once more

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class DiskError(Exception):
    """The outbox cannot be written now. Nothing of the failed change was kept."""


def _guarded(
    method: Callable[Concatenate["Outbox", Arguments], Result],
) -> Callable[Concatenate["Outbox", Arguments], Result]:
    """Run a method under the outbox's lock. If it meets damage, repair the file and run it again."""

    def run(outbox: "Outbox", /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with outbox._lock:
            try:
                return method(outbox, *arguments, **keywords)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            outbox._db.close()
            try:
                repair_outbox(outbox._folder)
            finally:
                outbox._db = store.open_outbox(outbox._folder)
            return method(outbox, *arguments, **keywords)

    return run


class Outbox:
    """Safe to share between threads. A feed is one source's ordered output."""

    def __init__(self, folder: Path, cap_bytes: int = DEFAULT_CAP_BYTES) -> None:
        self._folder = folder
        self._cap_bytes = cap_bytes
        self._lock = threading.RLock()
        self._db = self._open()
        self._feeds, self.bookmarks = self._read_back()
        # Live coverage comes a few times a second, and losing some only makes central abstain. So the latest of
        # each span stays in memory, behind everything on disk, until something else must be written.
        self._unsaved: dict[tuple[str, str | None], OutboxRow] = {}
        self._problem = ""
        self._complain_s = 0.0
        self._wipe_s = 0.0
        self._head: tuple[int | None, float] = (None, 0.0)  # the oldest position, and since when it has been so

    def close(self) -> None:
        with self._lock:
            with suppress(DiskError):
                self.save()
            self._db.close()

    def add(self, feed: str, parcels: Sequence[Parcel], bookmark: tuple[str, str] | None, *, live: bool) -> None:
        """Keep the parcels and the bookmark together, dropping the oldest events if that passes the cap."""
        rows = [store.pack(feed, parcel) for parcel in parcels]
        with self._lock:
            self._feeds.add(feed)
            moved = bookmark if bookmark and self.bookmarks.get(bookmark[0]) != bookmark[1] else None
            if live and not moved and all(row.span and len(row.payload) <= MAX_MESSAGE_BYTES for row in rows):
                self._unsaved.update({(feed, row.span): row for row in rows})
            elif rows or moved:
                self.save(moved, rows)

    @_guarded
    def save(self, bookmark: tuple[str, str] | None = None, rows: Sequence[OutboxRow] = ()) -> None:
        """Write the coverage held in memory, then the rows and the bookmark."""
        with self._writing():
            self._check_room()
            for row in (*self._unsaved.values(), *rows):
                store.append(self._db, row)
            if bookmark:
                store.save_bookmark(self._db, *bookmark)
            while store.size_bytes(self._db) > self._cap_bytes and store.drop_oldest(self._db, DROPPED_AT_ONCE):
                pass
        self._unsaved.clear()
        self.bookmarks.update([bookmark] if bookmark else [])

    @_guarded
    def due(self, count: int, sent: Collection[str]) -> list[OutboxRow]:
        """Up to `count` rows not among the `sent` digests: free coverage, then events from both ends of the queue.

        The newest go beside the oldest so that live events pass a backlog. Coverage is free only once every event
        before it in its feed is receipted, so no loss or reordering on the way can bring it to central early.
        """
        coverage = [row for row in self._free_coverage() if row.digest not in sent][:count]
        room = count - len(coverage)
        oldest = (position for position, name in store.events(self._db, "ASC") if name not in sent)
        newest = (position for position, name in store.events(self._db, "DESC") if name not in sent)
        positions = {*islice(oldest, room - room // 4), *islice(newest, room // 4)}
        return coverage + [store.row_at(self._db, position) for position in sorted(positions)]

    @_guarded
    def settle(self, stored: Collection[str], refused: Collection[str]) -> None:
        """Forget what central has answered for. A refused event leaves a doubt in its place."""
        answered = {*stored, *refused}
        self._unsaved = {key: row for key, row in self._unsaved.items() if row.digest not in answered}
        with self._writing():
            for name in stored:
                store.remove(self._db, name)
            for name in refused:
                store.set_aside(self._db, name)
        self._wipe_log()

    @property
    @_guarded
    def empty(self) -> bool:
        return not self._unsaved and store.first_position(self._db) is None

    @property
    @_guarded
    def crowded(self) -> bool:
        """True past half the cap, where sources that can wait should leave the rest to those that cannot."""
        return store.size_bytes(self._db) > self._cap_bytes / 2 and store.first_position(self._db) is not None

    @_guarded
    def health(self) -> OutboxHealth:
        first, now_s = store.first_position(self._db), time.monotonic()
        if first is None or first != self._head[0]:
            self._head = (first, now_s)
        return OutboxHealth(
            waiting=store.count_events(self._db),
            size_bytes=store.size_bytes(self._db),
            cap_bytes=self._cap_bytes,
            unanswered_s=now_s - self._head[1],
            problem=self._problem,
            dropped=store.count_lost(self._db, "dropped"),
            set_aside=store.count_lost(self._db, "set_aside"),
            damaged=store.count_lost(self._db, "damaged"),
        )

    def _open(self) -> sqlite3.Connection:
        try:
            return store.open_outbox(self._folder)
        except InputError as error:
            if not is_damage(error):
                raise
        repair_outbox(self._folder)
        return store.open_outbox(self._folder)

    @_guarded
    def _read_back(self) -> tuple[set[str], dict[str, str]]:
        return store.feeds_with_coverage(self._db), store.bookmarks(self._db)

    def _wipe_log(self) -> None:
        """The write-ahead log still holds deleted faces. While anything waits, its room may be needed to drain."""
        if time.monotonic() >= self._wipe_s and store.first_position(self._db) is None:
            self._wipe_s = time.monotonic() + WIPE_INTERVAL_S
            with self._writing():
                store.checkpoint(self._db, "TRUNCATE")

    def _check_room(self) -> None:
        """Deleting takes room too, so an outbox that filled its own disk could never drain."""
        reserve_bytes = min(RESERVE_BYTES, 2 * store.size_bytes(self._db))
        if shutil.disk_usage(self._folder).free < reserve_bytes and store.first_position(self._db) is not None:
            raise sqlite3.OperationalError("its disk is nearly full")

    def _free_coverage(self) -> Iterator[OutboxRow]:
        for feed in self._feeds:
            yield from store.free_coverage(self._db, feed)
        yield from (row for row in self._unsaved.values() if store.first_event(self._db, row.feed) is None)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        changes = self._db.total_changes
        try:
            with self._db:
                yield
        except sqlite3.OperationalError as error:
            if time.monotonic() >= self._complain_s:
                self._complain_s = time.monotonic() + COMPLAINT_INTERVAL_S
                log.error("The outbox cannot be written: %s. Sources wait until there is room.", error)
            self._problem = str(error)
            with suppress(sqlite3.OperationalError):  # lets the log's own space be used again
                store.checkpoint(self._db, "RESTART")
            raise DiskError from error
        if self._db.total_changes > changes:
            self._problem = ""
