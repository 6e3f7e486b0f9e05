"""The columns of an access system's events."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta, timezone
from functools import lru_cache
from typing import Protocol, TypeVar

from formats.access.codes import DENIED_HEADINGS, GRANTED_HEADINGS, answers
from formats.access.settings import TableSource
from formats.access.wording import Wording, read_direction
from formats.tables.cells import NOBODY, key
from formats.tables.header import ID_NAMES, Columns, Picker
from formats.tables.times import CLOCK, read_offset_s
from protocol.errors import InputError

Choice = tuple[str, str | int]  # a column, and its heading or position

_RESULTS = ("granted", "refused")
_DATE_NAMES = ("event date", "date", "log date", "local date", "access date", "day", "datum", "fecha")
_QUALIFIED_TIMES = tuple(
    f"{subject} {time}"
    for subject in (
        *("event", "local", "access", "transaction", "trans", "message", "swipe", "punch", "check", "scan", "record"),
        *("authentication", "activity", "occurrence", "log", "panel", "field", "device", "entry", "server", "utc"),
    )
    for time in ("timestamp", "date time", "date and time", "time", "time utc", "utc")
)
_READERS = ("reader", "reader name", "reader description", "reader desc", "device name", "device")
_WORDINGS = ("event description", "event", "event type", "event name", "message type", "transaction")
# The headings of each column, best first. Rows are picked in this order of columns.
_USUAL: dict[str, Sequence[str]] = {
    "id": (
        *ID_NAMES,
        *("encoded id", "credential value", "card hex", "emp id", "emp code", "employee code", "enroll number"),
        *("enroll id", "staff number", "staff no", "person no", "actor id", "user"),
    ),
    "time": (
        *("event time", "event date time", "date time", "date and time", "time", "timestamp", "local time"),
        *("local date time", "access time", "swipe time", "punch time", "log time", "time of day", "occurred at"),
        *("occurred", "when", "ts", "time utc", "timestamp utc", "utc time", "date time utc", "event time utc", "utc"),
        *("created at", "zeitpunkt", "zeitstempel", "datum uhrzeit", "datum zeit", "uhrzeit", "zeit"),
        *("date heure", "horodatage", "heure", "fecha y hora", "hora", *_QUALIFIED_TIMES, "time date", "ts utc", "at"),
        *(*_DATE_NAMES, "transaction date", "activity date"),
    ),
    "date": (*_DATE_NAMES, "transaction date", "activity date", "authentication date"),
    "zone": (
        *("zone", "door", "door name", "reader", "reader name", "reader description", "access point", "event point"),
        *("entrance", "gate", "portal", "where", "location", "door id", "reader id", "device name", "device"),
        *("terminal", "area", "tür", "leser", "porte", "lecteur", "puerta", "lector", "reader desc", "door number"),
        *("door no", "portal name", "access point name", "attendance check point", "checkpoint", "lock", "lock name"),
        *("entry name", "location name", "terminal name", "event source", "description 1"),
    ),
    "result": (
        *("result", "access result", "event result", "outcome", "decision", "access granted", "granted", "access"),
        *(*GRANTED_HEADINGS, "acctype", *_WORDINGS, "status", "description", "message", "action", "ergebnis"),
        *("ereignis", "résultat", "événement", "resultado", "evento", *DENIED_HEADINGS),
        *(
            "access status",
            "authentication result",
            "verify result",
            "event message",
            "result code",
            "status code",
            "event code",
        ),
    ),
    "facility": (),
    "direction": (
        *("direction", "in/out", "richtung", "sens", "side", "door side", "in/out status", "in/out state", "in or out"),
        *("entry/exit", "reader direction", "attendance status", "punch state", "check type", "state", "sentido"),
    ),
    "reader": _READERS,
    "detail": (*_WORDINGS, "reason", "type", "description", "details", "authentication type", "method"),
    "name": (
        *("holder name", "cardholder name", "full name", "person name", "employee name", "user name", "holder"),
        *("cardholder", "name", "person", "employee", "user", "actor name", "nombre"),
    ),
    "first name": ("first name", "given name", "forename", "vorname", "prénom"),
    "last name": ("last name", "surname", "family name", "nachname", "nom"),
}


class _HasColumns(Protocol):
    picker: Picker


Opened = TypeVar("Opened", bound=_HasColumns)


def lay_out(
    place: str,
    settings: TableSource,
    open_with: Callable[[Columns], Opened],
    defaults: Mapping[str, str | int],
    *,
    fewest_rows: float,
) -> Opened:
    """Open a table with its columns found. `defaults` replace the usual headings.

    It takes `fewest_rows` without a card to show that nobody has one.
    """
    chosen, usual = tuple(settings.columns.items()), tuple(defaults.items())
    table = open_with(_columns(chosen, usual))
    if "zone" not in table.picker.headings and not settings.zone:
        raise InputError(
            f"{place}: no column names the door. Set `zone` or columns.zone in [[signals]], or give --zone."
        )
    better: list[Choice] = []
    if "result" not in settings.columns and (heading := _find_results(place, table.picker, settings)):
        better.append(("result", heading))
    if "direction" not in table.picker.headings and (heading := _find_directions(table.picker)):
        better.append(("direction", heading))
    times = len(table.picker.samples[table.picker.headings["time"]])
    if "id" not in settings.columns and times >= fewest_rows and (heading := _find_ids(table.picker)):
        better.append(("id", heading))
    return open_with(_columns((*chosen, *better), usual)) if better else table


def _find_directions(picker: Picker) -> str | None:
    """A column that holds nothing but words such as "in" and "out"."""
    for heading, values in picker.samples.items():
        ways = {read_direction(value) for value in values if value.strip()}
        plain = len(ways) > 1 or any(len(value) > 1 for value in values)
        if ways and None not in ways and plain and heading not in picker.headings.values() and not heading.isdecimal():
            return heading
    return None


def _find_ids(picker: Picker) -> str | None:
    """The column of people's numbers, if the one for cards is empty, as at a door that reads fingerprints."""
    filled = [heading for heading, values in picker.samples.items() if not all(map(NOBODY.fullmatch, values))]
    if picker.headings["id"] in filled:
        return None
    # Only in a time clock's report does "No." number people and not rows.
    names = [name for name in _USUAL["id"] if name != "id"] + ["no"] * ("verifycode" in map(key, picker.samples))
    return next((filled[at] for at in Columns({"id": names}, ["id"]).locate(filled).values()), None)


