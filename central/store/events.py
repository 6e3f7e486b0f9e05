"""Store what boxes send, once each."""

import sqlite3
from collections.abc import Iterable

from central.store.database import mark_changed, transaction
from protocol.messages import Coverage, Event, Signal, Track


def store_events(db: sqlite3.Connection, box: str, events: Iterable[Event], now_s: float) -> int:
    """Commit the events and return how many tracks and signals were new."""
    with transaction(db):
        new, before = 0, db.total_changes
        for event in events:
            match event:
                case Track():
                    new += _store_track(db, box, event, now_s)
                case Signal():
                    new += _store_signal(db, box, event, now_s)
                case Coverage():
                    _store_coverage(db, box, event, now_s)
        if db.total_changes > before:
            mark_changed(db)
    return new


def _store_track(db: sqlite3.Connection, box: str, track: Track, now_s: float) -> bool:
    descriptor = track.descriptor
    place = (box, track.camera, track.zone, track.start_s, track.end_s, track.time_s, *track.box)
    cursor = db.execute(
        "INSERT INTO tracks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (track.name, *place, track.quality, track.entering, descriptor and descriptor.model, now_s),
    )
    if not cursor.rowcount:
        return False
    row = cursor.lastrowid
    db.execute("INSERT INTO faces VALUES (?, ?, ?)", (row, descriptor.filter if descriptor else b"", track.thumbnail))
    if descriptor:
        db.execute("INSERT INTO vectors VALUES (?, ?)", (row, descriptor.vector))
    return True


def _store_signal(db: sqlite3.Connection, box: str, signal: Signal, now_s: float) -> bool:
    cursor = db.execute(
        "INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (signal.name, box, signal.badge, signal.zone, signal.start_s, signal.end_s, signal.kind, signal.result, now_s),
    )
    return bool(cursor.rowcount)


def _store_coverage(db: sqlite3.Connection, box: str, span: Coverage, now_s: float) -> None:
    db.executemany(
        """INSERT INTO coverage VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET until_s = excluded.until_s, stored_s = excluded.stored_s WHERE excluded.until_s > until_s""",
        [(zone, box, span.source, span.role, span.since_s, span.until_s, now_s) for zone in span.zones],
    )
