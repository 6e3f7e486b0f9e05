"""The columns of a badge log."""

from collections.abc import Sequence
from pathlib import Path

from edge.signals.settings import ColumnName, SignalSource
from edge.tables.header import ID_NAMES, Columns
from edge.tables.times import CLOCK

_DATE_NAMES = ("event date", "date", "log date", "local date", "access date", "day", "datum", "fecha")
_USUAL: dict[ColumnName, Sequence[str]] = {
    "id": ID_NAMES,
    "time": (
        *("event time", "event date time", "date time", "date and time", "time", "timestamp", "local time"),
        *("local date time", "access time", "swipe time", "punch time", "log time", "time of day", "occurred at"),
        *("occurred", "when", "ts", "time utc", "timestamp utc", "utc time", "date time utc", "event time utc", "utc"),
        *("created at", "zeitpunkt", "zeitstempel", "datum uhrzeit", "datum zeit", "uhrzeit", "zeit"),
        *("date heure", "horodatage", "heure", "fecha y hora", "hora", *_DATE_NAMES),
    ),
    "date": _DATE_NAMES,
    "zone": (
        *("zone", "door", "door name", "reader", "reader name", "reader description", "access point", "event point"),
        *("entrance", "gate", "portal", "where", "location", "door id", "reader id", "device name", "device"),
        *("terminal", "area", "tür", "leser", "porte", "lecteur", "puerta", "lector"),
    ),
    "result": (
        *("result", "access result", "event result", "outcome", "decision", "access granted", "granted", "access"),
        *("event description", "event", "event type", "event name", "message type", "transaction", "status"),
        *("description", "message", "action", "ergebnis", "ereignis", "résultat", "événement", "resultado", "evento"),
    ),
    "facility": (),
}
_ATTLOG: dict[ColumnName, str | int] = {"id": 1, "time": 2}


def log_columns(settings: SignalSource, path: Path) -> Columns:
    """ID, time, date, zone, result and facility, in that order."""
    attlog = settings.format == "attlog" or (settings.format is None and _is_attlog(path))
    chosen = _ATTLOG | settings.columns if attlog else settings.columns
    return Columns(
        {column: [chosen[column]] if column in chosen else usual for column, usual in _USUAL.items()},
        required=list(dict.fromkeys(["time", "id", *chosen])),
        advice='Name it in [[signals]], as in columns.id = "Card", or give --column id=Card',
    )


def join_time(day: str, clock: str) -> str:
    """Join two columns. A workbook gives its dates a time and may give its times a date; the date column's wins."""
    if not day or not (match := CLOCK.search(clock)):
        return clock or day
    return f"{CLOCK.sub('', day)} {clock[match.start() :]}"


def _is_attlog(path: Path) -> bool:
    return "attlog" in path.name.lower() and ".dat" in path.name.lower()
