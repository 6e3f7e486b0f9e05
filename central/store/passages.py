"""Read tracks with what central has concluded about each. Tracks are named here by their row."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from central.store.alerts import FOLLOWED_SQL, STANDING_SQL
from central.store.consents import LEARNABLE_SQL
from central.store.lists import among, column, listed
from central.store.roster import holder_name_sql

# The one time of a passage, wherever it is shown: its crossing of the door's line, or else its best picture.
TIME_SQL = "coalesce(crossed_s, tracks.time_s)"
_JUDGED = "SELECT id FROM track_verdicts JOIN tracks ON id = track"


class PassageRow(NamedTuple):
    row: int
    track: str
    time_s: float
    camera: str
    zone: str
    face: str  # clear, covered or none
    entered: bool
    picture_bytes: int
    observation: str | None  # None until it is judged
    person: str | None
    badge: str | None  # the ID that this face owns
    confidence: float | None
    name: str
    swiped: str | None  # the ID that this face most likely swiped; without consent, only if it was refused
    result: str | None  # of that swipe
    verified: bool | None
    alert: str | None  # a standing one
    alert_kind: str | None


class FaceVector(NamedTuple):
    track: int
    person: str | None
    vector: bytes


def describe(db: sqlite3.Connection, tracks: Iterable[int | None]) -> list[PassageRow]:
    """In the order given, less those that are gone."""
    rows = db.execute(
        f"""SELECT tracks.id, tracks.name, {TIME_SQL}, camera, tracks.zone, face,
                iif(verdict.track IS NULL, entering, entered_s NOT NULL),
                (SELECT length(thumbnail) FROM faces WHERE track = tracks.id),
                verdict.observation, person, verdict.badge, verdict.confidence,
                {holder_name_sql("verdict.badge", "tracks.time_s")}, signals.badge, result, verified,
                alerts.name, alerts.kind
            FROM json_each(?) CROSS JOIN tracks ON tracks.id = value
            LEFT JOIN track_verdicts AS verdict ON verdict.track = tracks.id
            LEFT JOIN swipe_verdicts AS swipe
                ON swipe.signal = (SELECT max(signal) FROM swipe_verdicts WHERE track = tracks.id)
            LEFT JOIN signals ON signals.id = swipe.signal AND (result = 'refused' OR {LEARNABLE_SQL})
            LEFT JOIN alerts ON alerts.track = tracks.id AND {STANDING_SQL}""",
        (listed(tracks),),
    )
    return [PassageRow(*row) for row in rows]


def find_track(db: sqlite3.Connection, name: str) -> int | None:
    return next(iter(_tracks(db, "SELECT id FROM tracks WHERE name = ?", name)), None)


def thumbnail(db: sqlite3.Connection, track: int | None) -> bytes:
    """Empty if there is none."""
    return b"".join(column(db, "SELECT thumbnail FROM faces WHERE track = ?", (track,)))


def correlation_filters(db: sqlite3.Connection, tracks: Iterable[int]) -> dict[int, bytes]:
    query = f"SELECT track, filter FROM faces WHERE track {among()} AND length(filter)"
    return dict(db.execute(query, (listed(tracks),)).fetchall())


def latest(db: sqlite3.Connection, limit: int, offset: int) -> list[int]:
    return _tracks(db, "SELECT id FROM tracks ORDER BY start_s DESC LIMIT ? OFFSET ?", limit, offset)


def of_person(db: sqlite3.Connection, person: str, limit: int, offset: int) -> list[int]:
    """Latest first."""
    return _tracks(db, f"{_JUDGED} WHERE person = ? ORDER BY time_s DESC LIMIT ? OFFSET ?", person, limit, offset)


def same_person(db: sqlite3.Connection, passage: PassageRow, limit: int) -> list[int]:
    """That person's other tracks, the nearest in time first."""
    query = f"{_JUDGED} WHERE id != ? AND person = ? ORDER BY abs(time_s - ?) LIMIT ?"
    return _tracks(db, query, passage.row, passage.person, passage.time_s, limit)


