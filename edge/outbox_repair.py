"""Replace a damaged outbox by what can be read of it, with a doubt in the place of each lost event."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from edge import outbox_store as store
from formats.salvage.files import apply_log, create_draft, replace_database
from formats.salvage.pages import PageFile
from formats.salvage.rows import DamagedFile
from protocol.errors import InputError
from protocol.receipts import Doubt, digest

# How far a doubt reaches where no parcel of the feed is left on that side. Raising it is safer after a long outage,
# and hides more intruders.
BLIND_REACH_S = 86_400

log = logging.getLogger(__name__)


def repair_outbox(folder: Path) -> None:
    """The outbox must be closed. The damaged file is deleted, because no erasure or retention reaches a box."""
    path, draft = folder / store.FILE_NAME, folder / store.DRAFT_NAME
    try:
        apply_log(path)
        with path.open("rb") as stream, closing(create_draft(draft)) as db:
            lost = _salvage(PageFile(stream), db)
        replace_database(draft, path)
    except (OSError, sqlite3.DatabaseError) as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path} is damaged, and repairing it failed: {error}. Make room for a copy of it.") from error
    advice = "No alerts are raised around them. Check this box's disk, or replace its card."
    log.error("%s was damaged, and is repaired. Events lost: %d. %s", path, lost, advice)


def _salvage(pages: PageFile, db: sqlite3.Connection) -> int:
    store.create_schema(db)
    source = DamagedFile(pages)
    # An outbox is never vacuumed, so its trees begin where a new one's do.
    source.roots = dict(db.execute("SELECT name, rootpage FROM sqlite_schema"))
    db.execute("BEGIN")
    source.copy_into(db)
    db.create_function("digest", 1, digest)
    garbled = db.execute("DELETE FROM parcels WHERE digest != digest(payload) RETURNING feed, position").fetchall()
    unreadable = source.lost_entries(db, "parcels", "events_by_feed")
    lost: set[tuple[Any, ...]] = {*garbled, *(tuple(entry.values) for entry in unreadable)}
    doubts = {
        (feed, _between_neighbours(db, feed, position)): position for feed, position in sorted(lost, reverse=True)
    }
    for (feed, doubt), position in doubts.items():
        store.put_doubt(db, position, feed, doubt)
    if {"parcels", "events_by_feed"} <= source.damaged:
        _doubt_every_feed(db)
    store.add_losses(db, "damaged", len(lost))
    db.commit()
    return len(lost)


def _between_neighbours(db: sqlite3.Connection, feed: str, position: int) -> Doubt:
    """A feed is in order of time, so a lost event lay between the parcels before and after it."""
    times = "SELECT iif(span IS NULL, since_s, until_s), until_s FROM parcels WHERE feed = ? AND position"
    before = db.execute(f"{times} < ? ORDER BY position DESC LIMIT 1", (feed, position)).fetchone() or ()
    after = db.execute(f"{times} > ? ORDER BY position LIMIT 1", (feed, position)).fetchone() or ()
    known_s = [*before, *after] or [int(time.time())]
    since_s = min(known_s) if before else max(0, min(known_s) - BLIND_REACH_S)
    until_s = max(known_s) if after else max(*known_s, min(max(known_s) + BLIND_REACH_S, int(time.time())))
    return Doubt(since_s, until_s)


def _doubt_every_feed(db: sqlite3.Connection) -> None:
    """Where it is unknown which events were lost, all that waits is in doubt. Positions below 1 go first."""
    feeds = db.execute("SELECT feed, min(iif(span IS NULL, since_s, until_s)), max(until_s) FROM parcels GROUP BY feed")
    for feed, since_s, until_s in feeds.fetchall():
        position = min(store.first_position(db) or 0, 0) - 1
        store.put_doubt(db, position, feed, Doubt(max(0, since_s - BLIND_REACH_S), until_s))
