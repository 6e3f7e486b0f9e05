"""Find a table's header by the names that its columns usually have, and pick those columns from each row."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter

from formats.tables.cells import key

CARD_NAMES = (
    *("card number", "card no", "card nr", "card num", "card id", "card code", "card uid", "card serial number"),
    *("badge number", "badge no", "badge nr", "badge id", "token number", "token id", "credential number"),
    *("credential id", "fob number", "tag id", "kartennummer", "karten nr", "ausweisnummer", "ausweis nr"),
    *("numéro de badge", "badge", "card", "token", "credential", "fob", "karte", "ausweis", "carte", "tarjeta"),
    *("uid", "rfid", "tag"),
)
PERSON_NAMES = (
    *("user id", "user number", "user no", "personnel id", "person id", "employee id", "employee number"),
    *("employee no", "staff id", "cardholder id", "personalnummer", "ac no", "en no"),
)
ID_NAMES = (*CARD_NAMES, *PERSON_NAMES, "id")  # in an export, a bare "ID" often numbers the rows
MAX_COLUMNS = 512  # that are searched for a heading
_HEADING_CHARACTERS = 100
_REMARK = re.compile(r"\(.*\)|\[.*\]")
_DIGIT = re.compile(r"\d")
Record = tuple[int, list[str]]  # a line or row number, and its cells
Picked = tuple[int, Sequence[str] | None]  # the wanted cells, in order; None where the row fits no columns


@dataclass(frozen=True)
class Columns:
    """The columns to read from a table."""

    # For each column, the headings that mean it, best first. A number is a position, from 1.
    names: Mapping[str, Sequence[str | int]]
    required: Sequence[str]
    advice: str = "Add or rename the columns"  # "{column}" stands for the first that is missing

    @cached_property
    def headless(self) -> bool:
        return all(isinstance(self.names[column][0], int) for column in self.required)

    @cached_property
    def _keys(self) -> dict[str, list[str | int]]:
        return {
            column: [key(name) if isinstance(name, str) else name for name in names]
            for column, names in self.names.items()
        }

    def locate(self, row: Sequence[str]) -> dict[str, int]:
        """The position of each column that `row` names, taken as a header. No cell serves two columns."""
        positions: dict[str | int, int] = {position + 1: position for position in range(len(row[:MAX_COLUMNS]))}
        for position, cell in enumerate(() if self.headless else row[:MAX_COLUMNS]):
            for spelling in _spellings(cell[:_HEADING_CHARACTERS]):
                positions.setdefault(spelling, position)
        found: dict[str, int] = {}
        # A column with one possible heading chooses first.
        for column, names in sorted(self._keys.items(), key=lambda item: len(item[1]) > 1):
            if free := [
                positions[name] for name in names if name in positions and positions[name] not in found.values()
            ]:
                found[column] = free[0]
        return {column: found[column] for column in self.names if column in found}

    def missing(self, row: Sequence[str]) -> list[str]:
        found = self.locate(row)
        return [column for column in self.required if column not in found]

    def find_header(self, head: Sequence[Record]) -> int | None:
        """The index of the first row that names the columns and has data below, else of the one that names most."""
        fitting = [index for index, (_, cells) in enumerate(head) if not self.missing(cells)]
        for index in fitting:
            found, below = self.locate(head[index][1]), [cells for _, cells in head[index + 1 : index + 2]]
            if self.headless or any(_has_digits(cells, [found[name] for name in self.required]) for cells in below):
                return index
        return max(fitting, key=lambda index: len(self.locate(head[index][1])), default=None)


class Picker:
    """Picks the wanted cells from the rows below a header, and follows any header that comes later."""

    def __init__(self, columns: Columns, header: Sequence[str], below: Sequence[Record]) -> None:
        self._columns = columns
        found = self._adopt(header)
        titles = [str(at) for at in range(1, len(header) + 1)] if columns.headless else header
        self.headings = {column: titles[at] for column, at in found.items()}
        # The first values under each heading.
        self.samples = {title: {cells[at] for _, cells in below if at < len(cells)} for at, title in enumerate(titles)}

    def pick(self, records: Iterable[Record]) -> Iterator[Picked]:
        for line, cells in records:
            if not "".join(cells).strip():
                continue
            if not self._header.isdisjoint(cells) and self._is_header(cells):
                self._adopt(cells)
            elif len(cells) > self.width and self._header and "".join(cells[self.width :]).strip():
                yield line, None
            else:
                cells += [""] * max(1, self.width + 1 - len(cells))
                yield line, self._getter(cells)[:-1]

    def _is_header(self, cells: Sequence[str]) -> bool:
        return not _has_digits(cells, self._required) and not self._columns.missing(cells)

    def _adopt(self, header: Sequence[str]) -> dict[str, int]:
        found = self._columns.locate(header)
        self._header = frozenset(() if self._columns.headless else header) - {""}
        self._required = [found[column] for column in self._columns.required]
        self.width = len(header)
        # An absent column reads the empty cell that `pick` appends. One more makes a tuple even of one column.
        self._getter = itemgetter(*(found.get(column, -1) for column in self._columns.names), -1)
        return found


@lru_cache(maxsize=4096)
def _spellings(heading: str) -> tuple[str, ...]:
    """A heading "Time (local)" also answers to "time", and "data.card" to "card"; but "door.id" is no ID."""
    last = key(heading.rpartition(".")[2])
    return key(heading), key(_REMARK.sub("", heading)), "" if last in ("id", "name") else last


def _has_digits(cells: Sequence[str], positions: Sequence[int]) -> bool:
    return all(at < len(cells) and _DIGIT.search(cells[at]) for at in positions)
