"""The lines of a text file that may still be growing."""

import codecs
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from protocol.errors import InputError

# Raising it admits wider tables, and lets a file that is no table take more memory before it is refused.
MAX_LINE_CHARACTERS = 65_536
CHUNK_BYTES = 1 << 20
_COMPARED_BYTES = 1024
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250", "cp1251")
_ASIAN_ENCODINGS = ("cp932", "gb18030", "cp949")


def open_file(path: Path) -> BinaryIO:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a plain file. Save the table as one.")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a file that exists and can be read.") from error


class Lines:
    """Each pass yields the lines added since the last. While `growing`, a line with no end yet is held back."""

    def __init__(self, path: Path, file: BinaryIO, encoding: str | None, *, growing: bool = False) -> None:
        self.path, self.growing = path, growing
        self.encoding = encoding
        self._file = file
        self._decoder = codecs.getincrementaldecoder(encoding or "ascii")()
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        self._unended = ""
        self._count = 0
        self._first = self._last = b""  # of the bytes read

    def __iter__(self) -> Iterator[str]:
        while chunk := self._file.read(CHUNK_BYTES):
            self._first = (self._first + chunk[:_COMPARED_BYTES])[:_COMPARED_BYTES]
            self._last = (self._last + chunk[-_COMPARED_BYTES:])[-_COMPARED_BYTES:]
            yield from self._split(chunk, final=False)
        if not self.growing:
            yield from self._split(b"", final=True)

    @property
    def rewritten(self) -> bool:
        """Whether what was read is no longer there, as after truncation or a new export over the old."""
        known = ((0, self._first), (self._file.tell() - len(self._last), self._last))
        return any(os.pread(self._file.fileno(), len(data), offset) != data for offset, data in known)

    def cut_off(self) -> None:
        """Read no more of the file. The next pass yields the line that was held back."""
        self._file, self.growing = io.BytesIO(), False

    def _split(self, chunk: bytes, *, final: bool) -> list[str]:
        lines = io.StringIO(self._unended + self._decode(chunk, final=final).replace("\ufeff", "")).readlines()
        if max(map(len, lines), default=0) > MAX_LINE_CHARACTERS:
            line = self._count + 1 + lines.index(max(lines, key=len))
            raise InputError(
                f"{self.path}, line {line}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Give a table with one row on each line."
            )
        self._unended = lines.pop() if lines and not final and not lines[-1].endswith("\n") else ""
        self._count += len(lines)
        return lines

    def _decode(self, chunk: bytes, *, final: bool) -> str:
        if not self.encoding and (not chunk.isascii() or b"\0" in chunk):  # until now, any encoding would have done
            self.encoding = _detect_encoding(self.path, chunk)
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            return self._line_ends.decode(self._decoder.decode(chunk, final), final)
        except UnicodeError as error:
            line = self._count + 1 + chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{self.path}, line {line}: not {self.encoding} text. Save it as UTF-8, or name its `encoding`."
            ) from error


def _detect_encoding(path: Path, sample: bytes) -> str:
    import chardet

    encoding = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS + _ASIAN_ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise InputError(f"{path}: not a table. Give CSV, TSV, XLSX or JSON Lines.")
    return encoding
