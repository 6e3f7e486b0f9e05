"""Make a sound store from what can be read of a damaged one."""

import sqlite3
import time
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
BLIND_REACH_S = 86_400  # the same before the first signal that is left, where nothing tells how many were lost
ERASURE_TABLES = {"site_key", "tombstones", "erased_ids"}


@dataclass(frozen=True)
class Losses:
    tables: list[str]  # those that may have lost rows
    events: int  # tracks and signals that are known to be lost


def salvage_store(damaged: Path, draft: Path) -> Losses:
    with damaged.open("rb") as stream, closing(create_draft(draft)) as db:
        pages = PageFile(stream)
        source = DamagedFile(pages)
        if not source.roots:
            raise InputError(f"Nothing can be read of {damaged}. Restore a backup, or delete it to start afresh.")
        migrate(db, SCHEMA, up_to=pages.user_version or _likeliest_format(set(source.roots)))
        with transaction(db):
            tables = source.copy_into(db)
            lost = [
                entry for table in ("tracks", "signals") for entry in source.lost_entries(db, table, f"{table}_by_zone")
            ]
        tables |= drop_dangling_rows(db)
        migrate(db, SCHEMA)
        with transaction(db):
            for _, (zone, *_, start_s, _) in lost:
                if isinstance(start_s, int | float):
                    _doubt(db, zone, start_s, start_s)
            for since_s, until_s in _gaps_in_signals(db) if {"signals", "signals_by_zone"} <= source.damaged else ():
                _doubt(db, None, since_s, until_s)
            _make_consistent(db, tables)
    return Losses(sorted(tables), len(lost))


def pass_every_cursor(db: sqlite3.Connection) -> None:
    """Make the next alert's revision higher than any that a consumer has seen. No count outruns the milliseconds."""
    db.execute("UPDATE counters SET value = max(value, ?) WHERE name = 'revision'", (time.time_ns() // 10**6,))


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


def _gaps_in_signals(db: sqlite3.Connection) -> list[tuple[float, float]]:
    """Where signals may have been, when their index is damaged too: wherever their numbers skip, and at the end."""
    return db.execute(
        """SELECT before_s, start_s FROM (
               SELECT id, start_s, lag(id, 1, 0) OVER rows AS before, lag(start_s, 1, start_s - ?) OVER rows AS before_s
               FROM signals WINDOW rows AS (ORDER BY id)) WHERE id != before + 1
           UNION ALL SELECT coalesce((SELECT max(start_s) FROM signals), 0), max(start_s)
           FROM tracks HAVING count(*)""",
        (BLIND_REACH_S,),
    ).fetchall()


def _doubt(db: sqlite3.Connection, zone: object, since_s: float, until_s: float) -> None:
    """Without its swipe, an honest passage would look like an intruder's. A zone of None stands for all."""
    for box in column(db, "SELECT DISTINCT box FROM coverage WHERE zone = coalesce(?, zone)", (zone,)):
        add_doubt(db, box, min(since_s, until_s) - DOUBT_S, max(since_s, until_s) + DOUBT_S)


def _make_consistent(db: sqlite3.Connection, damaged: set[str]) -> None:
    db.execute("UPDATE tracks SET model = NULL WHERE model NOT NULL AND id NOT IN (SELECT track FROM vectors)")
    db.execute("INSERT OR IGNORE INTO faces (track, filter, thumbnail) SELECT id, x'', x'' FROM tracks")
    pass_every_cursor(db)
    if damaged & ERASURE_TABLES:  # so that the whole ledger is applied again
        db.execute("DELETE FROM finished_erasures")
    mark_decided(db)
