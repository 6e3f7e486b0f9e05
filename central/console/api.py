"""The JSON API. Each docstring is that operation's text in the OpenAPI description."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Path, Query, Request, Response
from fastapi.security import HTTPBearer

from central.console.guard import Admin, Page, Reviewer, Viewer
from central.console.rendering import API
from central.operations import alerts, archives, corrections, evidence, overview, passages, people
from central.operations.concluding import conclude, erase_and_refit, is_pending
from central.privacy import audit, consent, erasure, holds
from central.store.directory import LinkState
from central.store.reviews import AlertFilter, Review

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
def read_overview(context: Viewer) -> overview.Overview:
    """Counts, and which doors have learned enough to be trusted."""
    return overview.overview(context)


@router.get("/health")
def read_health(request: Request) -> dict[str, Any]:
    """Every warning, and each box with its cameras and logs."""
    health = request.app.state.health()
    return {"warnings": health.all_warnings, "boxes": msgspec.to_builtins(health.boxes)}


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
    """IDs whose number or holder's name contains `q`."""
    return people.search(context, q, state, page)


@router.get("/person")
def read_person(context: Viewer, badge: Id, held_on: HeldOn = None) -> people.Person:
    """Who owns an ID and who has been using it; for one not yet linked, the shortlist and what is missing."""
    return people.look_up(context, people.chosen_period(context, badge, context.noon_s(held_on)))


@router.get("/person/observations")
def list_observations(
    context: Viewer, badge: Id, held_on: HeldOn = None, page: Page = 1
) -> list[evidence.ObservationView]:
    """Each time that an ID was seen, latest first, with the faces that were there."""
    period = people.chosen_period(context, badge, context.noon_s(held_on))
    context.record("look up", badge, "observations")
    return evidence.observations(context, period, page)


@router.get("/person/export", response_class=Zip)
def export_person(context: Admin, badge: Id, held_on: HeldOn = None) -> Response:
    """All that is held about one person, with nobody else's face in it."""
    return _download("person.zip", archives.person_archive(context, badge, context.noon_s(held_on)))


@router.get("/person/erasure")
def preview_erasure(context: Admin, badge: Id, held_on: HeldOn = None) -> erasure.Erasure:
    """What erasing this person would take."""
    return erasure.preview(context.db, badge, context.noon_s(held_on))


@router.delete("/person")
def erase_person(context: Admin, badge: Id, held_on: HeldOn = None) -> erasure.Erasure:
    """Erase a person under all their IDs. It cannot be undone."""
    return erase_and_refit(context, badge, context.noon_s(held_on))


@router.get("/journeys")
def list_journeys(context: Viewer, person: str, page: Page = 1) -> list[passages.Journey]:
    """One person's passages by day, with or without an ID."""
    return passages.look_up_journeys(context, person, page)


@router.get("/alerts")
def list_alerts(context: Viewer, status: AlertFilter = "open", page: Page = 1) -> list[alerts.AlertView]:
    """Alerts, latest first."""
    return alerts.list_alerts(context, status, page)


@router.get("/alert")
def read_alert(context: Viewer, alert: str) -> alerts.Incident:
    """One alert, with the swipes and the other faces of its observation."""
    return alerts.incident(context, alert)


@router.put("/alert/review", status_code=204)
def review_alert(context: Reviewer, alert: str, status: Annotated[Review, Body(embed=True)]) -> None:
    """Confirm, dismiss or reopen an alert."""
    alerts.review(context, alert, status)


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
    return _download("incident.zip", archives.incident_archive(context, alert))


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


@router.get("/consents")
def list_consents(context: Admin, q: str = "", page: Page = 1) -> list[consent.Consent]:
    """Consents, the ended among them."""
    return consent.list_consents(context, q, *passages.page_window(page))


@router.post("/consents", status_code=204)
def add_consent(context: Admin, new: NewConsent) -> None:
    """Record a consent, from today and without end unless days are given."""
    consent.add(context, consent.grant_for_days(new.id, new.since, new.until, context.policy.timezone))
    conclude(context)


@router.delete("/consents", status_code=204)
def withdraw_consent(context: Admin, badge: Id) -> None:
    """End an ID's consent now, and forget its profile."""
    consent.withdraw(context, badge)
    conclude(context)


@router.get("/audit")
def list_audit(context: Admin, badge: Id = "", page: Page = 1) -> list[audit.AuditEntry]:
    """Who looked up, exported, corrected or erased whom, latest first."""
    return audit.read_audit(context, badge, *passages.page_window(page))


def _download(name: str, content: bytes) -> Response:
    return Zip(content, headers={"Content-Disposition": f'attachment; filename="{name}"'})
