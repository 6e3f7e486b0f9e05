"""Open a table of any form, find its header, and give the wanted cells of each row."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import msgspec

from edge.tables.cells import read_id
from edge.tables.header import Columns
from edge.tables.text import Lines, open_file
from edge.tables.workbook import Record, read_sheets
from protocol.errors import InputError

# Raising it finds a header below a longer preamble, and delays the refusal of a file that has none.
HEADER_ROWS = 200
SEPARATORS = "\t;,|"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON = msgspec.json.Decoder(dict[str, object], float_hook=str)
# A row's number and the cells of the wanted columns, in their order; None where its cells fit no columns.
Picked = tuple[int, Sequence[str] | None]


class Table:
    """Rows are read once. A growing text file gives its new rows each time that it is iterated."""

    def __init__(
        self, path: Path, file: BinaryIO, columns: Columns, encoding: str | None = None, *, growing: bool = False
    ) -> None:
        self.path, self._columns = path, columns
        self.headings: dict[str, str] = {}  # of the columns that were found
        self.others: dict[str, set[str]] = {}  # the first values of each column that was not asked for
        self.lines: Lines | None = None
        self._line = 0
        magic = file.read(4)
        file.seek(0)
        if magic == _OLD_EXCEL:
            raise InputError(f"{path}: an old or password-protected Excel file. Save it as XLSX or CSV.")
        if magic == _ZIP:
            self._rows = self._open_workbook(file)
        else:
            self.lines = Lines(path, file, encoding, growing=growing)
            self._rows = self._open_text(self.lines)

    def __iter__(self) -> Iterator[Picked]:
        return self._rows()

    def _open_workbook(self, file: BinaryIO) -> Callable[[], Iterator[Picked]]:
        """Read every sheet that has the columns, since a long export spills over."""
        sheets = [(list(islice(sheet, HEADER_ROWS)), sheet) for sheet in read_sheets(self.path, file)]
        fitting = [(head, rest) for head, rest in sheets if self._find_header(head) is not None]
        if not fitting:
            raise self._no_header(cells for head, _ in sheets for _, cells in head)
        self._start(fitting[0][0])
        rows = chain.from_iterable(self._pick(chain(self._start(head), rest)) for head, rest in fitting)
        return lambda: rows

    def _open_text(self, lines: Lines) -> Callable[[], Iterator[Picked]]:
        rest = iter(lines)
        head = list(islice(rest, HEADER_ROWS))
        unread = chain(head, rest)
        if any(line.lstrip().startswith("{") for line in head[:3]):
            self._start_json(head)
            return lambda: self._pick_json(chain(unread, lines))
        splits = {separator: list(enumerate(_split(head, separator), 1)) for separator in SEPARATORS}
        for separator, records in splits.items():
            if (line := self._find_header(records)) is not None:
                self._start(records)
                self._line = line - self._columns.positional
                next(islice(unread, self._line, self._line), None)
                return lambda: self._pick(self._records(chain(unread, lines), separator))
        raise self._no_header(cells for records in splits.values() for _, cells in records)

    def _find_header(self, head: Sequence[Record]) -> int | None:
        """The row that names most of the columns; without a header, the first that is wide enough."""
        located = ((self._columns.locate(cells), line) for line, cells in head)
        fitting = [(-len(found), line) for found, line in located if not self._columns.missing(found)]
        return min(fitting)[1] if fitting else None

    def _start(self, head: Sequence[Record]) -> Sequence[Record]:
        """Adopt the header among the first rows, and return those below it."""
        line = self._find_header(head) or 1
        header = head[line - 1][1]
        found = self._adopt(header)
        below = head[line - self._columns.positional :]
        self.others = {
            heading: {cells[position] for _, cells in below if position < len(cells)}
            for position, heading in enumerate(header)
            if position not in found.values()
        }
        return below

    def _adopt(self, header: Sequence[str]) -> dict[str, int]:
        found = self._columns.locate(header)
        named = not self._columns.positional
        self.headings = {column: header[at].strip() if named else f"column {at + 1}" for column, at in found.items()}
        self._header = frozenset(header) - {""} if named else frozenset()
        self._width = len(header)
        # A column that is absent reads the empty cell that `_pick` appends.
        self._getter = itemgetter(*(found.get(column, -1) for column in self._columns.names), -1)
        return found

    def _records(self, lines: Iterable[str], separator: str) -> Iterator[Record]:
        reader, before = csv.reader(lines, delimiter=separator, skipinitialspace=True), self._line
        line = before + 1
        try:
            for cells in reader:
                line, self._line = self._line + 1, before + reader.line_num
                if self._line > line and any(
                    "\n" in cell and cell.count(separator) >= self._width - 1 for cell in cells
                ):
                    raise csv.Error
                yield line, cells
                line = self._line + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: a quotation mark is never closed. Mend it.") from error

    def _pick(self, records: Iterable[Record]) -> Iterator[Picked]:
        for line, cells in records:
            if not "".join(cells).strip():
                continue
            if not self._header.isdisjoint(cells) and not self._columns.missing(self._columns.locate(cells)):
                self._adopt(cells)  # a new page, or another export joined on
            elif self._header and "".join(cells[self._width :]).strip():
                yield line, None
            else:
                cells += [""] * max(1, self._width + 1 - len(cells))
                yield line, self._getter(cells)[:-1]

    def _start_json(self, head: Sequence[str]) -> None:
        objects = [members for line in head if (members := _members(line))]
        header = list(dict.fromkeys(chain.from_iterable(objects)))
        if not objects:
            raise InputError(f"{self.path}: not JSON Lines. Put one whole object on each line.")
        if self._columns.missing(self._columns.locate(header)):
            raise self._no_header([header])
        self._start(list(enumerate([header, *([row.get(name, "") for name in header] for row in objects)], 1)))

    def _pick_json(self, lines: Iterable[str]) -> Iterator[Picked]:
        for text in lines:
            self._line += 1
            if members := _members(text):
                yield self._line, [members.get(self.headings.get(column, ""), "") for column in self._columns.names]
            elif text.strip():
                yield self._line, None

    def _no_header(self, rows: Iterable[Sequence[str]]) -> InputError:
        filled = [cells for cells in rows if "".join(cells).strip()]
        if not filled:
            return InputError(f"{self.path}: the file is empty. Export it again.")
        best = max(filled, key=lambda cells: (len(self._columns.locate(cells)), len(cells)))
        missing = " or ".join(f"`{column}`" for column in self._columns.missing(self._columns.locate(best)))
        seen = (
            f" among {', '.join(best)[:200]!r}" if self._columns.locate(best) else f" in the first {HEADER_ROWS} rows"
        )
        return InputError(f"{self.path}: no column for {missing}{seen}. {self._columns.advice}.")


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, to begin a message with
    cells: Mapping[str, str]  # stripped; empty where a column is absent

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def id(self, column: str = "id") -> str:
        try:
            return read_id(self.cells[column])
        except ValueError as error:
            raise InputError(f"{self.place}: {error}.") from error


def read_table(path: Path, columns: Columns, encoding: str | None = None) -> list[Row]:
    """Every row that is not empty, from a table small enough to hold."""
    rows = []
    with open_file(path) as file:
        for line, cells in Table(path, file, columns, encoding):
            place = f"{path}, line {line}"
            if cells is None:
                raise InputError(f"{place}: the cells do not fit the header. Quote any that hold the separator.")
            rows.append(Row(place, dict(zip(columns.names, map(str.strip, cells), strict=True))))
    return rows


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)


def _members(line: str) -> dict[str, str]:
    """A JSON object's values as text, under dotted paths; none if the line is no object."""
    try:
        return flatten(_JSON.decode(line))
    except (msgspec.DecodeError, RecursionError):
        return {}


def flatten(members: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in members.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = "" if value is None else str(value)
    return flat
