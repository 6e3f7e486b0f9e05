"""Write CSV in which no text can run as a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from formats.atomic import replacing

# A spreadsheet set to another separator starts a new cell after ; or a tab or line break, quoted or not.
FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "\xa0]*[-=+@＝＋－＠])')
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def write_rows(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and the rows. None becomes an empty cell."""
    writer = csv.writer(stream)
    writer.writerow(columns)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as stream:
        write_rows(stream, columns, rows)


def csv_cell(text: str) -> str:
    """One cell as `write_rows` spells it, for long tables that repeat a few values."""
    csv.writer(line := io.StringIO()).writerow([inert(text)])
    return line.getvalue().removesuffix("\r\n")


def inert(text: str) -> str:
    """Put an apostrophe wherever a formula could start. Numbers, such as -4 and 00123, stay as they are."""
    plain = text[:1].isalnum() and text.isprintable() and ";" not in text  # nearly every cell, and quick to tell
    return text if plain or NUMBER.fullmatch(text) else FORMULA_START.sub("'", text)
