"""Every request passes here first: nothing is read, parsed or routed for a caller without credentials."""

import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer

from central.config.policy import Policy
from central.console.rendering import API, CONTENT_POLICY, address, for_programs, problem, sign_in_page
from central.operations import accounts
from central.operations.accounts import Caller
from central.privacy.audit import AuditContext
from central.store.accounts import Role
from central.store.database import open_store
from protocol.errors import InputError

COOKIE = "doorsight_session"
HEALTH_PATH = "/healthz"
SIGN_IN_PATH = "/sign-in"
LARGEST_BODY_BYTES = 16_384
LARGEST_UPLOAD_BYTES = 16 * 2**20
REFUSALS: dict[Role, str] = {
    "viewer": "A source's token may only push signals.",
    "guard": "Only a guard or an administrator may do that.",
    "admin": "Only an administrator may do that.",
}
HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "Cache-Control": "no-store",  # so that no browser keeps an erased face
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Route = Callable[[Request], Awaitable[Response]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Guard:
    folder: Path
    policy: Policy

    async def __call__(self, request: Request, route: Route) -> Response:
        # A search form sends its empty fields too. They are as good as left out.
        fields = request.scope["query_string"].split(b"&")
        request.scope["query_string"] = b"&".join(field for field in fields if field.partition(b"=")[2])
        response = await (route(request) if request.scope["path"] == HEALTH_PATH else self._admit(request, route))
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def _admit(self, request: Request, route: Route) -> Response:
        try:
            db = await run_in_threadpool(open_store, self.folder)
        except InputError as error:
            log.error("%s", error)
            return PlainTextResponse("Central cannot open its store. See its log.", 503)
        with closing(db):
            context = AuditContext(db, self.folder, self.policy, "anonymous", time.time())
            caller = request.state.caller = _identify(request, context)
            request.state.context = replace(context, actor=caller.name) if caller else context
            return _refusal(request, caller) or await route(request)


def _identify(request: Request, context: AuditContext) -> Caller | None:
    """Pages take a session. The API takes a token, and for reading also a session, which pictures need."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if for_programs(request) and scheme.lower() == "bearer":
        return accounts.token_caller(context.db, secret.strip())
    if for_programs(request) and request.method != "GET":
        return None
    return accounts.session_caller(context.db, request.cookies.get(COOKIE, ""), context.now_s)


def _refusal(request: Request, caller: Caller | None) -> Response | None:
    if caller is None and (request.method, request.scope["path"]) != ("POST", SIGN_IN_PATH):
        if for_programs(request):
            return problem(request, 401, "Send an API token as `Authorization: Bearer TOKEN`.")
        return sign_in_page(request, address(request) if request.method == "GET" else "/")
    if caller and not caller.may("viewer"):
        return problem(request, 403, REFUSALS["viewer"])
    if request.method == "GET":
        return None
    if not _same_origin(request):
        return problem(request, 403, "That request came from another site.")
    uploading = caller and caller.may("admin") and request.scope["path"].endswith("/upload")
    largest = LARGEST_UPLOAD_BYTES if uploading else LARGEST_BODY_BYTES
    if "Transfer-Encoding" in request.headers or int(request.headers.get("Content-Length", 0)) > largest:
        return problem(request, 413, f"Send at most {largest:,} bytes, with a Content-Length.")
    return None


def _same_origin(request: Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("Host")


async def require_csrf_token(request: Request) -> None:
    if request.method != "GET":
        sent = str((await request.form()).get("csrf", ""))
        if not secrets.compare_digest(sent.encode(), request.state.caller.csrf.encode()):
            raise HTTPException(403, "That form was from an earlier session, so nothing was done. Send it again.")


def api_router() -> APIRouter:
    """The guard checks the token. The dependency only tells OpenAPI of it."""
    return APIRouter(prefix=API, dependencies=[Depends(HTTPBearer(auto_error=False))])


def _as(role: Role | None) -> Callable[[Request], Awaitable[AuditContext]]:
    async def context_of(request: Request) -> AuditContext:
        if role and not request.state.caller.may(role):
            raise HTTPException(403, REFUSALS[role])
        context: AuditContext = request.state.context
        return context

    return context_of


Anyone = Annotated[AuditContext, Depends(_as(None))]
Viewer = Annotated[AuditContext, Depends(_as("viewer"))]
Reviewer = Annotated[AuditContext, Depends(_as("guard"))]
Admin = Annotated[AuditContext, Depends(_as("admin"))]
