"""The JSON API. Each docstring is that operation's text in the OpenAPI description."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import Body, Path, Request, Response

from central.console.guard import Admin, Reviewer, Viewer, api_router
from central.console.parameters import Alerts, Also, Entries, HeldS, HolderPeriod, Id, Page
from central.operations import (
    alerts,
    archives,
    corrections,
    doors,
    evidence,
    overview,
    passages,
    people,
    review,
    search,
    tables,
)
from central.operations.concluding import erase_and_refit, is_pending
from central.operations.erasure_preview import preview_erasure
from central.privacy import erasure, holds
from central.store.directory import LinkState
from central.store.marks import MarkKind
from central.store.reviews import Review, Status

router = api_router()
Field = Annotated[str, Body(embed=True)]


class Jpeg(Response):
    media_type = "image/jpeg"


class Csv(Response):
    media_type = "text/csv"


class Zip(Response):
    media_type = "application/zip"


@dataclass(frozen=True)
class Corrected:
    number: int
    pending: bool  # a large site's conclusions follow with its next rebuild


@dataclass(frozen=True)
class ReviewRequest:
    status: Review
    seen: Status | None = None
    note: str = ""


@router.get("/openapi.json")
def describe_api(request: Request) -> dict[str, Any]:
    """This description."""
    description: dict[str, Any] = request.app.openapi()
    return description


@router.get("/overview")
def read_overview(context: Viewer) -> overview.Overview:
    """Counts, and what each door has learned. `/doors` says whether it can raise alerts."""
    return overview.overview(context)


@router.get("/health")
def read_health(request: Request) -> dict[str, Any]:
    """Every warning, each box with its cameras and logs, and each door's state."""
    health = request.app.state.health()
    return {"warnings": health.all_warnings, **msgspec.to_builtins({"boxes": health.boxes, "doors": health.doors})}


@router.get("/doors")
def list_doors(request: Request, context: Viewer) -> list[doors.DoorView]:
    """Each door with its state, cameras, readers, today's entries and protection, the worst first."""
    return doors.list_doors(context, request.app.state.health())


@router.get("/entries")
def search_entries(context: Viewer, wanted: Entries, page: Page = 1) -> search.EntryPage:
    """Faces, bodies and swipes with neither, latest first, and the times at which no camera covered a door."""
    return search.entry_page(context, wanted, page)


@router.get("/entries/export", response_class=Csv)
def export_entries(context: Admin, wanted: Entries) -> Response:
    """Every entry that the search finds, as CSV."""
    return _download(Csv, "entries.csv", tables.entries_csv(context, wanted))


@router.get("/passages")
def list_passages(context: Viewer, page: Page = 1) -> list[passages.Passage]:
    """Passages, latest first."""
    return passages.latest_passages(context, page)


@router.get("/track")
def read_track(context: Viewer, track: str) -> corrections.PassageDetail:
    """One passage, with its journey, its neighbours and its corrections."""
    return corrections.passage_detail(context, track)


@router.get("/face", response_class=Jpeg)
def read_face(context: Viewer, track: str) -> Response:
    """A track's thumbnail."""
    return Jpeg(passages.picture(context, track))


@router.get("/people")
def list_people(context: Viewer, q: str = "", state: LinkState | None = None, page: Page = 1) -> list[people.Listing]:
    """IDs whose number or holder's name matches each word of `q`, the closest first."""
    return people.search(context, q, state, page)


@router.get("/person")
def read_person(context: Viewer, period: HolderPeriod) -> people.Person:
    """Who owns an ID and who has been using it; for one not yet linked, the shortlist and what is missing."""
    return people.look_up(context, period)


@router.get("/person/observations")
def list_observations(context: Viewer, period: HolderPeriod, page: Page = 1) -> list[evidence.ObservationView]:
    """Each time that an ID was seen, latest first, with the faces that were there."""
    people.audit_holder(context, "look up", period, "observations")
    return evidence.observations(context, period, page)


@router.put("/person/mark", status_code=204)
def mark_card(context: Reviewer, period: HolderPeriod, mark: MarkKind) -> None:
    """Mark a card as lost, so that anyone seen to swipe it raises an alert, or as shared by several people."""
    review.set_mark(context, period, mark, on=True)


@router.delete("/person/mark", status_code=204)
def unmark_card(context: Reviewer, period: HolderPeriod, mark: MarkKind) -> None:
    """Lift a mark."""
    review.set_mark(context, period, mark, on=False)