@lru_cache(maxsize=64)
def _columns(chosen: tuple[Choice, ...], defaults: tuple[Choice, ...]) -> Columns:
    named = dict((*defaults, *chosen))
    return Columns(
        {column: [named[column]] if column in named else usual for column, usual in _USUAL.items()},
        required=list(dict.fromkeys(["time", "id", *dict(chosen)])),
        advice='Name it in [[signals]], as in columns.{column} = "Heading", or give --column {column}=Heading',
    )


def describe_layout(headings: Mapping[str, str]) -> str:
    taken = ", ".join(f"{column} from column {heading.strip()!r}" for column, heading in headings.items())
    return taken if "result" in headings else f"{taken}; with no result column, every row counts as granted"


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


def _find_results(place: str, picker: Picker, settings: TableSource) -> str | int | None:
    """The column that holds access results, if the one with a usual heading holds none."""
    usual, wording = picker.headings.get("result", ""), Wording(settings)
    if usual and (answers(usual) or any(wording.meaning(value) in _RESULTS for value in picker.samples[usual])):
        return None
    taken = [heading for column, heading in picker.headings.items() if column != "detail"]
    found = [
        heading
        for heading, values in picker.samples.items()
        if heading not in taken
        # Short words such as "yes" and "OK" may be about anything.
        and any(len(value) > len("false") and wording.meaning(value) in _RESULTS for value in values)
    ]
    if not usual and not found:
        found = [
            heading
            for heading, values in picker.samples.items()
            if "1" in (words := answers(heading))
            and values
            and {value.strip().lower() for value in values} <= words.keys()
        ]
    if len(found) > 1 or "" in map(str.strip, found):
        raise InputError(
            f"{place}: which column says who was let in? Name it or give its position with columns.result in "
            "[[signals]], or with --column result=NAME."
        )
    return next((int(heading) if heading.isdecimal() else heading for heading in found), None)
