"""The pages."""

from collections import Counter
from datetime import date

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from central.console.guard import SIGN_IN_PATH, Admin, Viewer
from central.console.parameters import Alerts, Also, Entries, HeldOn, HeldS, HolderPeriod, Id, Page
from central.console.rendering import render
from central.documents.environment import link
from central.operations import alerts, audit_trail, corrections, evidence, passages, people, roster, search
from central.operations.doors import list_doors
from central.operations.erasure_preview import preview_erasure
from central.operations.overview import overview
from central.operations.roster_form import find_row
from central.privacy import consent
from central.store.directory import LinkState
from central.store.passages import is_followed
from central.store.reviews import alert_on
from central.store.roster import period_at
from central.store.search import door_names

LIVE_ENTRIES = 10
LIVE_ALERTS = 6
JOURNEY_DAYS = 3

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN_PATH)
def signed_in_already() -> Response:
    return RedirectResponse("/", 303)


@router.get("/")
def live(request: Request, context: Viewer) -> Response:
    health = request.app.state.health()
    return render(
        request,
        "live",
        overview=overview(context),
        health=health,
        doors=list_doors(context, health),
        states=Counter(door.state for door in health.doors),
        entries=search.latest_entries(context, LIVE_ENTRIES),
        inbox=alerts.inbox(context, alerts.AlertSearch(), 1, LIVE_ALERTS),
    )


@router.get("/doors")
def doors(request: Request, context: Viewer) -> Response:
    health = request.app.state.health()
    return render(request, "doors", doors=list_doors(context, health), health=health)


@router.get("/entries")
def entries(request: Request, context: Viewer, wanted: Entries, page: Page = 1) -> Response:
    found = search.entry_page(context, wanted, page)
    return render(request, "entries", found=found, wanted=wanted, doors=door_names(context.db), page=page)


@router.get("/people")
def directory(
    request: Request, context: Viewer, q: str = "", state: LinkState | None = None, page: Page = 1
) -> Response:
    found = people.search(context, q, state, page)
    if not state and found and found[0].exact:
        return RedirectResponse(link("/person", id=found[0].id, held_on=found[0].held_on), 303)
    return render(request, "people", people=found, q=q, state=state, page=page)


@router.get("/person")
def person(request: Request, context: Viewer, period: HolderPeriod, page: Page = 1) -> Response:
    found = people.look_up(context, period)
    return render(
        request,
        "person",
        person=found,
        held_on=found.holder.held_at if found.other_holders else None,
        observations=evidence.observations(context, period, page),
        page_observations=evidence.PAGE_OBSERVATIONS,
        journeys=passages.journeys(context, found.person, 1)[:JOURNEY_DAYS] if found.person else [],
        corrections=corrections.corrections_of(context, period),
        page=page,
    )


@router.get("/journeys")
def journeys(request: Request, context: Viewer, person: str, page: Page = 1) -> Response:
    return render(request, "journeys", journeys=passages.look_up_journeys(context, person, page), page=page)


@router.get("/track")
def track(request: Request, context: Viewer, track: str) -> Response:
    row, around = passages.find_passage(context, track), corrections.passage_detail(context, track)
    return render(
        request, "track", around=around, alert=alert_on(context.db, row.row), followed=is_followed(context.db, row)
    )


@router.get("/alerts")
def alert_list(request: Request, context: Viewer, wanted: Alerts, page: Page = 1) -> Response:
    if wanted.status == "open":
        found = alerts.inbox(context, wanted, page)
    else:
        found = [alerts.InboxEntry(alert, []) for alert in alerts.list_alerts(context, wanted, page)]
    return render(request, "alerts", found=found, wanted=wanted, doors=door_names(context.db), page=page)


@router.get("/alert")
def alert(request: Request, context: Viewer, alert: str) -> Response:
    incident = alerts.incident(context, alert)
    view = incident.alert
    related, upcoming = alerts.place_in_inbox(context, view)
    return render(
        request,
        "alert",
        incident=incident,
        related=related,
        upcoming=upcoming,
        corrections=corrections.corrections_on(context, view.passage.track),
        marks=people.marks(context, period_at(context.db, view.id, view.time.timestamp())) if view.id else [],
    )


@router.get("/corrections")
def correction_list(request: Request, context: Viewer, page: Page = 1) -> Response:
    return render(request, "corrections", corrections=corrections.list_corrections(context, page), page=page)


@router.get("/consent")
def consent_list(request: Request, context: Admin, q: str = "", edit: date | None = None, page: Page = 1) -> Response:
    found = consent.list_consents(context, q, *passages.page_window(page))
    return render(request, "consent", consents=found, q=q, edit=edit, page=page)


@router.get("/roster")
def roster_list(
    request: Request,
    context: Admin,
    q: str = "",
    edit: float | None = None,
    reissued: date | None = None,
    page: Page = 1,
) -> Response:
    found = roster.list_roster(context, q, *passages.page_window(page))
    edited = None if edit is None else find_row(context, q, edit)
    return render(request, "roster", entries=found, q=q, edited=edited, reissued=reissued, page=page)


@router.get("/erase")
def erasure_preview(
    request: Request, context: Admin, badge: Id, held_s: HeldS, also: Also, held_on: HeldOn = None
) -> Response:
    found = preview_erasure(context, badge, held_s, also)
    return render(request, "erase", erasure=found, id=badge, held_on=held_on, also=also, done=False)


@router.get("/audit")
def audit_log(request: Request, context: Admin, badge: Id = "", q: str = "", page: Page = 1) -> Response:
    return render(request, "audit", entries=audit_trail.search(context, q, badge, page), q=q or badge, page=page)
