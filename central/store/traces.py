"""Find the tracks and signals that belong, or may belong, to one holder."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from central.roster.periods import BadgePeriod
from central.store.alerts import alerted_sql
from central.store.lists import among, column, listed
from central.store.roster import PERIODS_SQL, during, packed

# How far from its swipe, after the door's learned delay, a face may be. Raising it makes erasure surer to reach
# a face that was never recognised, and takes or keeps more faces of passers-by.
REACH_S = 10
# Bounds the search of the index. Raising it finds longer loiterers and slows retention.
LONGEST_TRACK_S = 300
LONGEST_SWIPE_S = 60  # from a log with no seconds

DELAY_SQL = "coalesce((SELECT delay_s FROM doors WHERE doors.zone = signals.zone), 0)"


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


def sure_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """Tracks that central holds to be this person's."""
    query = f"""SELECT track FROM track_verdicts WHERE person IN (SELECT person FROM {during("identities")})
        UNION SELECT track FROM {during("identities")} JOIN candidates
            ON (candidates.badge, candidates.since_s) = (identities.badge, identities.since_s) AND state = 'linked'
        UNION {_marked("track_verdicts")} UNION {_marked("retained_tracks")}
        UNION {_marked("corrections")} AND kind = 'is' AND undone_s IS NULL"""
    return set(column(db, query, packed(periods)))


def disowned_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """Faces that an operator has said are not this person's, which a large site's conclusions may not show yet."""
    query = f"SELECT track FROM corrections WHERE kind = 'is-not' AND undone_s IS NULL AND badge {among()}"
    return set(column(db, query, (listed(period.badge for period in periods),)))


def likely_tracks(db: sqlite3.Connection, periods: Sequence[BadgePeriod]) -> set[int]:
    """The shortlist, and whoever most likely swiped, unless an alert says that it was someone else."""
    query = f"""SELECT track FROM {during("candidates")}
        UNION SELECT track FROM {during("signals", "start_s")} JOIN swipe_verdicts ON signal = id
        WHERE track IS NOT NULL AND NOT {alerted_sql("swipe_verdicts.track")}"""
    return set(column(db, query, packed(periods)))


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
    (delay_s,) = db.execute("SELECT total(delay_s) FROM doors WHERE zone = ?", (zone,)).fetchone()
    return start_s + delay_s - REACH_S, min(end_s, start_s + LONGEST_SWIPE_S) + delay_s + REACH_S


def unowned_tracks(db: sqlite3.Connection, zone: str, since_s: float, until_s: float) -> list[int]:
    """The tracks of a zone between two times that no ID owns and no hold keeps."""
    query = """SELECT id FROM tracks LEFT JOIN track_verdicts ON track = id
               WHERE zone = ?1 AND start_s BETWEEN ?2 - ?4 AND ?3 AND time_s BETWEEN ?2 AND ?3 AND badge IS NULL
               AND id NOT IN (SELECT track FROM held_tracks)"""
    return column(db, query, (zone, since_s, until_s, LONGEST_TRACK_S))


def journey_tracks(db: sqlite3.Connection, tracks: Iterable[int]) -> set[int]:
    query = (
        f"SELECT track FROM track_verdicts WHERE person IN (SELECT person FROM track_verdicts WHERE track {among()})"
    )
    return set(column(db, query, (listed(tracks),)))


def owned_tracks(db: sqlite3.Connection, tracks: Iterable[int]) -> set[int]:
    return set(
        column(db, f"SELECT track FROM track_verdicts WHERE badge IS NOT NULL AND track {among()}", (listed(tracks),))
    )


def _marked(table: str) -> str:
    """SQL for the tracks that a table gives to one of the IDs, from the time that this person held it."""
    return f"""SELECT track FROM {table} JOIN ({PERIODS_SQL}) AS periods USING (badge) JOIN tracks ON tracks.id = track
               WHERE time_s >= periods.since_s AND time_s < periods.until_s"""
