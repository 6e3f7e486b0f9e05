"""Events that come as named values, from a push or a query, as signals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from zoneinfo import ZoneInfo

from formats.access.codes import find_codes
from formats.access.columns import join_time, lay_out
from formats.access.liveness import Liveness
from formats.access.settings import TableSource
from formats.access.swipes import SwipeMapper
from formats.access.zones import ZoneMap
from formats.tables.table import RecordTable


class RecordBatch:
    """Reads as a log of just these records would. Raises `InputError` if their columns or dates cannot be told."""

    def __init__(
        self,
        records: Sequence[Mapping[str, str]],
        settings: TableSource,
        timezone: ZoneInfo,
        zones: ZoneMap,
        now_s: float,
    ) -> None:
        place, self._now_s = settings.label, now_s
        table = lay_out(place, settings, partial(RecordTable, place, records), {}, fewest_rows=math.inf)

        def all_times() -> Iterator[str]:
            return (join_time(cells[2], cells[1]) for _, cells in table if cells)

        codes, timezone = find_codes(table.picker.samples), settings.timezone or timezone
        self._mapper = SwipeMapper(place, settings, table.picker, codes, timezone, zones, all_times, now_s)
        self.signals = list(self._mapper.signals(table, growing=False))
        self.tally, self.zones = self._mapper.tally, self._mapper.spans.zones
        self.headings = table.picker.headings.values()
        self._runs = self._mapper.spans.runs()
        self.has_times = bool(self._runs or self._mapper.spans.holes)

    def vouch(self, liveness: Liveness) -> None:
        """Add the batch's zones, its times, and the holes around rows that could not be read."""
        spans = self._mapper.spans
        liveness.tracker.zones |= spans.zones
        for zone, holes in spans.holes.items():
            liveness.tracker.holes.setdefault(zone, []).extend(holes)
        if self._mapper.waiting:  # a row with no readable time may have been a swipe just now
            liveness.tracker.doubt("", self._now_s, self._now_s)
        for first_s, last_s in self._runs:
            liveness.saw(first_s, last_s, self._now_s)
