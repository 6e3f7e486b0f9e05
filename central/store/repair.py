"""Make a sound store from what can be read of a damaged one."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from central.store.boxes import add_doubt
from central.store.database import SCHEMA, formats, mark_decided, migrate, transaction
from central.store.lists import column
from formats.salvage.files import create_draft
from formats.salvage.pages import PageFile
from formats.salvage.rows import DamagedFile, drop_dangling_rows
from protocol.errors import InputError

# How far around a lost swipe or track nobody is accused. Raising it allows for slower doors, and hides more intruders.
DOUBT_S = 120.0
ERASURE_TABLES = {"site_key", "tombstones", "erased_ids"}


@dataclass(frozen=True)
class Losses:
    tables: list[str]  # those that may have lost rows
    tracks: int
    signals: int


def salvage_store(damaged: Path, draft: Path, on_page: Callable[[], None]) -> Losses:
    with damaged.open("rb") as stream, closing(create_draft(draft)) as db:
        pages = PageFile(stream, on_page)
        source = DamagedFile(pages)
        if not source.roots:
            raise InputError(
                f"Nothing can be read of {damaged}. Stop central and restore a backup, or delete the file."
            )
        migrate(db, SCHEMA, up_to=pages.user_version or _likeliest_format(set(source.roots)))
        with transaction(db):
            tables = source.copy_into(db)
            tracks = [entry.values for entry in source.lost_entries(db, "tracks", "tracks_by_zone")]
            signals = [entry.values for entry in source.lost_entries(db, "signals", "signals_by_zone")]
        drop_dangling_rows(db)
        migrate(db, SCHEMA)
        with transaction(db):
            for zone, *_, start_s, _ in tracks + signals:
                _doubt(db, zone, start_s)
            _make_consistent(db, set(tables))
    return Losses(tables, len(tracks), len(signals))


def set_site_key(db: sqlite3.Connection, key: bytes) -> None:
    db.execute("UPDATE site_key SET key = ?", (key,))


def _likeliest_format(names: set[str]) -> int:
    """The format whose tables and indexes are nearest to these, for a file that has lost its header."""
    differences = {}
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        for number in formats(SCHEMA):
            migrate(db, SCHEMA, up_to=number)
            differences[number] = len(names.symmetric_difference(column(db, "SELECT name FROM sqlite_schema")))
    return min(differences, key=differences.__getitem__)


def _doubt(db: sqlite3.Connection, zone: object, time_s: object) -> None:
    """Without its swipe, an honest passage would look like an intruder's."""
    if isinstance(time_s, int | float):
        for box in column(db, "SELECT min(box) FROM coverage WHERE zone = ? GROUP BY role", (zone,)):
            add_doubt(db, box, time_s - DOUBT_S, time_s + DOUBT_S)


def _make_consistent(db: sqlite3.Connection, damaged: set[str]) -> None:
    db.execute("UPDATE tracks SET model = NULL WHERE model NOT NULL AND id NOT IN (SELECT track FROM vectors)")
    db.execute("INSERT OR IGNORE INTO faces (track, filter, thumbnail) SELECT id, x'', x'' FROM tracks")
    if "counters" in damaged:  # a revision must pass every cursor, and the time is higher than any count
        db.execute("UPDATE counters SET value = max(value, ?) WHERE name = 'revision'", (int(time.time()),))
    if damaged & ERASURE_TABLES:  # so that the whole ledger is applied again
        db.execute("DELETE FROM finished_erasures")
    mark_decided(db)
