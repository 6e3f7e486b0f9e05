"""A passage is a track with what central made of it. Every page shows faces this way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby, islice
from typing import TypeVar

from central.privacy.audit import AuditContext
from central.privacy.subjects import NotFoundError
from central.store import passages as stored
from central.store.passages import PassageRow
from central.store.videos import video_links
from protocol.video import VideoLink

PAGE_ROWS = 48
Item = TypeVar("Item")


@dataclass(frozen=True)
class Passage:
    track: str
    time: datetime
    camera: str
    zone: str
    face: str  # clear, covered, or none where only a body was seen
    entered: bool
    has_picture: bool
    judged: bool  # False while its observation is open
    person: str | None  # the journey's subject
    id: str | None  # the ID that this face owns
    name: str
    confidence: float | None
    swiped: str | None  # the ID that this face most likely swiped; without consent, only if it was refused
    refused: bool
    unverified: bool  # that swipe was granted, and no face vouches for it
    alert: str | None
    alert_kind: str | None
    video_url: str  # in the site's own recorder, if the camera has a `video_url`
    video_place: str  # for a recording, the file and the time in it


@dataclass(frozen=True)
class Journey:
    """One person's passages on one day, in order."""

    day: date
    passages: list[Passage]


def page_window(page: int) -> tuple[int, int]:
    """LIMIT and OFFSET of a page, counted from 1."""
    return PAGE_ROWS, (page - 1) * PAGE_ROWS


def on_page(items: Iterable[Item], page: int) -> list[Item]:
    return list(islice(items, (page - 1) * PAGE_ROWS, page * PAGE_ROWS))


def passages(context: AuditContext, tracks: Sequence[int | None]) -> dict[int, Passage]:
    """Describe tracks by their row, in the order given."""
    rows = stored.describe(context.db, tracks)
    videos = video_links(context.db, [row.row for row in rows])
    return {row.row: _passage(context, row, videos.get(row.row)) for row in rows}


def passage_list(context: AuditContext, tracks: Sequence[int]) -> list[Passage]:
    return list(passages(context, tracks).values())


def latest_passages(context: AuditContext, page: int) -> list[Passage]:
    return passage_list(context, stored.latest(context.db, *page_window(page)))


def journeys(context: AuditContext, person: str, page: int) -> list[Journey]:
    """One person's days, latest first."""
    found = passage_list(context, stored.of_person(context.db, person, *page_window(page)))
    return [Journey(day, list(group)[::-1]) for day, group in groupby(found, key=lambda passage: passage.time.date())]


def look_up_journeys(context: AuditContext, person: str, page: int) -> list[Journey]:
    found = journeys(context, person, page)
    if not found and page == 1:
        raise NotFoundError("There is no such journey. It may have expired, or been joined to another.")
    for passage in found[0].passages[:1] if found else ():
        context.record("look up", passage.id, f"journey {person}", passage.time.timestamp())
    return found


def find_passage(context: AuditContext, name: str) -> PassageRow:
    if not (rows := stored.describe(context.db, [stored.find_track(context.db, name.strip())])):
        raise NotFoundError("There is no such track. It may have expired or been erased.")
    return rows[0]


def picture(context: AuditContext, track: str) -> bytes:
    jpeg = stored.thumbnail(context.db, stored.find_track(context.db, track))
    if not jpeg or not context.policy.privacy.thumbnails:
        raise NotFoundError("That track has no picture. It may have expired or been erased.")
    return jpeg


def _passage(context: AuditContext, row: PassageRow, video: VideoLink | None) -> Passage:
    return Passage(
        track=row.track,
        time=context.local(row.time_s),
        camera=row.camera,
        zone=row.zone,
        face=row.face,
        entered=bool(row.entered),
        has_picture=bool(row.picture_bytes) and context.policy.privacy.thumbnails,
        judged=row.observation is not None,
        person=row.person,
        id=row.badge,
        name=row.name,
        confidence=row.confidence if row.badge else None,
        swiped=row.swiped,
        refused=row.result == "refused",
        unverified=row.result == "granted" and not row.verified,
        alert=row.alert,
        alert_kind=row.alert_kind,
        video_url=video.url if video else "",
        video_place=video.place if video else "",
    )
