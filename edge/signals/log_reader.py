"""One log file as it is being read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from edge.signals.settings import LogSource
from formats.access.columns import describe_layout, find_result_column, join_time, swipe_columns
from formats.access.coverage import CoverageTracker
from formats.access.settings import ColumnName
from formats.access.swipes import SwipeMapper
from formats.access.tally import RowTally
from formats.access.wording import Wording
from formats.access.zones import ZoneMap
from formats.tables.table import Table
from formats.tables.text import Lines, open_file
from protocol.errors import InputError
from protocol.messages import Signal, SignalKind

_ATTLOG: dict[ColumnName, str | int] = {"id": 1, "time": 2}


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
        faults = self.tally.explain(only_doubtful=True)
        return f"{self.path}: {'; '.join(faults[:3])}." if faults else ""


class SwipeLog(LogReader):
    kind = "swipe"

    def __init__(
        self, path: Path, file: BinaryIO, settings: LogSource, timezone: ZoneInfo, zones: ZoneMap, *, growing: bool
    ) -> None:
        self._settings, self._table = settings, _open_table(path, file, settings, growing=growing)
        headings = self._table.picker.headings
        self._mapper = SwipeMapper(str(path), settings, headings, timezone, zones, self._all_times)
        super().__init__(path, self._table.lines, self._mapper.tally, self._mapper.spans)
        self.layout = describe_layout(headings)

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
    attlog = settings.format == "attlog" or (settings.format is None and _is_attlog(path))
    chosen = _ATTLOG | settings.columns if attlog else settings.columns
    table = Table(path, file, swipe_columns(chosen), settings.encoding, growing=growing)
    if "zone" not in table.picker.headings and not settings.zone:
        raise InputError(
            f"{path}: no column names the door. Set `zone` or columns.zone in [[signals]], or give --zone."
        )
    if "result" not in chosen and (heading := find_result_column(path, table.picker, Wording(settings))):
        file.seek(0)
        columns = swipe_columns({**chosen, "result": int(heading) if heading.isdecimal() else heading})
        return Table(path, file, columns, settings.encoding, growing=growing)
    return table


def _is_attlog(path: Path) -> bool:
    return "attlog" in path.name.lower() and ".dat" in path.name.lower()
