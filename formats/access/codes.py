"""Layouts whose columns hold numbers in place of words. Each is known by its headings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from formats.tables.cells import key

Codes = Mapping[str, str]  # by the code in lower case


def _codes(**numbers: Iterable[int]) -> dict[str, str]:
    return {str(number): wording.replace("_", " ") for wording, each in numbers.items() for number in each}


@dataclass(frozen=True)
class CodeBook:
    """The words for the codes in a layout's result, detail and direction columns."""

    result: Codes = field(default_factory=dict)
    detail: Codes = field(default_factory=dict)
    direction: Codes = field(default_factory=dict)
    unpadded: bool = False  # whether it prints a UID's bytes without their leading zeros


# A time clock's check-out, break-out and overtime-out.
TIME_CLOCK = CodeBook(direction=_codes(entry=range(256), out=(1, 2, 5)))
_UHPPOTE_DIRECTIONS = _codes(entry=(0, 1), out=(2,))
_BOOKS = {
    # esp-rfid
    ("acctype",): CodeBook(result=_codes(granted=(1, 99), refused=(0, 2, 98)), unpadded=True),
    # UHPPOTE controllers
    ("granted", "direction", "reason"): CodeBook(
        detail=_codes(door_event=range(20, 44), remote_opening=(25, 44, 45)), direction=_UHPPOTE_DIRECTIONS
    ),
    ("granted", "direction", "type"): CodeBook(detail=_codes(door_event=(2, 3)), direction=_UHPPOTE_DIRECTIONS),
    # ZKTeco C3 and inBio panels
    ("eventtype", "inoutstate"): CodeBook(
        result=_codes(
            granted=(*range(5), *range(14, 20), 26, 32, 203),
            refused=(*range(20, 26), 27, 29, 30, 31, 33, 34, 35),
            remote_opening=(5, 8),
            door_event=(6, 7, *range(9, 14), 28, 36, 37, 102, *range(200, 203), *range(204, 256)),
        ),
        direction=_codes(entry=(0, 2), out=(1,)),
    ),
    ("enno", "inout"): TIME_CLOCK,
    ("punchstate",): TIME_CLOCK,
    ("checktype",): CodeBook(direction={**TIME_CLOCK.direction, "i": "entry", "o": "out"}),
}
_YES, _NO = ("1", "-1", "y", "t", "yes", "true"), ("0", "n", "f", "no", "false")
# Headings that ask a question, and what yes means under each.
GRANTED_HEADINGS = (
    *("access granted", "granted", "is granted", "allowed", "is allowed", "permitted", "authorized", "authorised"),
    *("accepted", "success"),
)
_VAGUE_HEADINGS = ("valid", "is valid", "pass", "passed", "ok")  # they may also head a date or a number
DENIED_HEADINGS = ("denied", "access denied", "is denied", "rejected")


def find_codes(header: Iterable[str]) -> CodeBook:
    headings = set(map(key, header))
    return next((book for marks, book in _BOOKS.items() if headings.issuperset(marks)), CodeBook())


def answers(heading: str) -> Codes:
    """The words for 1 and 0 under a heading such as "Granted", or for an empty cell under "Error"."""
    asked = key(heading.rpartition(".")[2])
    if asked in ("error", "reason", "denyreason", "failurereason"):
        return {"": "granted"}
    if asked in map(key, (*GRANTED_HEADINGS, *_VAGUE_HEADINGS)):
        return dict.fromkeys(_YES, "granted") | dict.fromkeys(_NO, "refused")
    if asked in map(key, DENIED_HEADINGS):
        return dict.fromkeys(_YES, "refused") | dict.fromkeys(_NO, "granted")
    return {}
