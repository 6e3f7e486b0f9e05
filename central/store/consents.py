"""The stored consents and withdrawals."""

import sqlite3
from collections.abc import Iterable, Sequence

from central.roster.periods import BadgePeriod, ConsentRegister, ConsentRow
from central.store.lists import among, column, listed
from central.store.roster import holder_name_sql, roster_rows

# For a row of signals: the start of the row of identities that it counts towards, and whether that may be learned.
PERIOD_SQL = "(SELECT max(since_s) FROM identities AS i WHERE i.badge = signals.badge AND i.since_s <= signals.start_s)"
LEARNABLE_SQL = f"""NOT EXISTS (
    SELECT 1 FROM identities WHERE badge = signals.badge AND since_s = {PERIOD_SQL} AND state = 'unlisted')"""


def named_consents(db: sqlite3.Connection, containing: str, limit: int, offset: int) -> list[tuple[ConsentRow, str]]:
    """The consents whose ID or holder's name contains a text, each with that name."""
    issued = "max(consents.since_s, (SELECT coalesce(min(since_s), 0) FROM roster WHERE badge = consents.badge))"
    rows = db.execute(
        f"""SELECT badge, since_s, until_s, {holder_name_sql("consents.badge", issued)} AS name
           FROM consents WHERE ?1 = '' OR instr(badge, ?1) OR instr(lower(name), lower(?1)) ORDER BY badge, since_s
           LIMIT ?2 OFFSET ?3""",
        (containing, limit, offset),
    )
    return [(ConsentRow(*consent), name) for *consent, name in rows]


def consenting_badges(db: sqlite3.Connection) -> set[str]:
    return set(column(db, "SELECT DISTINCT badge FROM consents"))


def load_register(db: sqlite3.Connection, badges: Sequence[str]) -> ConsentRegister:
    """For some IDs, and the other IDs of their holders."""
    roster = roster_rows(db, badges)
    every = {*badges, *(row.badge for row in roster)}
    consents = db.execute(f"SELECT badge, since_s, until_s FROM consents WHERE badge {among()}", (listed(every),))
    withdrawals = db.execute(f"SELECT badge, time_s FROM withdrawals WHERE badge {among()}", (listed(every),))
    return ConsentRegister(every, roster, (ConsentRow(*row) for row in consents), dict(withdrawals.fetchall()))


def consent_runs(db: sqlite3.Connection, badges: Sequence[str]) -> list[ConsentRow]:
    """For each ID, its holders' unbroken runs of consent, under whichever of their IDs those were recorded."""
    register = load_register(db, badges)
    return [run for badge in badges for run in register.unbroken(badge)]


def has_consent(db: sqlite3.Connection, badge: str, at_s: float, now_s: float) -> bool:
    """Whether a consent that is still in force covers a passage at `at_s`."""
    return load_register(db, [badge]).covers(badge, at_s, now_s)


def put_consents(db: sqlite3.Connection, consents: Iterable[ConsentRow]) -> None:
    db.executemany("REPLACE INTO consents (badge, since_s, until_s) VALUES (?, ?, ?)", consents)


def drop_withdrawals(db: sqlite3.Connection, badges: Iterable[str]) -> None:
    db.execute(f"DELETE FROM withdrawals WHERE badge {among()}", (listed(badges),))


def note_refusal(db: sqlite3.Connection, badge: str, time_s: float) -> None:
    statement = """INSERT INTO withdrawals (badge, time_s) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET time_s = max(time_s, ?2)"""
    db.execute(statement, (badge, time_s))


def unlink_faces(db: sqlite3.Connection, period: BadgePeriod) -> None:
    """Unlink a holder's faces from the ID without waiting for a rebuild."""
    own = "badge = :badge AND {0} >= :since_s AND {0} < :until_s"
    own_track = own.format("(SELECT time_s FROM tracks WHERE id = track)")
    for statement in (
        f"UPDATE retained_tracks SET badge = NULL WHERE {own_track}",
        f"UPDATE track_verdicts SET badge = NULL, confidence = NULL WHERE {own_track}",
        f"UPDATE alerts SET owner_track = NULL WHERE {own.format('time_s')} AND name NOT IN (SELECT alert FROM holds)",
        f"DELETE FROM candidates WHERE {own.format('since_s')}",
        f"UPDATE identities SET state = 'unlisted', person = NULL, confidence = 0 WHERE {own.format('since_s')}",
    ):
        db.execute(statement, vars(period))
