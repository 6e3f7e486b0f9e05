"""The manager's report: two pages of figures with no face, name or ID, and no script."""

import sqlite3
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

from jinja2 import FileSystemLoader

from central.config.policy import Policy
from central.documents.environment import ALERT_TITLES, documents
from central.export.figures import DoorFigures, SiteFigures, site_figures
from central.store.database import reading
from central.store.figures import ENTRIES, keep_figures

TEMPLATES = Path(__file__).parent / "templates"
STYLE = (TEMPLATES / "summary.css").read_text(encoding="utf-8")
MEASURE_TITLES = dict([(ENTRIES, "Entries"), *ALERT_TITLES.items()])
# As many as fit on one printed page. The rest share the last row.
MOST_DOORS = 50
# The last week's report is due on Monday at this hour, when Sunday's logs and a night's reviews are in.
WEEKLY_HOUR = 7


@dataclass(frozen=True)
class WeeklyReport:
    subject: str
    text: str
    html: str


def manager_page(db: sqlite3.Connection, policy: Policy, since: date | None, until: date | None, now_s: float) -> str:
    """`until` is the last day. None stands for as far as there are figures."""
    return figures_page(_current_figures(db, policy.timezone, since, until, now_s), policy.timezone)


def figures_page(figures: SiteFigures, timezone: tzinfo) -> str:
    return reports.get_template("manager.html").render(figures=figures, timezone=timezone)


def last_week_key(timezone: tzinfo, now_s: float) -> str:
    """The ISO name, such as 2026-W10, of the latest week whose report is due."""
    return f"{_last_monday(timezone, now_s):%G-W%V}"


def weekly_report(db: sqlite3.Connection, policy: Policy, now_s: float) -> WeeklyReport:
    monday = _last_monday(policy.timezone, now_s)
    figures = _current_figures(db, policy.timezone, monday, monday + timedelta(days=6), now_s)
    return WeeklyReport(
        subject=f"Doorsight: the week of {monday.day} {monday:%b %Y}",
        text=reports.get_template("summary.txt").render(figures=figures),
        html=figures_page(figures, policy.timezone),
    )


def _last_monday(timezone: tzinfo, now_s: float) -> date:
    day = (datetime.fromtimestamp(now_s, timezone) - timedelta(hours=WEEKLY_HOUR)).date()
    return day - timedelta(days=day.weekday() + 7)


def _current_figures(
    db: sqlite3.Connection, timezone: tzinfo, since: date | None, until: date | None, now_s: float
) -> SiteFigures:
    keep_figures(db, timezone, now_s, quick=True)
    with reading(db):
        return site_figures(db, timezone, since, until, now_s)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit_s, unit, most in ((1, "s", 90), (60, "min", 90), (3600, "h", 72)):
        if seconds < most * unit_s:
            return f"{seconds / unit_s:.{int(unit == 'h' and seconds < 10 * unit_s)}f} {unit}"
    return f"{seconds / 86_400:,.0f} days"


def _share(part: float, whole: float) -> str:
    """Only the whole is 100%, and only nothing is 0%."""
    if not whole:
        return "–"
    share = round(part / whole, 4)
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def _shortened(name: str, most: int) -> str:
    """Long names of doors often differ only at the end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2) :]}"


def _fitted(doors: list[DoorFigures]) -> list[DoorFigures]:
    rest = doors[MOST_DOORS - 1 :]
    return doors if len(rest) < 2 else [*doors[: MOST_DOORS - 1], DoorFigures.sum_of(f"{len(rest)} other doors", rest)]


def _advice(doors: list[DoorFigures]) -> list[tuple[str, list[str]]]:
    """Each fault or piece of advice with the doors that it is for: faults first, then the most widely shared."""
    names: dict[tuple[bool, str], list[str]] = {}
    for door in doors:
        if door.estimate and (text := door.estimate.fault or door.estimate.advice):
            names.setdefault((not door.estimate.fault, text), []).append(door.name)
    return [(key[1], names[key]) for key in sorted(names, key=lambda key: (key[0], -len(names[key])))]


reports = documents.overlay(loader=FileSystemLoader(TEMPLATES))
reports.filters = documents.filters | {"number": "{:,}".format, "duration": _duration, "share": _share}
reports.filters |= {"shortened": _shortened, "fitted": _fitted, "advice": _advice}
reports.globals = documents.globals | {"SUMMARY_STYLE": STYLE, "MEASURES": MEASURE_TITLES}
