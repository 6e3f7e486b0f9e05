"""Find what has been kept long enough, and delete it without making those who stay look like intruders."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from central.store.alerts import FOLLOWED_SQL, STANDING_SQL, alerted_sql
from central.store.consents import LEARNABLE_SQL, PERIOD_SQL
from central.store.lists import among, column, listed
from central.store.traces import DOOR_DELAY_SQL, LONGEST_SWIPE_S, LONGEST_TRACK_S, REACH_S

LONGEST_SESSION_S = 86_400
# A log that is this far behind is overdue. Faces wait for it.
OVERDUE_S = 3_600
# How much longer they wait once it has come, for the rebuild that judges them.
JUDGING_S = 6 * 3_600

# A long export sends expired swipes again. They are no new sighting, or a leaver's profile would last for ever.
NEW_SIGHTING_SQL = f"""NOT EXISTS (SELECT 1 FROM sightings AS s
    WHERE s.badge = signals.badge AND s.since_s = coalesce({PERIOD_SQL}, 0) AND s.stored_s >= signals.start_s)"""
# The IDs that were seen lately enough to keep their profile.
ACTIVE_SQL = f"""active AS MATERIALIZED (
    SELECT badge, since_s, state FROM identities WHERE state != 'unlisted' AND (
        (badge, since_s) IN (SELECT badge, since_s FROM sightings WHERE stored_s >= :profile)
        OR EXISTS (SELECT 1 FROM signals WHERE badge = identities.badge AND start_s >= identities.since_s
                   AND stored_s >= min(:profile, :event) AND {PERIOD_SQL} = identities.since_s
                   AND {NEW_SIGHTING_SQL})))"""
PROFILES_SQL = "active JOIN candidates USING (badge, since_s) WHERE state = 'linked'"
HAS_FACE_SQL = "(tracks.model NOT NULL OR (SELECT length(thumbnail) FROM faces WHERE faces.track = tracks.id))"
FOLLOWED_PEOPLE_SQL = f"SELECT person FROM track_verdicts WHERE person NOT NULL AND track IN ({FOLLOWED_SQL})"


class Cutoffs(TypedDict):
    """For each limit, the time before which a thing must have been stored to be past it."""

    now: float
    unlisted: float
    stranger: float
    event: float
    profile: float
    audit: float


class UnownedTrack(NamedTuple):
    track: int
    observation: str
    camera: str
    due: bool  # it still has its face, and has had time to be judged
    alerted: bool


class JudgedSwipe(NamedTuple):
    observation: str
    badge: str
    time_s: float
    unlisted: bool
    track: int | None  # its likely maker


def profile_tracks_at_risk(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Those that are past their own time, or from before every signal of their ID that will stay."""
    query = f"""WITH {ACTIVE_SQL} SELECT track FROM {PROFILES_SQL}
        AND track NOT IN (SELECT track FROM retained_tracks WHERE badge IS NOT NULL)
        AND (SELECT stored_s < :event OR active.badge IN (SELECT badge FROM signals WHERE stored_s < :event)
             AND NOT EXISTS (SELECT 1 FROM signals WHERE badge = active.badge AND stored_s >= :event
                             AND start_s BETWEEN active.since_s AND tracks.end_s + {LONGEST_TRACK_S})
             FROM tracks WHERE id = track)"""
    return column(db, query, cutoffs)


