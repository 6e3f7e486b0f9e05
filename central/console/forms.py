"""What the pages' buttons do."""

import re
from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from central.console.guard import COOKIE, SIGN_IN_PATH, Admin, Anyone, Reviewer, Viewer, require_csrf_token
from central.console.parameters import moment_s
from central.console.rendering import render, sign_in_page
from central.operations import accounts, corrections, people, roster
from central.operations.concluding import conclude, erase_and_refit
from central.operations.review import add_note, review, set_mark
from central.operations.roster_form import RosterChange, save_row
from central.privacy import consent, holds
from central.store.corrections import CorrectionKind
from central.store.marks import MarkKind
from central.store.reviews import Review, Status
from protocol.errors import InputError

Text = Annotated[str, Form()]
Flag = Annotated[bool, Form()]
Id = Annotated[str, Form(alias="id")]
Day = Annotated[date | None, Form()]
Moment = Annotated[date | datetime | None, Form()]
OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")

# These two need no CSRF token, so that they work from a tab of an earlier session. The guard checks their origin.
entrance = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False, dependencies=[Depends(require_csrf_token)])


def _go_back(back: Text = "/") -> Response:
    return RedirectResponse(back if OWN_PAGE.fullmatch(back) else "/", 303)


Back = Annotated[Response, Depends(_go_back)]


@entrance.post(SIGN_IN_PATH)
def sign_in(request: Request, context: Anyone, back: Back, name: Text = "", password: Text = "") -> Response:
    try:
        secret = accounts.sign_in(context, name, password, request.client.host if request.client else "")
    except accounts.SignInError as error:
        return sign_in_page(request, back.headers["Location"], str(error), 429 if error.locked else 401, name)
    accounts.sign_out(context.db, request.cookies.get(COOKIE, ""))
    back.set_cookie(COOKIE, secret, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return back


@entrance.post("/sign-out")
def sign_out(request: Request, context: Viewer, back: Back) -> Response:
    accounts.sign_out(context.db, request.cookies[COOKIE])
    back.delete_cookie(COOKIE)
    return back


@router.post("/review")
def decide(
    context: Reviewer,
    back: Back,
    alert: Annotated[list[str], Form()],
    status: Annotated[Review, Form()],
    seen: Annotated[Status | None, Form()] = None,
    note: Text = "",
) -> Response:
    review(context, alert, status, seen, note)
    return back


@router.post("/note")
def note(context: Reviewer, back: Back, alert: Text, note: Text = "") -> Response:
    add_note(context, alert, note)
    return back


@router.post("/hold")
def hold(context: Reviewer, back: Back, alert: Text, reason: Text = "") -> Response:
    holds.hold(context, alert, reason)
    return back


@router.post("/release")
def release(context: Admin, back: Back, alert: Text) -> Response:
    holds.release(context, alert)
    return back


@router.post("/mark")
def mark(
    context: Reviewer, back: Back, badge: Id, mark: Annotated[MarkKind, Form()], on: Flag, held_on: Moment = None
) -> Response:
    set_mark(context, people.chosen_period(context, badge, moment_s(context, held_on)), mark, on=on)
    return back


@router.post("/correct")
def correct(
    request: Request,
    context: Admin,
    back: Back,
    kind: Annotated[CorrectionKind, Form()],
    track: Text,
    badge: Id = "",
    other: Text = "",
    warned: Flag = False,
) -> Response:
    claim = corrections.Claim(kind, track, badge, other)
    if not warned and (holders := corrections.joined_holders(context, claim)):
        return render(request, "join", claim=claim, holders=holders, here=back.headers["Location"])
    corrections.correct(context, claim)
    return back


@router.post("/undo")
def undo(context: Admin, back: Back, number: Annotated[int, Form(ge=1, le=2**62)]) -> Response:
    corrections.undo(context, number)
    return back


@router.post("/consent")
def add_consent(context: Admin, back: Back, badge: Id, since: Day = None, until: Day = None) -> Response:
    consent.add(context, consent.grant_for_days(badge, since, until, context.policy.timezone))
    conclude(context)
    return back


@router.post("/withdraw")
def withdraw(context: Admin, back: Back, badge: Id, held_on: Moment = None) -> Response:
    consent.withdraw(context, badge, moment_s(context, held_on))
    conclude(context)
    return back


@router.post("/roster")
def save_roster_row(
    context: Admin,
    back: Back,
    badge: Id,
    name: Text = "",
    person: Text = "",
    since: Day = None,
    until: Day = None,
    replaces_s: Annotated[float | None, Form()] = None,
) -> Response:
    save_row(context, RosterChange(badge, name, person, since, until, replaces_s))
    return back


@router.post("/roster/remove")
def remove_roster_row(context: Admin, back: Back, badge: Id, since_s: Annotated[float, Form()]) -> Response:
    roster.remove_row(context, badge, since_s)
    conclude(context)
    return back


@router.post("/roster/revert")
def revert_roster_row(context: Admin, back: Back, badge: Id, since_s: Annotated[float, Form()]) -> Response:
    roster.revert_row(context, badge, since_s)
    conclude(context)
    return back


@router.post("/erase")
def erase(
    request: Request,
    context: Admin,
    badge: Id,
    also: Annotated[list[str], Form(default_factory=list)],
    typed: Text = "",
    held_on: Moment = None,
) -> Response:
    if typed.strip() != badge:
        raise InputError("Nothing was erased. Type the ID exactly, to confirm.")
    erased = erase_and_refit(context, badge, moment_s(context, held_on), also)
    return render(request, "erase", erasure=erased, done=True)
