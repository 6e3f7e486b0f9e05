"""Read B-trees straight from the pages of a SQLite file, as its published file format describes them.

SQL cannot pass a bad page, so it would lose a whole table to one page near its root. SQLite's recovery extension
can, but Python's module does not include it.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

PAGE_BYTES = 4096  # SQLite's default, which neither store changes
HEADER_BYTES = 100
INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANTS = {0: None, 8: 0, 9: 1}
REAL = 7
UNREADABLE = (IndexError, ValueError, struct.error)
Value = int | float | str | bytes | None


class Record(NamedTuple):
    rowid: int | None  # None in an index, and in a table WITHOUT ROWID
    values: list[Value]


class BTreePage(NamedTuple):
    kind: int
    content: bytes
    cells: tuple[int, ...]  # offsets into the content
    children: list[int]


class PageFile:
    def __init__(self, stream: BinaryIO) -> None:
        self._descriptor = stream.fileno()
        self.page_count = os.fstat(self._descriptor).st_size // PAGE_BYTES

    @property
    def user_version(self) -> int | None:
        header = self._read(1)
        return int.from_bytes(header[60:64]) if header.startswith(b"SQLite format 3") else None

    def page(self, number: int) -> BTreePage | None:
        """None if it is unreadable, or no page of a B-tree."""
        content, start = self._read(number), HEADER_BYTES if number == 1 else 0
        try:
            kind, count, last_child = struct.unpack_from(">B2xH3xI", content, start)
            if kind in (INDEX_LEAF, TABLE_LEAF):
                return BTreePage(kind, content, struct.unpack_from(f">{count}H", content, start + 8), [])
            if kind in (INDEX_INTERIOR, TABLE_INTERIOR):
                cells = struct.unpack_from(f">{count}H", content, start + 12)
                children = [int.from_bytes(content[cell : cell + 4]) for cell in cells]
                return BTreePage(kind, content, cells, [*children, last_child])
        except struct.error:
            pass
        return None

    def pages(self, root: int) -> Iterator[BTreePage | None]:
        """The pages of a tree, with None for each that is unreadable."""
        waiting, seen = [root], set()
        while waiting:
            number = waiting.pop()
            page = None if number in seen else self.page(number)
            seen.add(number)
            waiting += reversed(page.children) if page else ()
            yield page

    def records(self, root: int) -> Iterator[Record | None]:
        """The records of a tree, with None wherever some are unreadable."""
        for page in self.pages(root):
            if page is None:
                yield None
            elif page.kind != TABLE_INTERIOR:
                yield from (self._record(page, cell) for cell in page.cells)

    def _record(self, page: BTreePage, cell: int) -> Record | None:
        try:
            size, start = _varint(page.content, cell + 4 if page.kind == INDEX_INTERIOR else cell)
            rowid, start = _varint(page.content, start) if page.kind == TABLE_LEAF else (None, start)
            return Record(rowid, _values(self._payload(page, start, size)))
        except UNREADABLE:
            return None

    def _payload(self, page: BTreePage, start: int, size: int) -> bytes:
        most = PAGE_BYTES - 35 if page.kind == TABLE_LEAF else (PAGE_BYTES - 12) * 64 // 255 - 23
        if size <= most:
            return page.content[start : start + size]
        least = (PAGE_BYTES - 12) * 32 // 255 - 23
        local = least + (size - least) % (PAGE_BYTES - 4)
        end = start + (local if local <= most else least)
        payload, following = bytearray(page.content[start:end]), page.content[end : end + 4]
        while len(payload) < size:
            overflow = self._read(int.from_bytes(following))
            if not any(overflow) or size > self.page_count * PAGE_BYTES:
                raise ValueError("the chain of overflow pages is broken")
            payload += overflow[4:]
            following = overflow[:4]
        return bytes(payload[:size])

    def _read(self, number: int) -> bytes:
        try:
            return os.pread(self._descriptor, PAGE_BYTES, (number - 1) * PAGE_BYTES)
        except OSError:  # a bad sector, or no such page
            return b""


def _varint(data: bytes, place: int) -> tuple[int, int]:
    """A number below 2**56, and the place after it."""
    number = 0
    for end in range(place, place + 8):
        number = number << 7 | data[end] & 127
        if data[end] < 128:
            return number, end + 1
    raise ValueError("the number is too large")


def _values(payload: bytes) -> list[Value]:
    header_end, place = _varint(payload, 0)
    values: list[Value] = []
    start = header_end
    while place < header_end:
        serial, place = _varint(payload, place)
        size = (serial - 12) // 2 if serial >= 12 else 8 if serial == REAL else INTEGER_BYTES.get(serial, 0)
        values.append(_value(serial, payload[start : start + size]))
        start += size
    if start != len(payload):
        raise ValueError("the values do not fill the record")
    return values


def _value(serial: int, content: bytes) -> Value:
    if serial >= 12:
        return content.decode() if serial % 2 else content
    if serial == REAL:
        return float(struct.unpack(">d", content)[0])
    return CONSTANTS[serial] if serial in CONSTANTS else int.from_bytes(content, signed=True)
