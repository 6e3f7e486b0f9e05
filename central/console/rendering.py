"""Turn values into pages. The style and the script are in each page, allowed by their hashes alone."""

import base64
import hashlib
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import FileSystemLoader

from central.documents.environment import STYLE, TEMPLATES, documents
from central.operations.alerts import summary
from central.operations.passages import PAGE_ROWS
from central.store.accounts import list_accounts

API = "/api/v1"
PAGES = Path(__file__).parent / "templates"
SCRIPT = (PAGES / "console.js").read_text(encoding="utf-8")


def allowed(text: str) -> str:
    """How a content policy names one inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {allowed(STYLE)}; script-src {allowed(SCRIPT)}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-src 'self'; frame-ancestors 'none'"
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
        "admin": caller and caller.may("admin"),
        "reviewer": caller and caller.may("guard"),
        "privacy": context.policy.privacy,
        "summary": caller and summary(context),
        "today": context.local(context.now_s).date(),
        "pictures": None,
    }
    return HTMLResponse(templates.get_template(f"{template}.html").render(frame | values), status)


def sign_in_page(request: Request, back: str, message: str = "", status: int = 401, name: str = "") -> HTMLResponse:
    first = not list_accounts(request.state.context.db, "user")
    return render(request, "sign_in", status, back=back, message=message, first=first, name=name)


def problem(request: Request, status: int, message: str) -> Response:
    if for_programs(request) and "text/html" not in request.headers.get("Accept", ""):  # else a download's link
        return JSONResponse({"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
    return render(request, "problem", status, message=message, missing=status == 404)
