"""What operators have said about faces."""

import sqlite3
from typing import Literal, NamedTuple

from central.roster.periods import BadgePeriod
from central.store.lists import column
from central.store.retention import unlink_retained

CorrectionKind = Literal["is", "is-not", "merge", "split"]


class CorrectionRow(NamedTuple):
    id: int
    kind: CorrectionKind
    track: int
    badge: str | None
    other_track: int | None
    made_by: str
    made_s: float
    undone_s: float | None


_COLUMNS = ", ".join(CorrectionRow._fields)
_SAME_PAIR = "(track = ?1 AND (badge = ?2 OR other_track = ?3) OR track = ?3 AND other_track = ?1)"
Pair = tuple[int, str | None, int | None]  # a track, and the ID or the other track that it is compared with


def add(db: sqlite3.Connection, kind: CorrectionKind, pair: Pair, actor: str, now_s: float) -> int:
    """Record a correction in place of any other about the same pair, and return its number."""
    db.execute(f"UPDATE corrections SET undone_s = ?4 WHERE undone_s IS NULL AND {_SAME_PAIR}", (*pair, now_s))
    statement = """INSERT INTO corrections (kind, track, badge, other_track, made_by, made_s)
                   VALUES (?, ?, ?, ?, ?, ?) RETURNING id"""
    return int(db.execute(statement, (kind, *pair, actor, now_s)).fetchall()[0][0])


def undo(db: sqlite3.Connection, number: int, now_s: float) -> CorrectionRow | None:
    """End a correction, and bring back the one that it replaced. Return it, or None if it was not in force."""
    for found in _select(db, "id = ? AND undone_s IS NULL", number):
        db.execute("UPDATE corrections SET undone_s = ? WHERE id = ?", (now_s, number))
        db.execute(
            f"""UPDATE corrections SET undone_s = NULL
                WHERE id = (SELECT max(id) FROM corrections WHERE {_SAME_PAIR} AND undone_s = ?4 AND id < ?5)""",
            (found.track, found.badge, found.other_track, found.made_s, number),
        )
        if found.kind == "is" and found.badge:
            unlink_retained(db, found.track, found.badge)
        return found
    return None


def latest(db: sqlite3.Connection, limit: int, offset: int) -> list[CorrectionRow]:
    return _select(db, "1 ORDER BY id DESC LIMIT ? OFFSET ?", limit, offset)


def about_holder(db: sqlite3.Connection, period: BadgePeriod) -> list[CorrectionRow]:
    """Those in force that name the ID, or that compare a face which it owns or has shortlisted."""
    own = "(SELECT track FROM track_verdicts WHERE badge = ?1 UNION SELECT track FROM candidates WHERE badge = ?1)"
    condition = f"""undone_s IS NULL AND (badge = ?1 OR other_track IN {own} OR badge IS NULL AND track IN {own})
        AND EXISTS (SELECT 1 FROM tracks WHERE tracks.id = track AND time_s >= ?2 AND time_s < ?3) ORDER BY id DESC"""
    return _select(db, condition, period.badge, period.since_s, period.until_s)


def about_track(db: sqlite3.Connection, track: int) -> list[CorrectionRow]:
    return _select(db, "(track = ?1 OR other_track = ?1) AND undone_s IS NULL ORDER BY id DESC", track)


def corrected_tracks(db: sqlite3.Connection, number: int) -> list[int]:
    """The track of one correction, as a list that is empty once that is gone."""
    return column(db, "SELECT track FROM corrections WHERE id = ?", (number,))


def audited_subjects(db: sqlite3.Connection, detail: str) -> dict[bytes | None, float | None]:
    """The hashes of the IDs under which the making of a correction was audited, each with when it was held."""
    query = "SELECT hash, held_s FROM audit WHERE action = 'correct' AND detail = ? AND hash NOT NULL"
    return dict(db.execute(query, (detail,)).fetchall())


def _select(db: sqlite3.Connection, condition: str, *parameters: object) -> list[CorrectionRow]:
    query = f"SELECT {_COLUMNS} FROM corrections WHERE {condition}"
    return [CorrectionRow(*row) for row in db.execute(query, parameters)]
