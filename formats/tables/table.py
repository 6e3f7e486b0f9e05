"""Open a table of any form and give the wanted cells of each row."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from formats.tables.cells import read_id
from formats.tables.header import MAX_COLUMNS, Columns, Picked, Picker, Record
from formats.tables.jsonlines import read_members, read_objects
from formats.tables.text import Lines, open_file
from protocol.errors import InputError

# Raising it finds a header below a longer preamble, and delays the refusal of a file that has none.
HEADER_ROWS = 200
SEPARATORS = "\t;,|"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON_LIST = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{")
MAX_JSON_LIST_BYTES = 50_000_000  # it is held in memory whole, at some ten times its size
Rows = Callable[[], Iterator[Picked]]


class Table:
    """Rows are read once. A growing text file gives its new rows each time that it is iterated."""

    picker: Picker

    def __init__(
        self, path: Path, file: BinaryIO, columns: Columns, encoding: str | None = None, *, growing: bool = False
    ) -> None:
        self._path, self._columns, self._line = path, columns, 0
        start = file.read(64)
        magic = start[: len(_ZIP)]
        file.seek(0)
        if magic == _OLD_EXCEL:
            raise InputError(f"{path}: an old or password-protected Excel file. Save it as XLSX or CSV.")
        self.lines = None
        if magic == _ZIP:
            self._rows = self._open_workbook(file)
        elif _JSON_LIST.match(start):
            self._rows = self._open_json_list(file)
        else:
            self.lines = Lines(path, file, encoding, growing=growing)
            self._rows = self._open_text(self.lines)

    def __iter__(self) -> Iterator[Picked]:
        return self._rows()

    def _open_workbook(self, file: BinaryIO) -> Rows:
        """Read every sheet that has the columns, since a long export spills over."""
        from formats.tables.workbook import read_sheets  # openpyxl is slow to import

        sheets = [(list(islice(sheet, HEADER_ROWS)), sheet) for sheet in read_sheets(self._path, file)]
        parts = []
        for head, rest in sheets:
            if (start := self._start(head)) is not None:
                parts.append(self.picker.pick(chain(head[start:], rest)))
        if not parts:
            raise _no_header(self._path, self._columns, chain.from_iterable(head for head, _ in sheets))
        return lambda: chain.from_iterable(parts)

    def _open_json_list(self, file: BinaryIO) -> Rows:
        text = file.read(MAX_JSON_LIST_BYTES + 1)
        if len(text) > MAX_JSON_LIST_BYTES or not (objects := read_objects(text)):
            raise InputError(
                f"{self._path}: not a whole JSON list of objects, of up to {MAX_JSON_LIST_BYTES // 10**6} MB. "
                "Export it again, or put one object on each line."
            )
        table = RecordTable(str(self._path), objects, self._columns, sparse=False)
        self.picker, rows = table.picker, iter(table)
        return lambda: rows

    def _open_text(self, lines: Lines) -> Rows:
        rest = iter(lines)
        head = list(islice(rest, HEADER_ROWS))
        unread = chain(head, rest)
        if any(line.lstrip().startswith("{") for line in head[:3]):
            self._start_json(head)
            return lambda: self._pick_json(chain(unread, lines))
        separator = self._start_delimited(head)
        next(islice(unread, self._line, self._line), None)
        return lambda: self.picker.pick(self._split(chain(unread, lines), separator))

    def _start(self, head: Sequence[Record]) -> int | None:
        """Adopt the header among the first rows, and return the index at which the data begins."""
        if (index := self._columns.find_header(head)) is None:
            return None
        start = index if self._columns.headless else index + 1
        self.picker = Picker(self._columns, head[index][1], head[start:])
        return start

    def _start_delimited(self, head: Sequence[str]) -> str:
        """Return the separator under which the header names most columns and has most cells."""
        splits = {separator: _split_head(head, separator) for separator in SEPARATORS}
        headers = {
            separator: records[index][1]
            for separator, records in splits.items()
            if (index := self._columns.find_header(records)) is not None
        }
        if not headers:
            raise _no_header(self._path, self._columns, chain.from_iterable(splits.values()))
        best = max(
            headers, key=lambda separator: (len(self._columns.locate(headers[separator])), len(headers[separator]))
        )
        start = self._start(splits[best])
        self._line = splits[best][start - 1][0] if start else 0
        return best

    def _split(self, lines: Iterable[str], separator: str) -> Iterator[Record]:
        reader, before = csv.reader(lines, delimiter=separator, skipinitialspace=True), self._line
        try:
            for cells in reader:
                first, last = self._line + 1, before + reader.line_num
                if last > first and any(
                    "\n" in cell and cell.count(separator) >= self.picker.width - 1 for cell in cells
                ):
                    raise csv.Error("a cell has swallowed whole rows")
                self._line = last
                yield first, cells
        except csv.Error as error:
            raise InputError(
                f"{self._path}, line {self._line + 1}: a quotation mark is not closed. Mend it."
            ) from error

    def _start_json(self, head: Sequence[str]) -> None:
        objects = [members for line in head if (members := read_members(line))]
        if not objects:
            raise InputError(f"{self._path}: not JSON Lines. Put one whole object on each line.")
        self.picker = RecordTable(str(self._path), objects, self._columns, sparse=False).picker

    def _pick_json(self, lines: Iterable[str]) -> Iterator[Picked]:
        paths = [self.picker.headings.get(column, "") for column in self._columns.names]
        for text in lines:
            self._line += 1
            if members := read_members(text):
                yield self._line, [members.get(path, "") for path in paths]
            elif text.strip():
                yield self._line, None


class RecordTable:
    """Rows of named values. If they are `sparse`, all may lack a member that has been named as a column."""

    def __init__(self, place: str, records: Sequence[Mapping[str, str]], columns: Columns, sparse: bool = True) -> None:
        header = list(dict.fromkeys(chain.from_iterable(records)))[: MAX_COLUMNS - len(columns.names)]
        if sparse:
            header += [str(names[0]) for column in columns.missing(header) if len(names := columns.names[column]) == 1]
        if columns.missing(header):
            raise _no_header(place, columns, [(0, header)])
        head = [(0, [record.get(name, "") for name in header]) for record in records[:HEADER_ROWS]]
        self.picker = Picker(columns, header, head)
        self._records, self._paths = records, [self.picker.headings.get(column) for column in columns.names]

    def __iter__(self) -> Iterator[Picked]:
        for number, record in enumerate(self._records, 1):
            yield number, [record.get(path, "") if path else "" for path in self._paths]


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


def _split_head(lines: Iterable[str], separator: str) -> list[Record]:
    """The rows, each with its last line's number."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[Record] = []
    with suppress(csv.Error):  # reported when the rows are read
        records.extend((reader.line_num, cells) for cells in reader)
    return records


def _no_header(place: object, columns: Columns, head: Iterable[Record]) -> InputError:
    rows = [cells for _, cells in head if "".join(cells).strip()]
    if not rows:
        return InputError(f"{place}: the file is empty. Export it again.")
    best = max(rows, key=lambda cells: (len(columns.locate(cells)), len(cells)))
    missing = columns.missing(best)
    names, advice = " or ".join(f"`{column}`" for column in missing), columns.advice.format(column=missing[0])
    # A row with long numbers is data, and its IDs must stay out of logs.
    is_data = any(sum(map(str.isdigit, cell)) > 3 for cell in best)
    seen = f"in the first {HEADER_ROWS} rows" if is_data else f"among {', '.join(best)[:200]!r}"
    return InputError(f"{place}: no column for {names} {seen}. {advice}.")
