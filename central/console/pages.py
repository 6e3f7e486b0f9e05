"""The pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from central.console.api import HeldOn, Id
from central.console.guard import Admin, Page, Viewer
from central.console.rendering import render
from central.documents.environment import link
from central.operations import alerts, corrections, evidence, passages, people
from central.operations.overview import overview
from central.privacy import audit, consent, erasure
from central.store.directory import LinkState
from central.store.reviews import AlertFilter

LIVE_PASSAGES = 12
LIVE_ALERTS = 3
JOURNEY_DAYS = 3

router = APIRouter(include_in_schema=False)


@router.get("/")
def live(request: Request, context: Viewer) -> Response:
    return render(
        request,
        "live",
        overview=overview(context),
        health=request.app.state.health(),
        passages=passages.latest_passages(context, 1)[:LIVE_PASSAGES],
        alerts=alerts.list_alerts(context, "open", 1)[:LIVE_ALERTS],
    )


@router.get("/passages")
def passage_list(request: Request, context: Viewer, page: Page = 1) -> Response:
    return render(request, "passages", passages=passages.latest_passages(context, page), page=page)


@router.get("/people")
def directory(
    request: Request, context: Viewer, q: str = "", state: LinkState | None = None, page: Page = 1
) -> Response:
    found = people.search(context, q, state, page)
    if not state and page == 1 and _is_the_one(q.strip(), found):
        return RedirectResponse(link("/person", id=found[0].id), 303)
    return render(request, "people", people=found, q=q, state=state, page=page)


@router.get("/person")
def person(request: Request, context: Viewer, badge: Id, held_on: HeldOn = None, page: Page = 1) -> Response:
    period = people.chosen_period(context, badge, context.noon_s(held_on))
    found = people.look_up(context, period)
    return render(
        request,
        "person",
        person=found,
        held_on=found.holder.held_on if found.other_holders else None,
        observations=evidence.observations(context, period, page),
        page_observations=evidence.PAGE_OBSERVATIONS,
        journeys=passages.journeys(context, found.person, 1)[:JOURNEY_DAYS] if found.person else [],
        corrections=corrections.corrections_of(context, badge),
        page=page,
    )


@router.get("/journeys")
def journeys(request: Request, context: Viewer, person: str, page: Page = 1) -> Response:
    return render(request, "journeys", journeys=passages.look_up_journeys(context, person, page), page=page)


@router.get("/track")
def track(request: Request, context: Viewer, track: str) -> Response:
    return render(request, "track", around=corrections.passage_detail(context, track))


@router.get("/alerts")
def alert_list(request: Request, context: Viewer, status: AlertFilter = "open", page: Page = 1) -> Response:
    return render(request, "alerts", alerts=alerts.list_alerts(context, status, page), shelf=status, page=page)


@router.get("/alert")
def alert(request: Request, context: Viewer, alert: str) -> Response:
    return render(request, "alert", incident=alerts.incident(context, alert))


@router.get("/corrections")
def correction_list(request: Request, context: Viewer, page: Page = 1) -> Response:
    return render(request, "corrections", corrections=corrections.list_corrections(context, page), page=page)


@router.get("/consent")
def consent_list(request: Request, context: Admin, q: str = "", page: Page = 1) -> Response:
    found = consent.list_consents(context, q, *passages.page_window(page))
    return render(request, "consent", consents=found, q=q, page=page)


@router.get("/erase")
def erasure_preview(request: Request, context: Admin, badge: Id, held_on: HeldOn = None) -> Response:
    found = erasure.preview(context.db, badge, context.noon_s(held_on))
    return render(request, "erase", erasure=found, id=badge, held_on=held_on, done=False)


@router.get("/audit")
def audit_log(request: Request, context: Admin, badge: Id = "", page: Page = 1) -> Response:
    entries = audit.read_audit(context, badge.strip(), *passages.page_window(page))
    return render(request, "audit", entries=entries, id=badge, page=page)


def _is_the_one(text: str, found: list[people.Listing]) -> bool:
    """Part of a number is not enough, even if only one ID has it: that would show the wrong person unasked."""
    if not text or not found:
        return False
    first = found[0]
    alike = text.lstrip("0") == first.id.lstrip("0") or text.casefold() in first.name.casefold()
    return text == first.id or (len(found) == 1 and alike)
