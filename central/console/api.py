"""The JSON API. Each docstring is that operation's text in the OpenAPI description."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Path, Query, Request, Response
from fastapi.security import HTTPBearer

from central.console import alerts, archives, corrections, evidence, overview, passages, people
from central.console.concluding import conclude, erase_and_refit, is_pending
from central.console.guard import Admin, Page, Viewer
from central.console.rendering import API
from central.privacy import audit, consent, erasure, holds

# The guard has checked the token by now. This only tells OpenAPI of it.
router = APIRouter(prefix=API, dependencies=[Depends(HTTPBearer(auto_error=False))])
Id = Annotated[str, Query(alias="id", description="The ID, as the badge log spells it.")]
HeldOn = Annotated[date | None, Query(description="For a reissued card: a day on which this person held it.")]
Field = Annotated[str, Body(embed=True)]


class Jpeg(Response):
    media_type = "image/jpeg"


class Zip(Response):
    media_type = "application/zip"


@dataclass(frozen=True)
class Corrected:
    number: int
    pending: bool  # a large site's conclusions follow with its next rebuild


@dataclass(frozen=True)
class NewConsent:
    id: str
    since: date | None = None
    until: date | None = None  # the last day


@router.get("/openapi.json")
def describe_api(request: Request) -> dict[str, Any]:
    """This description."""
    description: dict[str, Any] = request.app.openapi()
    return description


@router.get("/overview")
def read_overview(desk: Viewer) -> overview.Overview:
    """Counts, and which doors have learned enough to be trusted."""
    return overview.overview(desk)


@router.get("/health")
def read_health(request: Request) -> dict[str, Any]:
    """Every warning, and each box with its cameras and logs."""
    health = request.app.state.health()
    return {"warnings": health.all_warnings, "boxes": msgspec.to_builtins(health.boxes)}


@router.get("/passages")
def list_passages(desk: Viewer, page: Page = 1) -> list[passages.Passage]:
    """Passages, latest first."""
    return passages.latest_passages(desk, page)


@router.get("/track")
def read_track(desk: Viewer, track: str) -> corrections.Surroundings:
    """One passage, with its journey, its neighbours and its corrections."""
    return corrections.surroundings(desk, track)


@router.get("/face", response_class=Jpeg)
def read_face(desk: Viewer, track: str) -> Response:
    """A track's thumbnail."""
    return Jpeg(passages.picture(desk, track))


@router.get("/people")
def list_people(desk: Viewer, q: str = "", state: people.State | None = None, page: Page = 1) -> list[people.Listing]:
    """IDs whose number or holder's name contains `q`."""
    return people.search(desk, q, state, page)


@router.get("/person")
def read_person(desk: Viewer, badge: Id, held_on: HeldOn = None) -> people.Person:
    """Who owns an ID and who has been using it; for one not yet linked, the shortlist and what is missing."""
    return people.look_up(desk, people.chosen_issue(desk, badge, desk.noon_s(held_on)))


@router.get("/person/observations")
def list_observations(desk: Viewer, badge: Id, held_on: HeldOn = None, page: Page = 1) -> list[evidence.Observation]:
    """Each time that an ID was seen, latest first, with the faces that were there."""
    issue = people.chosen_issue(desk, badge, desk.noon_s(held_on))
    desk.record("look up", badge, "observations")
    return evidence.observations(desk, issue, page)


@router.get("/person/export", response_class=Zip)
def export_person(desk: Admin, badge: Id, held_on: HeldOn = None) -> Response:
    """All that is held about one person, with nobody else's face in it."""
    return _download("person.zip", archives.person_archive(desk, badge, desk.noon_s(held_on)))


@router.get("/person/erasure")
def preview_erasure(desk: Admin, badge: Id, held_on: HeldOn = None) -> erasure.Erasure:
    """What erasing this person would take."""
    return erasure.preview(desk.db, badge, desk.noon_s(held_on))


@router.delete("/person")
def erase_person(desk: Admin, badge: Id, held_on: HeldOn = None) -> erasure.Erasure:
    """Erase a person under all their IDs. It cannot be undone."""
    return erase_and_refit(desk, badge, desk.noon_s(held_on))


@router.get("/journeys")
def list_journeys(desk: Viewer, person: str, page: Page = 1) -> list[passages.Journey]:
    """One person's passages by day, with or without an ID."""
    return passages.look_up_journeys(desk, person, page)


@router.get("/alerts")
def list_alerts(desk: Viewer, status: alerts.Shelf = "open", page: Page = 1) -> list[alerts.Alert]:
    """Alerts, latest first."""
    return alerts.list_alerts(desk, status, page)


@router.get("/alert")
def read_alert(desk: Viewer, alert: str) -> alerts.Incident:
    """One alert, with the swipes and the other faces of its observation."""
    return alerts.incident(desk, alert)


@router.put("/alert/review", status_code=204)
def review_alert(desk: Admin, alert: str, status: Annotated[alerts.Review, Body(embed=True)]) -> None:
    """Confirm, dismiss or reopen an alert."""
    alerts.review(desk, alert, status)


@router.put("/alert/hold", status_code=204)
def hold_alert(desk: Admin, alert: str, reason: Field) -> None:
    """Keep an incident from retention and erasure."""
    holds.hold(desk, alert, reason)


@router.delete("/alert/hold", status_code=204)
def release_alert(desk: Admin, alert: str) -> None:
    """Release a hold."""
    holds.release(desk, alert)


@router.get("/alert/export", response_class=Zip)
def export_alert(desk: Admin, alert: str) -> Response:
    """An incident as a page, as JSON and as pictures."""
    return _download("incident.zip", archives.incident_archive(desk, alert))


@router.get("/corrections")
def list_corrections(desk: Viewer, page: Page = 1) -> list[corrections.Correction]:
    """Corrections, latest first, the undone among them."""
    return corrections.list_corrections(desk, page)


@router.post("/corrections", status_code=201)
def add_correction(desk: Admin, claim: corrections.Claim) -> Corrected:
    """Say whose face a track shows, or does not."""
    return Corrected(corrections.correct(desk, claim), is_pending(desk.db))


@router.delete("/corrections/{number}")
def undo_correction(desk: Admin, number: Annotated[int, Path(ge=1, le=2**62)]) -> Corrected:
    """Undo a correction."""
    corrections.undo(desk, number)
    return Corrected(number, is_pending(desk.db))


@router.get("/consents")
def list_consents(desk: Admin, q: str = "", page: Page = 1) -> list[consent.Consent]:
    """Consents, the ended among them."""
    return consent.list_consents(desk, q, *passages.page_window(page))


@router.post("/consents", status_code=204)
def add_consent(desk: Admin, new: NewConsent) -> None:
    """Record a consent, from today and without end unless days are given."""
    consent.add(desk, consent.grant_for_days(new.id, new.since, new.until, desk.policy.timezone))
    conclude(desk)


@router.delete("/consents", status_code=204)
def withdraw_consent(desk: Admin, badge: Id) -> None:
    """End an ID's consent now, and forget its profile."""
    consent.withdraw(desk, badge)
    conclude(desk)


@router.get("/audit")
def list_audit(desk: Admin, badge: Id = "", page: Page = 1) -> list[audit.AuditEntry]:
    """Who looked up, exported, corrected or erased whom, latest first."""
    return audit.read_audit(desk, badge, *passages.page_window(page))


def _download(name: str, content: bytes) -> Response:
    return Zip(content, headers={"Content-Disposition": f'attachment; filename="{name}"'})
