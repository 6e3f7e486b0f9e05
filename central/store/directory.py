"""Read what is known of IDs: their links, their faces, and their swipes and Wi-Fi sessions."""

import sqlite3
from typing import Literal, NamedTuple

from central.roster.periods import BadgePeriod
from central.store.alerts import STANDING_SQL
from central.store.roster import during, holder_name_sql, packed

LinkState = Literal["linked", "learning", "ambiguous", "unlisted", "unseen"]

# Every ID that central knows of, under its latest holder, with its conclusions if it has any.
_DIRECTORY = f"""
    SELECT badge, {holder_name_sql("latest.badge", "latest.since_s")} AS name, coalesce(state, 'unseen') AS state,
           since_s, coalesce(observations, 0) AS observations, last_seen_s
    FROM (SELECT badge, max(since_s) AS since_s FROM (
              SELECT badge, since_s FROM identities UNION ALL SELECT badge, 0 FROM consents
              UNION ALL SELECT badge, min(since_s) FROM roster GROUP BY badge, name, holder
          ) GROUP BY badge) AS latest
    LEFT JOIN identities USING (badge, since_s)"""


class DirectoryRow(NamedTuple):
    badge: str
    name: str
    state: LinkState
    observations: int
    last_seen_s: float | None
    face: int | None  # the best track of a linked ID


class IdentityRow(NamedTuple):
    badge: str
    since_s: float
    state: LinkState
    person: str | None
    observations: int
    confidence: float
    reason: str
    last_seen_s: float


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


def search(db: sqlite3.Connection, text: str, state: LinkState | None, limit: int, offset: int) -> list[DirectoryRow]:
    """The IDs whose number, or any holder's name, contains the text. An exact number comes first."""
    db.create_function("fold", 1, str.casefold, deterministic=True)
    rows = db.execute(
        f"""SELECT badge, name, state, observations, last_seen_s, (SELECT track FROM candidates
                WHERE badge = found.badge AND since_s = found.since_s AND state = 'linked' ORDER BY rank)
            FROM (SELECT * FROM ({_DIRECTORY}) WHERE state = coalesce(?2, state) AND (?1 = ''
                  OR instr(fold(badge), ?1) OR badge IN (SELECT badge FROM roster WHERE instr(fold(name), ?1)))
                  ORDER BY fold(badge) != ?1, badge LIMIT ?3 OFFSET ?4) AS found""",
        (text.strip().casefold(), state, limit, offset),
    )
    return [DirectoryRow(*row) for row in rows]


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
                SELECT 1 FROM alerts WHERE track = swipe_verdicts.track AND +badge = signals.badge AND {STANDING_SQL})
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
