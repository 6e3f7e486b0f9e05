"""What one row of an access system says: who, where, and whether they came in."""

import re
from functools import lru_cache

from formats.access.cards import read_card, read_unpadded_card
from formats.access.codes import CodeBook, Codes, answers
from formats.access.settings import TableSource
from formats.access.wording import Meaning, Wording, read_direction
from formats.access.zones import ZoneMap
from formats.tables.cells import MAX_NAME_CHARACTERS, key, read_name
from formats.tables.header import Picker
from protocol.errors import InputError
from protocol.messages import NO_CARD

_DETAIL_WORDS = 4  # a longer detail is a sentence, whose names of people and doors may hold any word
_ID_AND_NAME = re.compile(r"\s*(\w*\d\w*) ?\((?=.*[^\W\d])(.*)\)\s*")  # as in 17(Holder A)


class RowReader:
    """Logs repeat their holders, doors and wordings, so each combination of cells is worked out once."""

    def __init__(self, place: str, settings: TableSource, picker: Picker, codes: CodeBook, zones: ZoneMap) -> None:
        self._place, self._settings, self._codes, self._zones = place, settings, codes, zones
        self._headings = picker.headings
        self._results = {**answers(picker.headings.get("result", "")), **codes.result}
        self._wording = Wording(settings)
        self._exits = None if settings.exits is None else set(map(key, settings.exits))
        self.holder = lru_cache(maxsize=65_536)(self._read_holder)
        self.event = lru_cache(maxsize=16_384)(self._read_event)

    def _read_holder(self, card: str, facility: str, name: str, first: str, last: str) -> tuple[str, str]:
        """The ID, which may be NO_CARD, and the holder's name."""
        if len(card) <= MAX_NAME_CHARACTERS and (match := _ID_AND_NAME.fullmatch(card)):
            card, name = match[1], name or match[2]
        elif match := _ID_AND_NAME.fullmatch(name[:MAX_NAME_CHARACTERS]):
            name = match[2]
        if self._codes.unpadded:
            badge = read_unpadded_card(card, self._settings.card, self._settings.uids)
        else:
            badge = read_card(f"{facility}:{card}" if facility and card else card, self._settings.card)
        return badge or NO_CARD, read_name(name or f"{first} {last}")

    def _read_event(
        self, door: str, result: str, direction: str, reader: str, detail: str
    ) -> tuple[str, Meaning | None, Meaning | None]:
        """The zone, what the row means, and what it means if it has no ID."""
        if self._leads_out(direction, door, reader):
            return "", "no entry", "no entry"
        zone = self._zones.of(door)
        detail = _decoded(self._codes.detail, detail)
        how = self._wording.meaning(detail) if 0 < len(detail.split()) <= _DETAIL_WORDS else None
        if "result" not in self._headings:
            return zone, "no entry" if how == "no entry" else "granted", how
        if declared := self._wording.declared(f"{result} {detail}"):
            return zone, declared, declared
        meaning = self._wording.declared(result) or self._wording.meaning(_decoded(self._results, result))
        return zone, *_combine(meaning, how)

    def _leads_out(self, direction: str, door: str, reader: str) -> bool:
        if self._exits is not None:
            return any(key(cell) in self._exits for cell in (direction, door, reader))
        way = key(_decoded(self._codes.direction, direction))
        if way.isdecimal() and key(self._headings["direction"]) != "state":  # a state may be anything
            raise InputError(
                f"{self._place}: the column {self._headings['direction']!r} has codes such as {way}, which differ "
                'from one system to the next. List those that mean out, as in exits = ["2"] in [[signals]], or give '
                "--exit 2."
            )
        if stated := read_direction(way):
            return stated == "out"
        return self._zones.is_exit(door) or self._zones.is_exit(reader.removeprefix(door))


def _combine(result: Meaning | None, detail: Meaning | None) -> tuple[Meaning | None, Meaning | None]:
    """With an ID and without. A result such as "Success" may only say that the event in the detail took place."""
    if result in ("granted", "door open") and detail in ("released", "no entry", "refused"):
        return detail, detail
    if result == "granted" and detail in ("ignored", "door open"):
        return None if detail == "ignored" else "granted", "ignored"
    return result, result


def _decoded(codes: Codes, cell: str) -> str:
    """A spreadsheet may have saved 1 as 1.0."""
    code = cell.strip().lower().removesuffix(".0")
    return codes.get(code, code if code.isdecimal() else cell)
