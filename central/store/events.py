"""Store what boxes send, once each."""

import sqlite3
import struct
from collections.abc import Iterable
from typing import Literal

from central.store.database import mark_changed, transaction
from central.store.videos import store_video
from protocol.messages import Coverage, Event, Signal, Track

# No track waits longer than this for its observation to close.
REACH_S = 1000
PATH = struct.Struct("<6e")
ZonedSpan = tuple[str, float, float]  # zone, start and end


def store_events(db: sqlite3.Connection, box: str, events: Iterable[Event], now_s: float) -> int:
    """Commit the events and return how many tracks and signals were new."""
    with transaction(db):
        new, changed = 0, False
        for event in events:
            match event:
                case Track():
                    new += _store_track(db, box, event, now_s)
                case Signal():
                    new += _store_signal(db, box, event, now_s)
                case Coverage():
                    for zone in event.zones:
                        changed |= _store_coverage(db, box, event, zone, now_s)
        if new or changed:
            mark_changed(db)
    return new


def stored_vector_bytes(db: sqlite3.Connection, model: str) -> int | None:
    """The length of this model's vectors, if any is stored."""
    query = "SELECT length(vector) FROM tracks JOIN vectors ON track = id WHERE model = ? ORDER BY id DESC LIMIT 1"
    row = db.execute(query, (model,)).fetchone()
    return int(row[0]) if row else None


def event_spans(db: sqlite3.Connection, table: Literal["tracks", "signals"]) -> list[ZonedSpan]:
    return [tuple(row) for row in db.execute(f"SELECT zone, start_s, end_s FROM {table}")]


def _store_track(db: sqlite3.Connection, box: str, track: Track, now_s: float) -> bool:
    descriptor = track.descriptor
    place = (box, track.camera, track.zone, track.start_s, track.end_s, track.time_s, *track.box)
    way = (track.face, track.crossed_s, track.path and PATH.pack(*track.path[0], *track.path[1]))
    cursor = db.execute(
        f"INSERT INTO tracks VALUES (NULL{', ?' * 18}) ON CONFLICT DO NOTHING",
        (track.name, *place, track.quality, track.entering, descriptor and descriptor.model, now_s, *way),
    )
    if not cursor.rowcount:
        return False
    row = cursor.lastrowid
    assert row is not None
    if track.video:
        store_video(db, row, track.video)
    db.execute("INSERT INTO faces VALUES (?, ?, ?)", (row, descriptor.filter if descriptor else b"", track.thumbnail))
    if descriptor:
        db.execute("INSERT INTO vectors VALUES (?, ?)", (row, descriptor.vector))
    return True


def _store_signal(db: sqlite3.Connection, box: str, signal: Signal, now_s: float) -> bool:
    swipe = (signal.badge, signal.zone, signal.start_s, signal.end_s, signal.kind, signal.result)
    cursor = db.execute(
        "INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (signal.name, box, *swipe, now_s, signal.holder_name),
    )
    return bool(cursor.rowcount)


def _store_coverage(db: sqlite3.Connection, box: str, span: Coverage, zone: str, now_s: float) -> bool:
    """Return whether any conclusion could change. On an idle site a span grows all night and changes none."""
    key = (zone, box, span.source, span.role, span.since_s)
    where = "zone = ? AND box = ? AND source = ? AND role = ? AND since_s = ?"
    known = db.execute(f"SELECT until_s FROM coverage WHERE {where}", key).fetchone()
    if known and known[0] >= span.until_s:
        return False
    db.execute("INSERT OR REPLACE INTO coverage VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, span.until_s, now_s))
    nearby = "SELECT 1 FROM tracks WHERE zone = ? AND start_s BETWEEN ? AND ?"
    return not known or bool(db.execute(nearby, (zone, known[0] - REACH_S, span.until_s + REACH_S)).fetchone())
