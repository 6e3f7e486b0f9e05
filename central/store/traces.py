"""Find the tracks and signals that belong, or may belong, to one holder."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from central.roster.periods import BadgePeriod
from central.store.alerts import STANDING_SQL, alerted_sql
from central.store.lists import among, column, listed
from central.store.roster import PERIODS_SQL, during, packed

# How far from its swipe, after the door's learned delay, a face may be. Raising it makes erasure surer to reach
# a face that was never recognised, and takes or keeps more faces of passers-by.
REACH_S = 10
# Bounds the search of the index. Raising it finds longer loiterers and slows retention.
LONGEST_TRACK_S = 300
LONGEST_SWIPE_S = 60  # from a log with no seconds

# How sure it must be that a face made another ID's swipe for erasure to leave it.
SURE = 0.9

DOOR_DELAY_SQL = "coalesce((SELECT delay_s FROM doors WHERE doors.zone = signals.zone), 0)"
DELAY_SQL = f"coalesce((SELECT delay_s FROM swipe_verdicts WHERE signal = signals.id), {DOOR_DELAY_SQL})"
SWIPERS_SQL = f"""SELECT track FROM {during("signals", "start_s")} JOIN swipe_verdicts ON signal = id
    WHERE track NOT NULL"""


class NearbyTrack(NamedTuple):
    """A track that was near a swipe by the clock alone, whatever has been concluded about it."""

    signal: int
    camera: str
    track: int
    start_s: float
    end_s: float
    accounted_for: bool  # it made another swipe, or has a standing alert


def signals_of(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    return set(column(db, f"SELECT id FROM {during('signals', 'start_s')}", packed(periods)))


def count_swipes(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> int:
    query = f"SELECT count(*) FROM {during('signals', 'start_s')} WHERE kind = 'swipe'"
    return int(db.execute(query, packed(periods)).fetchone()[0])


def is_shared(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> bool:
    return bool(column(db, f"SELECT 1 FROM {during('identities')} WHERE state = 'shared'", packed(periods)))


def is_merged(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> bool:
    """Whether an operator's merge is part of the person whom these IDs are linked to."""
    query = f"""SELECT 1 FROM corrections JOIN track_verdicts USING (track)
        WHERE kind = 'merge' AND undone_s IS NULL AND person IN (SELECT person FROM {during("identities")})"""
    return bool(column(db, query, packed(periods)))


def linked_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """The tracks that central has linked to these IDs."""
    query = f"""SELECT track FROM track_verdicts WHERE person IN (SELECT person FROM {during("identities")})
        UNION SELECT track FROM {during("identities")} JOIN candidates
            ON (candidates.badge, candidates.since_s) = (identities.badge, identities.since_s) AND state = 'linked'
        UNION {_marked("track_verdicts")} UNION {_marked("retained_tracks")}"""
    return set(column(db, query, packed(periods)))


def vouched_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """Faces that an operator has said are this person's."""
    return set(column(db, f"{_marked('corrections')} AND kind = 'is' AND undone_s IS NULL", packed(periods)))


def disowned_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """Faces that an operator, or a standing alert about these IDs, says are not this person's."""
    query = f"""{_marked("corrections")} AND kind = 'is-not' AND undone_s IS NULL
        UNION SELECT track FROM {during("alerts", "time_s")} WHERE NOT lost AND {STANDING_SQL}"""
    return set(column(db, query, packed(periods)))


def shortlisted_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    return set(column(db, f"SELECT track FROM {during('candidates')}", packed(periods)))


def swipers(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """Whoever most likely made each swipe."""
    return set(column(db, SWIPERS_SQL, packed(periods)))


def tracks_near_swipes(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> list[NearbyTrack]:
    rows = db.execute(
        f"""SELECT signals.id, camera, tracks.id, tracks.start_s, tracks.end_s, {alerted_sql("tracks.id")}
                OR EXISTS (SELECT 1 FROM swipe_verdicts WHERE track = tracks.id AND signal != signals.id)
            FROM {during("signals", "start_s")} CROSS JOIN tracks
            ON signals.kind = 'swipe' AND tracks.zone = signals.zone
            AND tracks.start_s BETWEEN signals.start_s + {DELAY_SQL} - {REACH_S + LONGEST_TRACK_S}
                                   AND signals.end_s + {DELAY_SQL} + {REACH_S}
            AND tracks.end_s >= signals.start_s + {DELAY_SQL} - {REACH_S}""",
        packed(periods),
    )
    return [NearbyTrack(*row) for row in rows]


def reach_of_swipe(db: sqlite3.Connection, zone: str, start_s: float, end_s: float) -> tuple[float, float]:
    """The earliest and the latest time at which a swipe's face may be seen."""
    query = """SELECT coalesce((SELECT delay_s FROM signals JOIN swipe_verdicts ON signal = id
                                WHERE zone = ?1 AND kind = 'swipe' AND start_s <= ?2 ORDER BY start_s DESC),
                               (SELECT total(delay_s) FROM doors WHERE zone = ?1))"""
    (delay_s,) = db.execute(query, (zone, start_s)).fetchone()
    return start_s + delay_s - REACH_S, min(end_s, start_s + LONGEST_SWIPE_S) + delay_s + REACH_S


def unowned_tracks(db: sqlite3.Connection, zone: str, since_s: float, until_s: float) -> list[int]:
    """The tracks of a zone between two times that no ID owns, and that no hold or standing alert keeps."""
    query = f"""SELECT id FROM tracks LEFT JOIN track_verdicts ON track = id
               WHERE zone = ?1 AND start_s BETWEEN ?2 - ?4 AND ?3 AND time_s BETWEEN ?2 AND ?3 AND badge IS NULL
               AND id NOT IN (SELECT track FROM held_tracks) AND NOT {alerted_sql("id")}"""
    return column(db, query, (zone, since_s, until_s, LONGEST_TRACK_S))


def journey_tracks(db: sqlite3.Connection, tracks: Iterable[int]) -> set[int]:
    query = (
        f"SELECT track FROM track_verdicts WHERE person IN (SELECT person FROM track_verdicts WHERE track {among()})"
    )
    return set(column(db, query, (listed(tracks),)))


def alerted_tracks(db: sqlite3.Connection, tracks: Iterable[int]) -> set[int]:
    """Those with a standing alert."""
    return set(column(db, f"SELECT track FROM alerts WHERE track {among()} AND {STANDING_SQL}", (listed(tracks),)))


def others_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod], tracks: Iterable[int]) -> set[int]:
    """Those whose face is linked to another ID, or that surely made another ID's swipe and none of these IDs'."""
    query = f"""SELECT track FROM track_verdicts WHERE track {among(":tracks")}
            AND track NOT IN ({_marked("track_verdicts")})
            AND (badge NOT NULL OR person IN (SELECT person FROM identities WHERE state = 'linked'))
        UNION SELECT track FROM swipe_verdicts JOIN signals ON id = signal
        WHERE badge != '' AND confidence >= {SURE} AND track {among(":tracks")} AND track NOT IN ({SWIPERS_SQL})"""
    return set(column(db, query, packed(periods) | {"tracks": listed(tracks)}))


def _marked(table: str) -> str:
    """SQL for the tracks that a table gives to one of the IDs, from the time that this person held it."""
    return f"""SELECT track FROM {table} JOIN ({PERIODS_SQL}) AS periods USING (badge) JOIN tracks ON tracks.id = track
               WHERE time_s >= periods.since_s AND time_s < periods.until_s"""
