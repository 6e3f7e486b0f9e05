"""What the pages' buttons do."""

import re
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from central.console.guard import COOKIE, SIGN_IN_PATH, Admin, Anyone, Reviewer, Viewer, require_csrf_token
from central.console.rendering import render, sign_in_page
from central.operations import accounts, alerts, corrections
from central.operations.concluding import conclude, erase_and_refit
from central.privacy import consent, holds
from central.store.corrections import CorrectionKind
from central.store.reviews import Review
from protocol.errors import InputError

Text = Annotated[str, Form()]
Id = Annotated[str, Form(alias="id")]
Day = Annotated[date | None, Form()]
OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")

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
        return sign_in_page(request, back.headers["Location"], str(error), 429 if error.locked else 401)
    back.set_cookie(COOKIE, secret, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return back


@router.post("/sign-out")
def sign_out(request: Request, context: Viewer, back: Back) -> Response:
    accounts.sign_out(context.db, request.cookies[COOKIE])
    back.delete_cookie(COOKIE)
    return back


@router.post("/review")
def review(context: Reviewer, back: Back, alert: Text, status: Annotated[Review, Form()]) -> Response:
    alerts.review(context, alert, status)
    return back


@router.post("/hold")
def hold(context: Reviewer, back: Back, alert: Text, reason: Text = "") -> Response:
    holds.hold(context, alert, reason)
    return back


@router.post("/release")
def release(context: Admin, back: Back, alert: Text) -> Response:
    holds.release(context, alert)
    return back


@router.post("/correct")
def correct(
    context: Admin, back: Back, kind: Annotated[CorrectionKind, Form()], track: Text, badge: Id = "", other: Text = ""
) -> Response:
    corrections.correct(context, corrections.Claim(kind, track, badge, other))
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
def withdraw(context: Admin, back: Back, badge: Id) -> Response:
    consent.withdraw(context, badge)
    conclude(context)
    return back


@router.post("/erase")
def erase(request: Request, context: Admin, badge: Id, typed: Text = "", held_on: Day = None) -> Response:
    if typed.strip() != badge:
        raise InputError("Nothing was erased. Type the ID exactly, to confirm.")
    return render(request, "erase", erasure=erase_and_refit(context, badge, context.noon_s(held_on)), done=True)
