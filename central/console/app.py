"""Put the console together."""

import logging
import sqlite3
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from central.config.policy import Policy
from central.console import api, api_records, feed, forms, pages, report, uploads
from central.console.guard import HEALTH_PATH, Guard
from central.console.rendering import problem
from central.monitoring.health import SiteHealth
from central.privacy.subjects import ConflictError, NotFoundError
from central.store.database import explain
from protocol.errors import InputError

log = logging.getLogger(__name__)


def create_app(
    state: Path,
    policy: Policy,
    *,
    health: Callable[[], SiteHealth] = SiteHealth,
    metrics: Callable[[], bytes] | None = None,
) -> FastAPI:
    app = FastAPI(title="Doorsight", version=version("doorsight"), openapi_url=None, redirect_slashes=False)
    app.state.health = health
    app.middleware("http")(Guard(state, policy))
    app.include_router(forms.entrance)
    for module in (pages, report, forms, uploads, api, api_records, feed):
        app.include_router(module.router)
    app.get(HEALTH_PATH, include_in_schema=False)(lambda: PlainTextResponse("ok"))
    if metrics:
        app.get("/metrics", include_in_schema=False)(lambda: Response(metrics(), media_type=CONTENT_TYPE_LATEST))
    app.exception_handler(InputError)(_refused)
    app.exception_handler(HTTPException)(_not_served)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(UnicodeEncodeError)(_broken_text)
    app.exception_handler(sqlite3.DatabaseError)(_store_unavailable)
    return app


def _refused(request: Request, error: InputError) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, ConflictError) else 400
    return problem(request, status, str(error))


def _not_served(request: Request, error: HTTPException) -> Response:
    return problem(request, error.status_code, error.detail)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    return problem(request, 400, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors()))


def _broken_text(request: Request, _: UnicodeEncodeError) -> Response:
    return problem(request, 400, "A text holds half of a character (a lone surrogate). Send it whole.")


def _store_unavailable(request: Request, error: sqlite3.DatabaseError) -> Response:
    log.error("The console could not use the store: %s", error)
    return problem(request, 503, explain(error))
