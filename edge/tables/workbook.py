"""The rows of an XLSX workbook, as the text that a spreadsheet shows."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

from edge.tables.header import Record
from protocol.errors import InputError

# Raising it admits longer logs, and lets a small crafted file cost more time and memory.
MAX_UNPACKED_BYTES = 256_000_000
_SPREADSHEET_DIGITS = 15


def read_sheets(path: Path, file: BinaryIO) -> Iterator[Iterator[Record]]:
    import openpyxl

    with _reading(path), warnings.catch_warnings(action="ignore"):
        _check_size(path, file)
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
    return (_rows(path, sheet) for sheet in sheets if sheet.sheet_state == "visible")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError, TypeError, OSError) as error:
        raise InputError(f"{path}: not a whole XLSX workbook. Save it again as XLSX or CSV.") from error


def _check_size(path: Path, file: BinaryIO) -> None:
    size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: unpacks to {size // 10**6:,} MB, over the limit of {MAX_UNPACKED_BYTES // 10**6} MB. "
            "Save it as CSV, which has no limit."
        )


def _rows(path: Path, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some writers state too few rows
    with _reading(path):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() | bool():
            return str(value)
        case datetime():
            return value.isoformat(" ")
        case timedelta():
            return str(value)
        case int() | float() if value >= 10**_SPREADSHEET_DIGITS:
            return f"{value:.14E}"
        case int() | float() if value == int(value):
            padded = set(cell.number_format) == {"0"}
            return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return str(value)
