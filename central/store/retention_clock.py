"""What retention remembers of central's clock, and the mending of times that a wrong clock has written."""

import sqlite3
from typing import NamedTuple

_STAMPS = {"tracks": "stored_s", "signals": "stored_s", "coverage": "stored_s", "audit": "time_s"}
_WITNESSES = 100


class ClockState(NamedTuple):
    last_s: float  # at the last pass
    leap_s: float  # how far it has leapt without being believed
    landed_s: float  # just after the last leap


def read_clock(db: sqlite3.Connection, now_s: float) -> ClockState:
    """Before the first pass, the first track stands for it."""
    query = """SELECT coalesce(last_s, (SELECT stored_s FROM tracks ORDER BY id), ?), leap_s, landed_s
               FROM retention_clock"""
    return ClockState(*db.execute(query, (now_s,)).fetchone())


def write_clock(db: sqlite3.Connection, clock: ClockState) -> None:
    db.execute("UPDATE retention_clock SET last_s = ?, leap_s = ?, landed_s = ?", clock)


def swiped_near(db: sqlite3.Connection, time_s: float, reach_s: float) -> bool:
    """Whether any of the newest signals, which another clock has dated, is from about this time."""
    query = "SELECT 1 FROM (SELECT end_s FROM signals ORDER BY id DESC LIMIT ?) WHERE abs(end_s - ?) < ?"
    return db.execute(query, (_WITNESSES, time_s, reach_s)).fetchone() is not None


def redate_within(db: sqlite3.Connection, since_s: float, until_s: float, now_s: float) -> None:
    """Count as stored now whatever is stamped between two times."""
    _redate(db, "BETWEEN", since_s, until_s, now_s)


def redate_outside(db: sqlite3.Connection, since_s: float, until_s: float, now_s: float) -> None:
    _redate(db, "NOT BETWEEN", since_s, until_s, now_s)


def _redate(db: sqlite3.Connection, test: str, *times_s: float) -> None:
    for table, stamp in _STAMPS.items():
        db.execute(f"UPDATE {table} SET {stamp} = ?3 WHERE {stamp} {test} ?1 AND ?2", times_s)
