"""The rows of an XLSX workbook, as the text that a spreadsheet shows.

openpyxl finds the sheets. The cells are streamed here, because its own cell objects are several times slower.
"""

import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import IO, BinaryIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils import column_index_from_string
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from formats.tables.header import Record
from protocol.errors import InputError

# A full sheet of six columns fits. Raising it admits wider ones, and lets a small crafted file cost more time.
MAX_UNPACKED_BYTES = 400_000_000
MAX_PART_BYTES = 20_000_000  # of anything that is held whole: one row, or a part that is not a sheet or its strings
_FEED_BYTES = 16_384
_SPREADSHEET_DIGITS = 15
_VALUE, _TEXT, _RUN, _INLINE = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("v", "t", "r", "is"))
_column = cache(column_index_from_string)
Format = Callable[[str], str]


def read_sheets(path: Path, file: BinaryIO) -> list[Iterator[Record]]:
    with _reading(path), warnings.catch_warnings(action="ignore"):
        reader = ExcelReader(file, read_only=True, keep_links=False)
        _check_size(path, reader.archive)
        reader.read_manifest()
        reader.read_workbook()
        part = reader.package.find(SHARED_STRINGS)  # type: ignore[no-untyped-call]
        strings = [_joined(item) for item in _stream(reader.archive.open(part.PartName[1:]), "sst")] if part else []
        formats = [_format(code, reader.wb.epoch) for code in _format_codes(reader.archive)]
        targets = [link.target for sheet, link in reader.parser.find_sheets() if sheet.state == "visible"]
        return [_rows(path, reader.archive.open(target), strings, formats) for target in targets]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    faults = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, OSError, RuntimeError)
    try:
        yield
    except (*faults, LookupError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{path}: not a whole XLSX workbook. Save it again as XLSX or CSV.") from error


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    sizes = {member.filename.lower(): member.file_size for member in archive.infolist()}
    held = [size for name, size in sizes.items() if name.endswith(("styles.xml", "workbook.xml", "].xml", ".rels"))]
    for size, limit in ((sum(sizes.values()), MAX_UNPACKED_BYTES), (sum(held), MAX_PART_BYTES)):
        if size > limit:
            raise InputError(
                f"{path}: unpacks to {size // 10**6:,} MB, over the limit of {limit // 10**6} MB. "
                "Save it as CSV, which has no limit."
            )


def _stream(source: IO[bytes], parent_tag: str) -> Iterator[Element]:
    """The children of one element, each dropped once it has been seen."""
    builder = TreeBuilder()
    top, parser, held_bytes = builder.start("top", {}), XMLParser(target=builder), 0
    parent = None
    while chunk := source.read(_FEED_BYTES):
        parser.feed(chunk)
        parent = top.find(f".//{{{SHEET_MAIN_NS}}}{parent_tag}") if parent is None else parent
        held_bytes += len(chunk)
        if parent is not None and len(parent) > 1:
            yield from parent[:-1]
            del parent[:-1]
            held_bytes = 0
        elif held_bytes > MAX_PART_BYTES:
            raise ValueError("a row without end")
    parser.close()
    yield from () if parent is None else parent


def _rows(path: Path, source: IO[bytes], strings: list[str], formats: list[Format]) -> Iterator[Record]:
    with _reading(path):
        for count, row in enumerate(_stream(source, "sheetData"), 1):
            cells: list[str] = []
            for cell in row:
                kind, text = cell.get("t", "n"), cell.findtext(_VALUE)
                if text is None:
                    text = "" if (inline := cell.find(_INLINE)) is None else _joined(inline)
                elif kind == "s":
                    text = strings[int(text)]
                elif kind == "n" and text:
                    text = formats[int(cell.get("s", 0))](text)
                elif kind in "be":
                    text = {"0": "false", "1": "true"}.get(text, "")
                if text and (place := cell.get("r")) and (gap := _column(place.rstrip("0123456789")) - len(cells) - 1):
                    cells += [""] * gap
                cells.append(text)
            yield int(row.get("r", count)), cells


def _joined(item: Element) -> str:
    return item.findtext(_TEXT) or "".join(run.findtext(_TEXT, "") for run in item.findall(_RUN))


def _format_codes(archive: zipfile.ZipFile) -> list[str]:
    """The number format of each cell style."""
    styles = fromstring(archive.read(ARC_STYLE)) if ARC_STYLE in archive.namelist() else Element("none")
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = BUILTIN_FORMATS | {int(code.get("numFmtId", 0)): code.get("formatCode", "") for code in custom}
    return [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf")] or [""]


def _format(code: str, epoch: datetime) -> Format:
    return partial(_date, epoch) if is_date_format(code) else partial(_number, len(code) if set(code) == {"0"} else 0)


def _date(epoch: datetime, text: str) -> str:
    days = float(text)
    if not 0 <= days < 2_958_466:  # no date that a spreadsheet can show
        return text
    at = epoch + timedelta(0, round(days * 86_400, 2))
    return at.isoformat(" ") if days >= 1 else at.time().isoformat()


def _number(width: int, text: str) -> str:
    value = float(text)
    if value >= 10**_SPREADSHEET_DIGITS:
        return f"{value:.14E}"
    return str(int(value)).zfill(width) if value.is_integer() else text
