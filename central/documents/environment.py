"""The template environment. A name that a template does not know, such as a new kind of alert, is an error."""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from central.alert_kinds import AlertKind

TEMPLATES = Path(__file__).parent / "templates"
STYLE = "".join(file.read_text(encoding="utf-8") for file in sorted(TEMPLATES.glob("*.css")))
ALERT_TITLES = {AlertKind.WRONG_FACE: "Wrong face", AlertKind.TAILGATE: "Tailgating", AlertKind.UNBADGED: "No badge"}
CORRECTION_TITLES = {"is": "Is the owner", "is-not": "Is not the owner", "merge": "One person", "split": "Two people"}


def link(path: str, **query: object) -> str:
    """IDs and names go in the query, since they may hold slashes and dots."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    text = urlencode(
        {key: value.isoformat() if isinstance(value, date) else value for key, value in given.items()}, doseq=True
    )
    return f"{path}?{text}" if text else path


def _day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def _clock(moment: datetime) -> str:
    return f"{moment:%H:%M:%S}"


def last_day(end: datetime) -> date:
    """A period that ends at midnight does not include the day that then begins."""
    return (end - timedelta(milliseconds=1)).date()


def _end(moment: datetime) -> str:
    return _day(last_day(moment)) + (f", {moment:%H:%M}" if moment.time() != time(0) else "")


def _relative(moment: datetime, reference: datetime) -> str:
    seconds = round(moment.timestamp() - reference.timestamp())
    return f"{abs(seconds)} s {'earlier' if seconds < 0 else 'later'}" if seconds else "at the same time"


def _commands(text: str) -> Markup:
    """Messages put commands and settings between backquotes."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _percent(share: float) -> str:
    """Never 100%: central is not certain of anything."""
    return f"{min(share, 0.99):.0%}"


def _counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


documents = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
documents.filters.update(
    day=_day,
    clock=_clock,
    end=_end,
    last_day=last_day,
    relative=_relative,
    commands=_commands,
    percent=_percent,
    counted=_counted,
)
documents.globals.update(STYLE=STYLE, TITLES=ALERT_TITLES, CORRECTIONS=CORRECTION_TITLES, link=link)