def losing_their_context(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Alerted tracks that outlast the evidence against them. Judged again, they would seem to be cleared."""
    query = """SELECT id FROM alerts JOIN tracks ON id = track
        WHERE id NOT IN (SELECT track FROM retained_tracks) AND (stored_s < :event OR EXISTS (
            SELECT 1 FROM coverage WHERE zone = tracks.zone AND stored_s < :event
            AND tracks.start_s BETWEEN since_s AND until_s))"""
    return column(db, query, cutoffs)


def lasting_tracks(db: sqlite3.Connection, cutoffs: Cutoffs) -> set[int]:
    """The best and the corrected tracks of IDs seen lately enough, those on hold, and alerts' pictures of holders."""
    query = f"""WITH {ACTIVE_SQL}, corrected AS (
            SELECT track, other_track FROM corrections WHERE undone_s IS NULL AND coalesce(badge, (
                SELECT max(badge) FROM track_verdicts WHERE track IN (corrections.track, other_track)
            )) IN (SELECT badge FROM active))
        SELECT track FROM {PROFILES_SQL} UNION SELECT track FROM corrected UNION SELECT other_track FROM corrected
        UNION SELECT track FROM held_tracks
        UNION SELECT owner_track FROM alerts JOIN tracks ON id = track WHERE stored_s >= :event AND {STANDING_SQL}"""
    return set(column(db, query, cutoffs))


def overdue_signals(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    query = "SELECT id FROM signals WHERE stored_s < :event AND id NOT IN (SELECT signal FROM held_signals)"
    return column(db, query, cutoffs)


def overdue_tracks(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    return column(db, "SELECT id FROM tracks WHERE stored_s < :event", cutoffs)


def note_overdue_logs(db: sqlite3.Connection, cutoffs: Cutoffs) -> None:
    """Note from when each zone's swipes have yet to come, by the source that is furthest behind."""
    db.execute(f"DELETE FROM overdue_logs WHERE noted_s NOT BETWEEN :now - {JUDGING_S} AND :now", cutoffs)
    db.execute(
        f"""REPLACE INTO overdue_logs (zone, since_s, noted_s) SELECT zone, min(until_s), :now FROM (
                SELECT zone, max(until_s) AS until_s FROM coverage LEFT JOIN retired_sources USING (box, source)
                LEFT JOIN sources USING (zone, box, source, role)
                WHERE role = 'swipe' AND coalesce(configured, 1) GROUP BY zone, box, source
                HAVING coalesce(max(stored_s) > max(retired_s), 1) AND (source != 'import' OR zone NOT IN (
                    SELECT zone FROM coverage WHERE role = 'swipe' AND source != 'import')))
            GROUP BY zone HAVING min(until_s) < :now - {OVERDUE_S}""",
        cutoffs,
    )


def overdue_strangers(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[int]:
    """Tracks past the short limit that nobody owns, that were near no ID that may be learned, and that no alert needs.

    A track whose door's swipes have yet to come is not known to be a stranger's.
    """
    door_delay = DOOR_DELAY_SQL.replace("signals.zone", "tracks.zone")
    learnable = f"signals.badge != '' AND {LEARNABLE_SQL}"

    def near(delay: str) -> str:
        return f"""signals.start_s BETWEEN tracks.start_s - {delay} - {REACH_S + LONGEST_SWIPE_S}
            AND tracks.end_s - {delay} + {REACH_S} AND signals.end_s >= tracks.start_s - {delay} - {REACH_S}"""

    query = f"""SELECT id FROM tracks LEFT JOIN track_verdicts AS v ON v.track = id
        WHERE stored_s < :stranger AND v.badge IS NULL
        AND ({HAS_FACE_SQL} OR NOT EXISTS (SELECT 1 FROM swipe_verdicts WHERE swipe_verdicts.track = id)
                               AND NOT EXISTS (SELECT 1 FROM alerts WHERE alerts.track = id))
        AND id NOT IN ({FOLLOWED_SQL}) AND coalesce(person, '') NOT IN ({FOLLOWED_PEOPLE_SQL})
        AND NOT EXISTS (SELECT 1 FROM overdue_logs WHERE zone = tracks.zone AND tracks.end_s + {REACH_S} > since_s)
        AND NOT EXISTS (SELECT 1 FROM signals WHERE zone = tracks.zone AND kind = 'swipe'
            AND {near(door_delay)} AND {learnable})
        AND NOT EXISTS (SELECT 1 FROM swipe_verdicts AS s JOIN signals ON signals.id = signal
            WHERE s.observation = v.observation AND {near("s.delay_s")} AND {learnable})
        AND NOT EXISTS (SELECT 1 FROM signals WHERE zone = tracks.zone AND kind = 'wifi'
            AND start_s BETWEEN tracks.start_s - {LONGEST_SESSION_S} AND tracks.end_s
            AND end_s >= tracks.start_s AND {learnable})"""
    return column(db, query, cutoffs)


def unowned_near_swipes(db: sqlite3.Connection, cutoffs: Cutoffs) -> list[UnownedTrack]:
    """Every track that no ID owns, in each observation with a swipe where one such still has its face."""
    query = f"""SELECT id, observation, camera, stored_s < :unlisted AND {HAS_FACE_SQL}, {alerted_sql("id")}
        FROM track_verdicts JOIN tracks ON id = track WHERE badge IS NULL AND observation IN (
            SELECT observation FROM track_verdicts AS v JOIN tracks ON id = v.track WHERE badge IS NULL
            AND stored_s < :unlisted AND {HAS_FACE_SQL} AND EXISTS (
                SELECT 1 FROM swipe_verdicts JOIN signals ON signals.id = signal
                WHERE observation = v.observation AND NOT {LEARNABLE_SQL}))"""
    return [UnownedTrack(*row) for row in db.execute(query, cutoffs)]


def swipes_in(db: sqlite3.Connection, observations: Iterable[str]) -> list[JudgedSwipe]:
    query = f"""SELECT observation, badge, start_s, NOT {LEARNABLE_SQL}, track
        FROM swipe_verdicts JOIN signals ON id = signal WHERE observation {among()}"""
    return [JudgedSwipe(*row) for row in db.execute(query, (listed(observations),))]


def rest_of_journeys(db: sqlite3.Connection, tracks: Iterable[int]) -> list[int]:
    """The other faces of these people, unless they are followed or made the swipe of an ID that may be learned."""
    query = f"""SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE badge IS NULL AND {HAS_FACE_SQL}
        AND person IN (SELECT person FROM track_verdicts WHERE track {among()})
        AND person NOT IN ({FOLLOWED_PEOPLE_SQL})
        AND NOT EXISTS (SELECT 1 FROM swipe_verdicts AS s JOIN signals ON signals.id = signal
                        WHERE s.track = tracks.id AND signals.badge != '' AND {LEARNABLE_SQL})"""
    return column(db, query, (listed(tracks),))


def pictured_tracks(db: sqlite3.Connection) -> list[int]:
    return column(db, "SELECT track FROM faces WHERE length(thumbnail)")


def retain_for_profile(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    db.execute(
        f"""INSERT OR REPLACE INTO retained_tracks (track, badge) SELECT track, badge
            FROM candidates JOIN identities USING (badge, since_s) WHERE state = 'linked' AND track {among()}""",
        (listed(tracks),),
    )


def retain(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    db.execute(
        f"INSERT OR IGNORE INTO retained_tracks (track) SELECT id FROM tracks WHERE id {among()}", (listed(tracks),)
    )


def unlink_retained(db: sqlite3.Connection, track: int, badge: str) -> None:
    """Stop a retained track from carrying an ID's profile."""
    db.execute("UPDATE retained_tracks SET badge = NULL WHERE track = ? AND badge = ?", (track, badge))


def remove_events(db: sqlite3.Connection, tracks: Iterable[int], signals: Iterable[int]) -> None:
    """What is left of an observation cannot be judged again: a face whose swipe is gone would seem unbadged."""
    rows = {"tracks": listed(tracks), "signals": listed(signals)}
    db.execute(
        f"""INSERT OR IGNORE INTO retained_tracks (track) SELECT track FROM track_verdicts WHERE observation IN (
                SELECT observation FROM track_verdicts WHERE track {among(":tracks")}
                UNION SELECT observation FROM swipe_verdicts WHERE signal {among(":signals")})""",
        rows,
    )
    db.execute(f"DELETE FROM tracks WHERE id {among(':tracks')}", rows)
    db.execute(f"DELETE FROM signals WHERE id {among(':signals')}", rows)


def drop_signals(db: sqlite3.Connection, signals: Sequence[int]) -> None:
    db.execute(
        f"""INSERT INTO sightings (badge, since_s, stored_s) SELECT badge, coalesce({PERIOD_SQL}, 0), stored_s
            FROM signals WHERE id {among()} AND badge != '' AND {LEARNABLE_SQL} AND {NEW_SIGHTING_SQL}
            ON CONFLICT DO UPDATE SET stored_s = max(stored_s, excluded.stored_s)""",
        (listed(signals),),
    )
    remove_events(db, (), set(signals).difference(column(db, "SELECT signal FROM held_signals")))


def drop_tracks(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    remove_events(db, _unheld(db, tracks), ())


def drop_strangers(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    """An alert is kept longer than a stranger's face, so its track stays as a time and a place."""
    free = _unheld(db, tracks)
    alerted = column(db, f"SELECT track FROM alerts WHERE track {among()}", (listed(free),))
    remove_events(db, free.difference(alerted), ())
    drop_faces(db, alerted)


def drop_faces(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    """Leave only a time and a place, unless a hold or a standing alert above `low` needs the face."""
    free = list(_unheld(db, tracks).difference(column(db, FOLLOWED_SQL)))
    retain(db, free)
    for statement in (
        f"DELETE FROM vectors WHERE track {among()}",
        f"UPDATE faces SET filter = x'', thumbnail = x'' WHERE track {among()}",
        f"UPDATE tracks SET model = NULL WHERE id {among()}",
    ):
        db.execute(statement, (listed(free),))


def drop_thumbnails(db: sqlite3.Connection, tracks: Sequence[int]) -> None:
    db.execute(f"UPDATE faces SET thumbnail = x'' WHERE track {among()}", (listed(tracks),))


def drop_records(db: sqlite3.Connection, cutoffs: Cutoffs) -> None:
    db.execute(
        """DELETE FROM alerts WHERE name NOT IN (SELECT alert FROM holds)
           AND track IN (SELECT track FROM retained_tracks)
           AND (SELECT stored_s FROM tracks WHERE id = track) < :event""",
        cutoffs,
    )
    db.execute("DELETE FROM card_marks WHERE until_s < :event", cutoffs)
    db.execute("DELETE FROM coverage WHERE stored_s < :event", cutoffs)
    db.execute(
        """DELETE FROM doubts WHERE until_s < :event AND NOT EXISTS (
               SELECT 1 FROM tracks WHERE start_s BETWEEN doubts.since_s AND doubts.until_s)""",
        cutoffs,
    )
    db.execute("DELETE FROM sightings WHERE stored_s < :profile", cutoffs)
    db.execute("DELETE FROM audit WHERE time_s < :audit", cutoffs)


def _unheld(db: sqlite3.Connection, tracks: Sequence[int]) -> set[int]:
    return set(tracks).difference(column(db, "SELECT track FROM held_tracks"))
