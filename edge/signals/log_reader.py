"""One log file as it is being read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from edge.signals.settings import LogSource
from formats.access.codes import TIME_CLOCK, find_codes
from formats.access.columns import describe_layout, join_time, lay_out
from formats.access.coverage import CoverageTracker
from formats.access.swipes import SwipeMapper
from formats.access.tally import MANY_ROWS, RowTally
from formats.access.zones import ZoneMap
from formats.tables.header import Columns
from formats.tables.table import Table
from formats.tables.text import Lines, open_file
from protocol.messages import Signal, SignalKind

_ATTLOG = {"id": 1, "time": 2, "direction": 4}


class LogReader(ABC):
    kind: SignalKind
    layout: str  # how the file was understood, for its user to check

    def __init__(self, path: Path, lines: Lines | None, tally: RowTally, spans: CoverageTracker) -> None:
        self.path, self.lines = path, lines
        self.tally, self.spans = tally, spans

    @abstractmethod
    def signals(self) -> Iterator[Signal]:
        """Those added since the last call."""

    @property
    def growing(self) -> bool:
        return self.lines is not None and self.lines.growing

    @property
    def waiting(self) -> bool:
        """Whether it takes a later row to tell what the last ones mean."""
        return False

    @property
    def problem(self) -> str:
        return f"{self.path}: {'; '.join(faults)}." if (faults := self.tally.faults) else ""


class SwipeLog(LogReader):
    kind = "swipe"

    def __init__(
        self, path: Path, file: BinaryIO, settings: LogSource, timezone: ZoneInfo, zones: ZoneMap, *, growing: bool
    ) -> None:
        self._settings, self._table = settings, _open_table(path, file, settings, growing=growing)
        picker = self._table.picker
        codes = TIME_CLOCK if _is_attlog(path, settings) else find_codes(picker.samples)
        self._mapper = SwipeMapper(str(path), settings, picker, codes, timezone, zones, self._all_times)
        super().__init__(path, self._table.lines, self._mapper.tally, self._mapper.spans)
        self.layout = describe_layout(picker.headings)

    @property
    def waiting(self) -> bool:
        return self._mapper.waiting

    def signals(self) -> Iterator[Signal]:
        yield from self._mapper.signals(self._table, growing=self.growing)

    def _all_times(self) -> Iterator[str]:
        with open_file(self.path) as file:
            table = _open_table(self.path, file, self._settings, growing=self.growing)
            yield from (join_time(cells[2], cells[1]) for _, cells in table if cells)


def _open_table(path: Path, file: BinaryIO, settings: LogSource, *, growing: bool) -> Table:
    def open_with(columns: Columns) -> Table:
        file.seek(0)
        return Table(path, file, columns, settings.encoding, growing=growing)

    return lay_out(
        str(path),
        settings,
        open_with,
        _ATTLOG if _is_attlog(path, settings) else {},
        fewest_rows=MANY_ROWS if growing else 1,
    )


def _is_attlog(path: Path, settings: LogSource) -> bool:
    return settings.format == "attlog" or (not settings.format and bool(re.search(r"(?i)attlog.*\.dat", path.name)))
