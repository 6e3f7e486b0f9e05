"""Turn values into pages. The style and the script are in each page, allowed by their hashes alone."""

import base64
import hashlib
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import FileSystemLoader

from central.documents.environment import STYLE, TEMPLATES, documents
from central.operations.concluding import is_pending
from central.operations.passages import PAGE_ROWS
from central.store.accounts import list_accounts
from central.store.reviews import count_open

API = "/api/v1"
PAGES = Path(__file__).parent / "templates"
SCRIPT = (PAGES / "console.js").read_text(encoding="utf-8")


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {_source(STYLE)}; script-src {_source(SCRIPT)}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
templates = documents.overlay(loader=FileSystemLoader([PAGES, TEMPLATES]))
templates.globals = documents.globals | {"API": API, "SCRIPT": SCRIPT, "PAGE_ROWS": PAGE_ROWS}


def for_programs(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/metrics")))


def address(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".rstrip("?")


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    context, caller = request.state.context, request.state.caller
    frame = {
        "request": request,
        "here": address(request),
        "user": caller,
        "csrf": caller and caller.csrf,
        "admin": caller is not None and caller.role == "admin",
        "privacy": context.policy.privacy,
        "open_alerts": caller and count_open(context.db),
        "pending": caller and is_pending(context.db),
        "pictures": None,
    }
    return HTMLResponse(templates.get_template(f"{template}.html").render(frame | values), status)


def sign_in_page(request: Request, back: str, message: str = "", status: int = 401) -> HTMLResponse:
    first = not list_accounts(request.state.context.db, "user")
    return render(request, "sign_in", status, back=back, message=message, first=first)


def problem(request: Request, status: int, message: str) -> Response:
    if for_programs(request):
        return JSONResponse({"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
    return render(request, "problem", status, message=message, missing=status == 404)
