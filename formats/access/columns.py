"""The columns of a badge log."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta, timezone
from pathlib import Path

from formats.access.settings import ColumnName
from formats.access.wording import Wording
from formats.tables.header import ID_NAMES, Columns, Picker
from formats.tables.times import CLOCK, read_offset_s
from protocol.errors import InputError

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
    "direction": ("direction", "in/out", "richtung", "sens"),
}


def describe_layout(headings: Mapping[str, str]) -> str:
    taken = ", ".join(f"{column} from column {heading.strip()!r}" for column, heading in headings.items())
    return taken if "result" in headings else f"{taken}; with no result column, every row counts as granted"


def is_exit(direction: str) -> bool:
    return direction.strip().casefold() in ("out", "exit", "egress", "outbound", "ausgang", "sortie", "salida")


def stated_timezone(heading: str) -> timezone | None:
    """The offset in a heading such as "Time (UTC)" or "Time GMT+2"."""
    if match := re.search(r"(?:UTC|GMT) ?([+-]\d\d?(?::?\d\d)?)?", heading, re.IGNORECASE):
        return timezone(timedelta(seconds=read_offset_s(match[1] or "+0")))
    return None


def join_time(day: str, clock: str) -> str:
    """Join two columns. A workbook gives its dates a time and may give its times a date; the date column's wins."""
    if not day or ":" not in clock:
        return clock or day
    if len(clock) > len("00:00:00 PM") and (match := CLOCK.search(clock)):
        clock = clock[match.start() :]
    return f"{CLOCK.sub('', day) if ':' in day else day} {clock}"


def swipe_columns(chosen: Mapping[ColumnName, str | int]) -> Columns:
    """ID, time, date, zone, result, facility and direction, in that order."""
    return Columns(
        {column: [chosen[column]] if column in chosen else usual for column, usual in _USUAL.items()},
        required=list(dict.fromkeys(["time", "id", *chosen])),
        advice='Name it in [[signals]], as in columns.id = "Card", or give --column id=Card',
    )


def find_result_column(path: Path, picker: Picker, wording: Wording) -> str | None:
    """The column that holds access results, if the one with a usual heading holds none."""
    usual = picker.samples[picker.headings["result"]] if "result" in picker.headings else ()
    if any(wording.meaning(value) in ("granted", "refused") for value in usual):
        return None
    found = [
        heading
        for heading, values in picker.samples.items()
        if heading not in picker.headings.values()
        # Short words such as "yes" and "OK" may be about anything.
        and any(len(value) > len("false") and wording.meaning(value) in ("granted", "refused") for value in values)
    ]
    if len(found) > 1 or "" in map(str.strip, found):
        raise InputError(
            f"{path}: which column says who was let in? Name it or give its position with columns.result in "
            "[[signals]], or with --column result=NAME."
        )
    return next(iter(found), None)
