"""Cards that an operator has marked as lost or as shared."""

import sqlite3
from typing import Literal, NamedTuple

from central.roster.periods import FOREVER_S, BadgePeriod
from central.store.roster import during, packed, period_at

MarkKind = Literal["lost", "shared"]


class CardMark(NamedTuple):
    badge: str
    mark: MarkKind
    since_s: float
    until_s: float | None


def card_marks(db: sqlite3.Connection) -> list[CardMark]:
    """Every mark, the lifted among them. None outlasts the period of the holder for whom it was made."""
    marks = []
    for badge, mark, since_s, until_s in db.execute("SELECT badge, mark, since_s, until_s FROM card_marks").fetchall():
        end_s = min(until_s or FOREVER_S, period_at(db, badge, since_s).until_s)
        marks.append(CardMark(badge, mark, since_s, None if end_s == FOREVER_S else end_s))
    return marks


def marks_in_force(db: sqlite3.Connection, period: BadgePeriod) -> list[tuple[MarkKind, float, str]]:
    """The marks on one holder's card, each with its start and who made it."""
    query = f"SELECT mark, card_marks.since_s, made_by FROM {during('card_marks')} WHERE card_marks.until_s IS NULL"
    return db.execute(query, packed([period])).fetchall()


def put_mark(db: sqlite3.Connection, badge: str, mark: MarkKind, since_s: float, actor: str) -> None:
    statement = "REPLACE INTO card_marks (badge, mark, since_s, made_by) VALUES (?, ?, ?, ?)"
    db.execute(statement, (badge, mark, since_s, actor))


def lift_mark(db: sqlite3.Connection, period: BadgePeriod, mark: MarkKind, now_s: float) -> None:
    """A found card stays lost for the time that it was missing. A card that is not shared never was."""
    change = "UPDATE card_marks SET until_s = max(since_s, ?5)" if mark == "lost" else "DELETE FROM card_marks"
    chosen = "badge = ?1 AND mark = ?2 AND since_s >= ?3 AND since_s < ?4 AND coalesce(until_s > ?5, 1)"
    db.execute(f"{change} WHERE {chosen}", (period.badge, mark, period.since_s, period.until_s, now_s))
