"""An access system's rows as signals."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from formats.access.codes import CodeBook
from formats.access.columns import join_time, stated_timezone
from formats.access.coverage import CoverageTracker
from formats.access.dst import DISORDER_S, RowOrder
from formats.access.rows import RowReader
from formats.access.settings import TableSource
from formats.access.tally import EXIT, RowTally
from formats.access.wording import Meaning
from formats.access.zones import ZoneMap
from formats.tables.cells import RuinedIdError, tidy
from formats.tables.dates import AmbiguousDateError, find_day_order
from formats.tables.header import Picked, Picker
from formats.tables.times import Moment, TimeReader
from protocol.errors import InputError
from protocol.messages import NO_CARD, Signal, SignalKind, event_name

MINUTE_S = 60
# A log has lost its seconds if every time ends in :00 and there are this many different ones. By chance, three do so
# once in 216,000 logs. Raising it makes that rarer, and takes a short log's rounded times for exact ones.
ROUND_TIMES = 3
_SURVEYED_ROWS = 1000
_AUTUMN = "in the repeated autumn hour, and the order of the rows does not tell which; export times with offsets"


def make_signal(
    badge: str,
    zone: str,
    start_s: float,
    end_s: float,
    result: Literal["granted", "refused"] = "granted",
    kind: SignalKind = "swipe",
    holder_name: str = "",
) -> Signal:
    """Its name ignores fractions of a second, which one export may have and the next may lack.

    With no card, the holder's name only tells two entries of one moment apart. It is not sent, as no ID could erase it.
    """
    who = (holder_name,) if badge == NO_CARD else badge
    return Signal(
        name=event_name("s", who, zone, int(start_s), int(end_s) if kind == "wifi" else None, kind, result),
        badge=badge,
        zone=zone,
        start_s=start_s,
        end_s=end_s,
        kind=kind,
        result=result,
        holder_name="" if badge == NO_CARD else holder_name,
    )


class SwipeRow(msgspec.Struct, frozen=True):
    line: int
    moment: Moment
    badge: str
    holder_name: str
    zone: str
    result: Literal["granted", "refused"]


class SwipeMapper:
    """Turns rows into signals, and keeps count of the rest and of the time that the rows vouch for.

    `place` begins its messages. `all_times` gives the table's times again from its start, to settle how they are read.
    `now_s` is given for the latest rows of a stream, and tells the two passes of the autumn hour apart.
    """

    def __init__(
        self,
        place: str,
        settings: TableSource,
        picker: Picker,
        codes: CodeBook,
        timezone: ZoneInfo,
        zones: ZoneMap,
        all_times: Callable[[], Iterable[str]],
        now_s: float = 0,
    ) -> None:
        self._place, self._all_times, headings = place, all_times, picker.headings
        self._has_results = "result" in headings
        self.tally, self.spans = RowTally(), CoverageTracker(timezone)
        self.spans.zones |= zones.configured if "zone" in headings else {zones.of("")}
        self._times = TimeReader(
            stated_timezone(headings["time"]) or timezone,
            lambda: settings.day_order or find_day_order(self._all_times()),
        )
        self._rows = RowReader(place, settings, picker, codes, zones)
        self._now_s = now_s
        self._no_grants = not now_s  # whether no row has said "granted" yet, which a piece of a stream cannot tell
        self._order = RowOrder()
        self._held: list[SwipeRow] = []  # rows of the repeated autumn hour, until a later row shows their order
        self._after_lost_row = False
        self._rounded: bool | None = None
        self._growing = False

    @property
    def waiting(self) -> bool:
        return bool(self._held) or self._after_lost_row

    def signals(self, rows: Iterable[Picked], *, growing: bool) -> Iterator[Signal]:
        """With `growing`, more rows may follow in a later call."""
        self._growing = growing
        for line, cells in rows:
            if cells is None:
                self._lose("the cells do not fit the header", line)
            elif (moment := self._read_time(line, cells)) and (swipe := self._read_swipe(line, cells, moment)):
                if moment.time_s != moment.later_s:
                    self._held.append(swipe)
                    continue
                if self._held:
                    yield from self._release()
                yield self._signal(swipe, moment.time_s)
        if not growing:
            yield from self._release()

    def _read_time(self, line: int, cells: Sequence[str]) -> Moment | None:
        badge, clock, day = cells[:3]
        try:
            moment = self._times.moment(join_time(day, clock) if day else clock)
        except AmbiguousDateError as error:
            advice = 'Set day_order = "day-first" or "month-first" in [[signals]], or give --day-order'
            raise InputError(f"{self._place}, line {line}: {error}. {advice}.") from error
        except ValueError as error:
            if badge.strip():
                self._lose(f"unreadable time: {error}", line)
            else:
                self.tally.skip("neither a time nor an ID", line)
            return None
        if moment.time_s != moment.later_s:
            for time_s in (moment.time_s, moment.later_s):
                if abs(time_s - self._now_s) < DISORDER_S:
                    moment = Moment(time_s, time_s, moment.has_seconds)
        if moment.time_s == moment.later_s:
            self._advance(moment.time_s)
        return moment

    def _advance(self, time_s: float) -> None:
        if self._after_lost_row and self._order.last_s is not None:
            self.spans.doubt("", *sorted((self._order.last_s, time_s)))
        self._after_lost_row = False
        self._order.saw(time_s)
        self.spans.saw(time_s)

    def _read_swipe(self, line: int, cells: Sequence[str], moment: Moment) -> SwipeRow | None:
        card, _, _, door, result, facility, direction, reader, detail, name, first_name, last_name = cells
        zone, meaning, without_id = self._rows.event(door, result, direction, reader, detail)
        if zone:
            self.spans.zones.add(zone)
        try:
            badge, name = self._rows.holder(card, facility, name, first_name, last_name)
        except ValueError as error:
            ruined = isinstance(error, RuinedIdError)
            if ruined and not self._now_s:  # a file can be exported again, but a stream must go on
                raise InputError(f"{self._place}, line {line}: {error} with columns.id in [[signals]].") from error
            self._doubt("the ID has been rounded" if ruined else str(error), line, zone, moment)
            return None
        if not badge:
            meaning = without_id
        if meaning == "released":
            badge, meaning = NO_CARD, "granted"
        if zone and (meaning == "granted" or (meaning == "refused" and badge)):
            self._no_grants &= meaning != "granted"
            return SwipeRow(line, moment, badge, name, zone, meaning)
        if fault := self._fault(meaning, badge, name, f"{result} {detail}"):
            self._doubt(fault, line, zone, moment)
        else:
            self.tally.skip(EXIT if meaning == "no entry" else "a door event", line)
        return None

    def _fault(self, meaning: Meaning | None, badge: str, name: str, wording: str) -> str:
        """Why a row that gave no signal may still have let someone in."""
        if meaning == "granted" or (meaning == "refused" and badge):
            return "no zone"
        if meaning is None and not self._has_results:
            return "no ID"
        if (meaning is None and (badge or name)) or (meaning == "door open" and badge and self._no_grants):
            masked = re.sub(r"\d{4,}", "…", tidy(wording))[:60]
            return f"unknown wording {masked!r}; list it under `granted`, `refused` or `ignored` in [[signals]]"
        return ""

    def _lose(self, reason: str, line: int) -> None:
        """A swipe may have happened anywhere between the rows on either side."""
        self.tally.skip(reason, line, doubtful=True)
        self._after_lost_row = True

    def _doubt(self, reason: str, line: int, zone: str, moment: Moment) -> None:
        self.tally.skip(reason, line, doubtful=True)
        self.spans.doubt(zone, moment.time_s, moment.later_s + self._width_s(moment))

    def _release(self) -> Iterator[Signal]:
        held, self._held = self._held, []
        for swipe, time_s in zip(held, self._order.resolve([swipe.moment for swipe in held]), strict=True):
            if time_s is None:
                self._doubt(_AUTUMN, swipe.line, swipe.zone, swipe.moment)
            else:
                self.spans.saw(time_s)
                yield self._signal(swipe, time_s)

    def _signal(self, swipe: SwipeRow, time_s: float) -> Signal:
        self.tally.count(swipe.badge)
        if width_s := self._width_s(swipe.moment):
            self.tally.without_seconds += 1
        return make_signal(swipe.badge, swipe.zone, time_s, time_s + width_s, swipe.result, "swipe", swipe.holder_name)

    def _width_s(self, moment: Moment) -> float:
        if moment.time_s % MINUTE_S:
            self._rounded = False
        elif not moment.has_seconds:
            return MINUTE_S
        elif self._rounded is None:
            self._rounded = self._has_lost_seconds()
        return MINUTE_S if self._rounded else 0

    def _has_lost_seconds(self) -> bool | None:
        """None while a growing log has too few rows to tell."""
        times_s = set()
        for text in islice(self._all_times(), _SURVEYED_ROWS):
            with suppress(ValueError):
                times_s.add(self._times.moment(text).time_s)
        if any(time_s % MINUTE_S for time_s in times_s):
            return False
        return len(times_s) >= ROUND_TIMES or (None if self._growing else False)
