"""The template environment. A name that a template does not know, such as a new kind of alert, is an error."""

from datetime import date, datetime
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from central.alert_kinds import AlertKind

TEMPLATES = Path(__file__).parent / "templates"
STYLE = "".join(file.read_text(encoding="utf-8") for file in sorted(TEMPLATES.glob("*.css")))
ALERT_TITLES = {AlertKind.WRONG_FACE: "Wrong face", AlertKind.TAILGATE: "Tailgating", AlertKind.UNBADGED: "No badge"}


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


documents = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
documents.filters.update(day=_day, clock=_clock, percent=_percent, counted=_counted)
documents.globals.update(STYLE=STYLE, TITLES=ALERT_TITLES, link=link)