def other_people(db: sqlite3.Connection, passage: PassageRow, within_s: float, limit: int) -> list[int]:
    """Usable faces that are not taken for that person's, the nearest in time first."""
    query = """SELECT id FROM tracks LEFT JOIN track_verdicts ON id = track
               WHERE start_s BETWEEN ?3 - ?4 AND ?3 + ?4 AND id != ?1 AND model IS NOT NULL
               AND coalesce(person != ?2, 1) ORDER BY abs(time_s - ?3) LIMIT ?5"""
    return _tracks(db, query, passage.row, passage.person, passage.time_s, within_s, limit)


def in_observation(db: sqlite3.Connection, observation: str | None, time_s: float, limit: int) -> list[int]:
    """The nearest to that time first."""
    return _tracks(db, f"{_JUDGED} WHERE observation = ? ORDER BY abs(time_s - ?) LIMIT ?", observation, time_s, limit)


def last_seen(db: sqlite3.Connection, person: str | None) -> float | None:
    query = f"SELECT max({TIME_SQL}) FROM track_verdicts JOIN tracks ON id = track WHERE person = ?"
    time_s: float | None = db.execute(query, (person,)).fetchone()[0]
    return time_s


def is_followed(db: sqlite3.Connection, passage: PassageRow) -> bool:
    """Whether privacy lets central recognise this person from one day to the next."""
    theirs = "SELECT track FROM track_verdicts WHERE person = ? UNION SELECT ?"
    query = f"SELECT 1 FROM ({FOLLOWED_SQL}) WHERE track IN ({theirs})"
    return bool(passage.badge or column(db, query, (passage.person, passage.row)))


def comparable_faces(
    db: sqlite3.Connection, passage: PassageRow, day: tuple[float, float] | None, pool: int
) -> tuple[str, list[FaceVector]]:
    """The passage's model, and its vector followed by other people's of that model, if it has a vector.

    The others are each holder's best faces, whoever swiped this person's card, and the faces with no ID that are
    nearest in time, within `day` if one is given. People whom an operator has compared with this face are left out.
    """
    query = "SELECT model, vector FROM tracks JOIN vectors ON track = id WHERE id = ?"
    if not (own := db.execute(query, (passage.row,)).fetchone()):
        return "", []
    on_day = f"SELECT id FROM tracks CROSS JOIN track_verdicts ON track = id WHERE +badge IS NULL AND {TIME_SQL}"
    any_day = "SELECT track FROM track_verdicts WHERE badge IS NULL AND track"
    earlier = (
        f"{on_day} BETWEEN :since_s AND :time_s ORDER BY {TIME_SQL}" if day else f"{any_day} < :row ORDER BY track"
    )
    later = f"{on_day} BETWEEN :time_s AND :until_s ORDER BY {TIME_SQL}" if day else f"{any_day} > :row ORDER BY track"
    rows = db.execute(
        f"""WITH pool (id) AS (
                SELECT track FROM identities CROSS JOIN candidates USING (badge, since_s)
                WHERE state = 'linked' AND rank <= :pool / (SELECT count(*) FROM identities)
                UNION SELECT track FROM signals JOIN swipe_verdicts ON signal = id WHERE badge = :badge
                UNION SELECT * FROM ({earlier} DESC LIMIT :pool / 2) UNION SELECT * FROM ({later} LIMIT :pool / 2)
            ), answered (id) AS (
                SELECT :row UNION SELECT iif(track = :row, other_track, track) FROM corrections
                WHERE :row IN (track, other_track) AND other_track NOT NULL AND undone_s IS NULL)
            SELECT id, person, vector FROM pool CROSS JOIN tracks USING (id) CROSS JOIN vectors ON vectors.track = id
            LEFT JOIN track_verdicts AS verdict ON verdict.track = id
            WHERE model = :model AND length(vector) = length(:vector) AND id NOT IN answered
            AND (person IN (SELECT person FROM track_verdicts WHERE track IN answered)) IS NOT TRUE""",
        passage._asdict() | dict(own, pool=pool, since_s=day and day[0], until_s=day and day[1]),
    )
    return own["model"], [FaceVector(passage.row, passage.person, own["vector"]), *(FaceVector(*row) for row in rows)]


def _tracks(db: sqlite3.Connection, query: str, *parameters: object) -> list[int]:
    return column(db, query, parameters)
