"""The manager's report, in a frame under a choice of periods."""

from datetime import date, timedelta

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from central.console.guard import Viewer
from central.console.rendering import allowed, render
from central.export.manager import STYLE, manager_page

CONTENT_POLICY = f"default-src 'none'; style-src {allowed(STYLE)}; base-uri 'none'; frame-ancestors 'self'"
DAY = timedelta(days=1)

router = APIRouter(include_in_schema=False)


@router.get("/report")
def report(request: Request, context: Viewer, since: date | None = None, until: date | None = None) -> Response:
    today = context.local(context.now_s).date()
    monday, first = today - today.weekday() * DAY, today.replace(day=1)
    periods = {
        "Last 7 days": (today - 6 * DAY, today),
        "Last week": (monday - 7 * DAY, monday - DAY),
        "This month": (first, today),
        "Last month": ((first - DAY).replace(day=1), first - DAY),
    }
    chosen = (since, until) if since or until else periods["Last 7 days"]
    return render(request, "report", periods=periods, since=chosen[0], until=chosen[1])


@router.get("/report/page")
def report_page(context: Viewer, since: date | None = None, until: date | None = None) -> Response:
    page = manager_page(context.db, context.policy, since, until, context.now_s)
    return HTMLResponse(page, headers={"Content-Security-Policy": CONTENT_POLICY})
