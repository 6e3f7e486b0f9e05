"""A passage is a track with what central made of it. Every page shows faces this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from sqlite3 import Row

from central.privacy.audit import AuditContext
from central.privacy.removal import listed
from central.privacy.retention import LEARNABLE_SQL
from central.privacy.subjects import NotFoundError, holder_name_sql
from central.privacy.traces import STANDING_SQL

PAGE_ROWS = 48


@dataclass(frozen=True)
class Passage:
    track: str
    time: datetime
    camera: str
    zone: str
    has_picture: bool
    judged: bool  # False while its observation is open
    person: str | None  # the journey's subject
    id: str | None  # the ID that this face owns
    name: str
    confidence: float | None
    swiped: str | None  # the ID that this face most likely swiped; without consent, only if it was refused
    refused: bool
    alert: str | None
    alert_kind: str | None


@dataclass(frozen=True)
class Journey:
    """One person's passages on one day, in order."""

    day: date
    passages: list[Passage]


def page_window(page: int) -> tuple[int, int]:
    """LIMIT and OFFSET of a page, counted from 1."""
    return PAGE_ROWS, (page - 1) * PAGE_ROWS


def passages(context: AuditContext, tracks: Sequence[int | None]) -> dict[int, Passage]:
    """Describe tracks by their row, in the order given."""
    rows = context.db.execute(
        f"""SELECT tracks.id AS row, tracks.name AS track, tracks.time_s, camera, tracks.zone,
                (SELECT length(thumbnail) FROM faces WHERE track = tracks.id) AS picture_bytes,
                verdict.observation, person, verdict.badge, verdict.confidence,
                {holder_name_sql("verdict.badge", "tracks.time_s")} AS name,
                signals.badge AS swiped, result, alerts.name AS alert, alerts.kind
            FROM json_each(?) CROSS JOIN tracks ON tracks.id = value
            LEFT JOIN track_verdicts AS verdict ON verdict.track = tracks.id
            LEFT JOIN signals ON signals.id = (SELECT max(signal) FROM swipe_verdicts WHERE track = tracks.id)
                AND (result = 'refused' OR {LEARNABLE_SQL})
            LEFT JOIN alerts ON alerts.track = tracks.id AND {STANDING_SQL}""",
        (listed(tracks),),
    )
    return {row["row"]: _passage(context, row) for row in rows}


def select_passages(context: AuditContext, query: str, *parameters: object) -> list[Passage]:
    """Describe the tracks that a query selects."""
    return list(passages(context, [track for (track,) in context.db.execute(query, parameters)]).values())


def latest_passages(context: AuditContext, page: int) -> list[Passage]:
    return select_passages(context, "SELECT id FROM tracks ORDER BY start_s DESC LIMIT ? OFFSET ?", *page_window(page))


def journeys(context: AuditContext, person: str, page: int) -> list[Journey]:
    """One person's days, latest first."""
    query = """SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE person = ?
               ORDER BY time_s DESC LIMIT ? OFFSET ?"""
    found = select_passages(context, query, person, *page_window(page))
    return [Journey(day, list(group)[::-1]) for day, group in groupby(found, key=lambda passage: passage.time.date())]


def look_up_journeys(context: AuditContext, person: str, page: int) -> list[Journey]:
    found = journeys(context, person, page)
    if not found and page == 1:
        raise NotFoundError("There is no such journey. It may have expired, or been joined to another.")
    context.record("look up", found[0].passages[0].id if found else None, f"journey {person}")
    return found


def track_row(context: AuditContext, name: str) -> int:
    row = context.db.execute("SELECT id FROM tracks WHERE name = ?", (name.strip(),)).fetchone()
    if row is None:
        raise NotFoundError("There is no such track. It may have expired or been erased.")
    return int(row[0])


def picture(context: AuditContext, track: str) -> bytes:
    (jpeg,) = context.db.execute("SELECT thumbnail FROM faces WHERE track = ?", (track_row(context, track),)).fetchone()
    if not jpeg or not context.policy.privacy.thumbnails:
        raise NotFoundError("That track has no picture.")
    return bytes(jpeg)


def _passage(context: AuditContext, row: Row) -> Passage:
    return Passage(
        track=row["track"],
        time=context.local(row["time_s"]),
        camera=row["camera"],
        zone=row["zone"],
        has_picture=bool(row["picture_bytes"]) and context.policy.privacy.thumbnails,
        judged=row["observation"] is not None,
        person=row["person"],
        id=row["badge"],
        name=row["name"],
        confidence=row["confidence"] if row["badge"] else None,
        swiped=row["swiped"],
        refused=row["result"] == "refused",
        alert=row["alert"],
        alert_kind=row["kind"],
    )
