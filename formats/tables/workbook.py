"""The rows of an XLSX workbook, as the text that a spreadsheet shows."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl

from formats.tables.header import Record
from protocol.errors import InputError

# A full sheet of six columns fits. Raising it admits wider ones, and lets a small crafted file cost more time.
MAX_UNPACKED_BYTES = 400_000_000
MAX_INDEX_BYTES = 20_000_000  # of the styles and the index, which are held in memory whole
_SHEET_ROWS = 1_048_576
_SPREADSHEET_DIGITS = 15

warnings.filterwarnings("ignore", module="openpyxl")  # about charts, styles and the like, which are not read


def read_sheets(path: Path, file: BinaryIO) -> list[Iterator[Record]]:
    with _reading(path):
        _check_size(path, zipfile.ZipFile(file))
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [_rows(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    faults = (zipfile.BadZipFile, zlib.error, SyntaxError, EOFError, OSError, RuntimeError)
    try:
        yield
    except (*faults, LookupError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{path}: not a whole XLSX workbook. Save it again as XLSX or CSV.") from error


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    sizes = {member.filename.lower(): member.file_size for member in archive.infolist()}
    held = [size for name, size in sizes.items() if name.endswith(("styles.xml", "workbook.xml", "].xml", ".rels"))]
    for size, limit in ((sum(sizes.values()), MAX_UNPACKED_BYTES), (sum(held), MAX_INDEX_BYTES)):
        if size > limit:
            raise InputError(
                f"{path}: unpacks to {size // 10**6:,} MB, over the limit of {limit // 10**6} MB. "
                "Save it as CSV, which has no limit."
            )


def _rows(path: Path, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs declare a size of one cell
    with _reading(path):
        for number, row in enumerate(islice(sheet.iter_rows(), _SHEET_ROWS), 1):
            if row:
                yield number, [_shown(cell) for cell in row]


def _shown(cell: Any) -> str:
    match value := cell.value:
        case str():
            return "" if cell.data_type == "e" else value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return _number(value, cell.number_format)
        case datetime():  # a count of days holds a time to within a few milliseconds
            return str(value.replace(microsecond=0) + timedelta(microseconds=round(value.microsecond, -4)))
    return str(value)


def _number(value: float, number_format: str) -> str:
    """A format such as 0000000 pads a card's number."""
    if value >= 10**_SPREADSHEET_DIGITS:
        return f"{value:.14E}"
    return str(value) if value % 1 else str(int(value)).zfill(0 if number_format.strip("0") else len(number_format))
