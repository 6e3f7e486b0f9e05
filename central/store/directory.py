"""Read what is known of IDs: their links, their faces, and their swipes and Wi-Fi sessions."""

import sqlite3
from typing import Literal, NamedTuple

from central.roster.periods import BadgePeriod
from central.store.alerts import STANDING_SQL
from central.store.lists import column
from central.store.roster import during, holder_name_sql, packed

LinkState = Literal["linked", "shared", "learning", "ambiguous", "unlisted", "unseen"]


class DirectoryRow(NamedTuple):
    badge: str
    since_s: float
    name: str
    state: LinkState
    person: str | None
    observations: int
    last_used_s: float | None


class IdentityRow(NamedTuple):
    badge: str
    since_s: float
    state: LinkState
    person: str | None
    observations: int
    confidence: float
    reason: str
    last_seen_s: float
    caught: float | None
    false_per_1000: float | None
    advice: str


class SignalRow(NamedTuple):
    badge: str
    zone: str
    start_s: float
    end_s: float
    kind: str
    result: str
    observation: str | None
    track: int | None  # who most likely swiped


class CardUse(NamedTuple):
    """One swipe of a card, and who most likely made it."""

    time_s: float
    track: int | None
    person: str | None
    accused: bool  # a wrong-face alert stands against that track
    verified: bool


def all_holders(db: sqlite3.Connection) -> list[DirectoryRow]:
    """Each holder of each ID that central knows of, by ID and then the latest first."""
    rows = db.execute(
        f"""SELECT badge, since_s, {holder_name_sql("known.badge", "coalesce(last_seen_s, known.since_s)")},
                coalesce(state, 'unseen'), person, coalesce(observations, 0), last_seen_s
            FROM (SELECT badge, since_s FROM identities UNION SELECT badge, 0 FROM consents
                  UNION SELECT badge, min(since_s) FROM roster GROUP BY badge, name, holder) AS known
            LEFT JOIN identities USING (badge, since_s) ORDER BY badge, since_s DESC"""
    )
    return [DirectoryRow(*row) for row in rows]


def badges_of(db: sqlite3.Connection, person: str | None) -> list[str]:
    return column(db, "SELECT badge FROM identities WHERE person = ?", (person,))


def identity(db: sqlite3.Connection, period: BadgePeriod) -> IdentityRow | None:
    columns = ", ".join(f"identities.{name}" for name in IdentityRow._fields)
    query = f"SELECT {columns} FROM {during('identities')} ORDER BY identities.since_s DESC"
    return next((IdentityRow(*row) for row in db.execute(query, packed([period]))), None)


def candidates(db: sqlite3.Connection, badge: str, since_s: float) -> dict[int, float]:
    """Each track's confidence, best first: the profile of a linked ID, or else its shortlist."""
    query = "SELECT track, confidence FROM candidates WHERE badge = ? AND since_s = ? ORDER BY rank"
    return dict(db.execute(query, (badge, since_s)).fetchall())


def signals(db: sqlite3.Connection, period: BadgePeriod, limit: int, offset: int) -> list[SignalRow]:
    """Latest first."""
    rows = db.execute(
        f"""SELECT signals.badge, zone, start_s, end_s, kind, result, observation, track
            FROM {during("signals", "start_s")} LEFT JOIN swipe_verdicts ON signal = id
            ORDER BY start_s DESC LIMIT :limit OFFSET :offset""",
        packed([period]) | {"limit": limit, "offset": offset},
    )
    return [SignalRow(*row) for row in rows]


def tracks_at(db: sqlite3.Connection, signal: SignalRow, limit: int) -> list[int]:
    """Who was there: the swiper and the owner first, then the nearest in time."""
    there = "observation = :observation"
    if signal.kind == "wifi":
        there = "zone = :zone AND start_s BETWEEN :start_s AND :end_s"
    rows = db.execute(
        f"""SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE {there}
            ORDER BY id IS NOT :track, badge IS NOT :badge, abs(time_s - :start_s) LIMIT :limit""",
        signal._asdict() | {"limit": limit},
    )
    return [track for (track,) in rows]


def card_uses(db: sqlite3.Connection, period: BadgePeriod) -> list[CardUse]:
    """Earliest first."""
    rows = db.execute(
        f"""SELECT start_s, swipe_verdicts.track, person, EXISTS (
                SELECT 1 FROM alerts WHERE track = swipe_verdicts.track AND +badge = signals.badge AND {STANDING_SQL}),
                verified IS TRUE
            FROM {during("signals", "start_s")} LEFT JOIN swipe_verdicts ON signal = id
            LEFT JOIN track_verdicts USING (track) WHERE kind = 'swipe' ORDER BY start_s""",
        packed([period]),
    )
    return [CardUse(*row) for row in rows]


def swipes_in(db: sqlite3.Connection, observation: str | None, time_s: float, limit: int) -> list[SignalRow]:
    """The nearest to that time first."""
    query = f"""SELECT {", ".join(SignalRow._fields)} FROM swipe_verdicts JOIN signals ON id = signal
                WHERE observation = ? ORDER BY abs(start_s - ?) LIMIT ?"""
    return [SignalRow(*row) for row in db.execute(query, (observation, time_s, limit))]