@router.get("/person/export", response_class=Zip)
def export_person(context: Admin, badge: Id, held_s: HeldS, also: Also) -> Response:
    """All that is held about one person, with nobody else's face in it."""
    return _download(Zip, "person.zip", archives.person_archive(context, badge, held_s, also))


@router.get("/person/erasure")
def read_erasure(context: Admin, badge: Id, held_s: HeldS, also: Also) -> erasure.Erasure:
    """What erasing this person would take."""
    return preview_erasure(context, badge, held_s, also)


@router.delete("/person")
def erase_person(context: Admin, badge: Id, held_s: HeldS, also: Also) -> erasure.Erasure:
    """Erase a person under all their IDs. It cannot be undone."""
    return erase_and_refit(context, badge, held_s, also)


@router.get("/journeys")
def list_journeys(context: Viewer, person: str, page: Page = 1) -> list[passages.Journey]:
    """One person's passages by day, with or without an ID."""
    return passages.look_up_journeys(context, person, page)


@router.get("/alerts")
def search_alerts(context: Viewer, wanted: Alerts, page: Page = 1) -> list[alerts.AlertView]:
    """Alerts, latest first."""
    return alerts.list_alerts(context, wanted, page)


@router.get("/alerts/export", response_class=Csv)
def export_alerts(context: Admin, wanted: Alerts) -> Response:
    """Every alert that the search finds, as CSV."""
    return _download(Csv, "alerts.csv", tables.alerts_csv(context, wanted))


@router.get("/inbox")
def read_inbox(context: Viewer, wanted: Alerts, page: Page = 1) -> list[alerts.InboxEntry]:
    """Alerts, with one entry for each incident and for each stranger who keeps coming."""
    return alerts.inbox(context, wanted, page)


@router.get("/inbox/summary")
def summarise_inbox(context: Viewer) -> alerts.InboxSummary:
    """How many alerts are open, and when the newest high one was raised."""
    return alerts.summary(context)


@router.get("/alert")
def read_alert(context: Viewer, alert: str) -> alerts.Incident:
    """One alert, with the swipes and the other faces of its observation."""
    return alerts.incident(context, alert)


@router.put("/alert/review", status_code=204)
def review_alert(context: Reviewer, alert: str, decision: ReviewRequest) -> None:
    """Confirm, dismiss or reopen an alert. With `seen`, the answer is 409 if its status has changed from that."""
    review.review(context, [alert], decision.status, decision.seen, decision.note)


@router.post("/alert/notes", status_code=204)
def add_note(context: Reviewer, alert: str, text: Field) -> None:
    """Add a note to an alert."""
    review.add_note(context, alert, text)


@router.put("/alert/hold", status_code=204)
def hold_alert(context: Reviewer, alert: str, reason: Field) -> None:
    """Keep an incident from retention and erasure."""
    holds.hold(context, alert, reason)


@router.delete("/alert/hold", status_code=204)
def release_alert(context: Admin, alert: str) -> None:
    """Release a hold."""
    holds.release(context, alert)


@router.get("/alert/export", response_class=Zip)
def export_alert(context: Admin, alert: str) -> Response:
    """An incident as a page, as JSON and as pictures."""
    return _download(Zip, *archives.incident_archive(context, alert))


@router.get("/corrections")
def list_corrections(context: Viewer, page: Page = 1) -> list[corrections.CorrectionView]:
    """Corrections, latest first, the undone among them."""
    return corrections.list_corrections(context, page)


@router.post("/corrections", status_code=201)
def add_correction(context: Admin, claim: corrections.Claim) -> Corrected:
    """Say whose face a track shows, or does not."""
    return Corrected(corrections.correct(context, claim), is_pending(context.db))


@router.delete("/corrections/{number}")
def undo_correction(context: Admin, number: Annotated[int, Path(ge=1, le=2**62)]) -> Corrected:
    """Undo a correction."""
    corrections.undo(context, number)
    return Corrected(number, is_pending(context.db))


def _download(kind: type[Response], name: str, content: bytes | str) -> Response:
    """Text gets a byte-order mark, without which spreadsheets misread accents."""
    body = content.encode("utf-8-sig") if isinstance(content, str) else content
    return kind(body, headers={"Content-Disposition": f'attachment; filename="{name}"'})
