"""POST /api/v1/signals/NAME. It stands in front of the console, which opens the store anew for every request."""

import asyncio
import sqlite3
import time
from dataclasses import asdict

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from central.operations.accounts import token_caller
from central.push import unifi
from central.push.inbox import PushInbox, PushReceipt, StoreUnavailableError
from formats.tables.jsonlines import read_objects
from protocol.errors import InputError

PREFIX = "/api/v1/signals/"
# Raising these lets one sender hold the store's write lock for longer, which delays boxes' events and alerts.
MAX_BODY_BYTES = 1_000_000
MAX_EVENTS = 5_000
EVENTS_PER_S, BURST_EVENTS = 5_000, 50_000


class RateLimit:
    """A token bucket."""

    def __init__(self) -> None:
        self._level, self._filled_s = float(BURST_EVENTS), time.monotonic()

    def take(self, count: int) -> bool:
        now_s = time.monotonic()
        self._level = min(BURST_EVENTS, self._level + (now_s - self._filled_s) * EVENTS_PER_S)
        self._filled_s = now_s
        allowed = count <= self._level
        self._level -= count * allowed
        return allowed


class PushEndpoint:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, inbox: PushInbox) -> None:
        self._app, self._inbox = app, inbox
        self._limits = {name: RateLimit() for name in inbox.sources}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not scope["path"].startswith(PREFIX):
            await self._app(scope, receive, send)
            return
        try:
            receipt = await self._take(Request(scope, receive), scope["path"].removeprefix(PREFIX).rstrip("/"))
            response = JSONResponse(asdict(receipt))
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        except InputError as error:
            response = JSONResponse({"detail": str(error)}, 400)
        except (StoreUnavailableError, sqlite3.Error) as error:
            response = JSONResponse({"detail": f"Not stored ({error}). Send it again."}, 503, {"Retry-After": "5"})
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _take(self, request: Request, name: str) -> PushReceipt:
        signature = request.headers.get("Signature", "")
        secret = self._inbox.secrets.get(name) if signature else None
        if secret is None:
            self._check_token(request, name)
        if name not in self._inbox.sources:
            raise HTTPException(
                404, 'Central\'s site.toml has no [[signals]] table with source = "api://" and that name.'
            )
        body = await _read_body(request)
        if secret and (body is None or not unifi.is_signed(body, signature, secret)):
            raise HTTPException(401, "The Signature header was not made with this source's secret.")
        try:
            records = self._parse(name, body)
        except HTTPException as error:
            self._inbox.note_refusal(name, error.detail)
            raise
        if not self._inbox.sources[name].preset or not records:
            return await asyncio.wrap_future(self._inbox.submit(name, records))
        if unlocks := unifi.unlocks(records, signature):
            return await asyncio.wrap_future(self._inbox.submit(name, unlocks))
        return PushReceipt(len(records), 0, ["not an unlock"])

    def _check_token(self, request: Request, name: str) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        caller = token_caller(self._inbox.reader, token.strip()) if scheme.lower() == "bearer" else None
        if caller is None:
            raise HTTPException(401, "Send an API token as `Authorization: Bearer TOKEN`.")
        if caller.role != "source":
            raise HTTPException(403, "A push needs a token of role `source`, which can do nothing else.")
        if any(caller.name == f"token:{other.casefold()}" for other in self._inbox.sources if other != name):
            raise HTTPException(403, "This token has the name of another source, and can push only to that one.")

    def _parse(self, name: str, body: bytes | None) -> list[dict[str, str]]:
        if body is None:
            raise HTTPException(413, f"Send at most {MAX_BODY_BYTES:,} bytes at once.")
        if (records := read_objects(body)) is None:
            raise HTTPException(400, "Send one JSON object, or a list of them, in UTF-8.")
        if len(records) > MAX_EVENTS:
            raise HTTPException(413, f"Send at most {MAX_EVENTS:,} events at once.")
        if not self._limits[name].take(max(1, len(records))):
            raise HTTPException(429, f"Send at most {EVENTS_PER_S:,} events a second.", {"Retry-After": "1"})
        return records


async def _read_body(request: Request) -> bytes | None:
    """None if it is too long."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)
