"""Turn values into pages. The style and the script are in each page, allowed by their hashes alone."""

import base64
import hashlib
from datetime import date, datetime
from pathlib import Path
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from central.operations.accounts import list_accounts
from central.operations.alerts import count_open
from central.operations.concluding import is_pending
from central.operations.passages import PAGE_ROWS

API = "/api/v1"
TEMPLATES = Path(__file__).parent / "templates"
STYLE = "".join(file.read_text(encoding="utf-8") for file in sorted(TEMPLATES.glob("*.css")))
SCRIPT = (TEMPLATES / "console.js").read_text(encoding="utf-8")
ALERT_TITLES = {"wrong-face": "Wrong face", "tailgate": "Tailgating", "unbadged": "No badge"}


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {_source(STYLE)}; script-src {_source(SCRIPT)}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def link(path: str, **query: object) -> str:
    """IDs and names go in the query, since they may hold slashes and dots."""
    text = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return f"{path}?{text}" if text else path


def _day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def _clock(moment: datetime) -> str:
    return f"{moment:%H:%M:%S}"


def _percent(share: float) -> str:
    """Never 100%: central is not certain of anything."""
    return f"{min(share, 0.99):.0%}"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


templates = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(day=_day, clock=_clock, percent=_percent, counted=_counted)
templates.globals.update(API=API, STYLE=STYLE, SCRIPT=SCRIPT, PAGE_ROWS=PAGE_ROWS, TITLES=ALERT_TITLES, link=link)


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
        "open_alerts": caller and count_open(context),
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
