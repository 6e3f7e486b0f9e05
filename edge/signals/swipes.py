"""A badge log's rows as signals."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple
from zoneinfo import ZoneInfo

from edge.signals.autumn import RowOrder
from edge.signals.cards import read_card
from edge.signals.columns import join_time, log_columns
from edge.signals.naming import Zones, make_signal
from edge.signals.settings import SignalSource
from edge.signals.spans import Spans
from edge.signals.tally import Tally
from edge.signals.wording import Wording
from edge.tables.cells import RuinedIdError, tidy
from edge.tables.dates import AmbiguousDateError, find_day_order
from edge.tables.table import Table
from edge.tables.text import open_file
from edge.tables.times import Moment, TimeReader
from protocol.errors import InputError
from protocol.messages import Role, Signal

MINUTE_S = 60
# A log has lost its seconds if every time ends in :00 and there are this many different ones. By chance, three do so
# once in 216,000 logs. Raising it makes that rarer, and takes a short log's rounded times for exact ones.
ROUND_TIMES = 3


class Swipe(NamedTuple):
    line: int
    moment: Moment
    badge: str
    zone: str
    result: Literal["granted", "refused"]


class SwipeLog:
    role: Role = "swipe"

    def __init__(
        self, path: Path, file: BinaryIO, settings: SignalSource, timezone: ZoneInfo, zones: Zones, *, growing: bool
    ) -> None:
        self.tally, self.spans = Tally(), Spans(timezone)
        self._path, self._settings = path, settings
        self._columns = log_columns(settings, path)
        self._table = Table(path, file, self._columns, settings.encoding, growing=growing)
        self.lines = self._table.lines
        self._times = TimeReader(timezone, lambda: settings.day_order or find_day_order(self._all_times()))
        self._card = lru_cache(maxsize=65_536)(partial(read_card, spelling=settings.card))
        self._meaning = lru_cache(maxsize=1024)(Wording(settings).meaning)
        self._zone = lru_cache(maxsize=4096)(zones.of)
        self._check_columns()
        self.spans.zones |= zones.configured
        self._worded = "result" in self._table.headings
        self._rounded: bool | None = None
        self._order = RowOrder()
        self._held: list[Swipe] = []  # rows of the repeated autumn hour, until a later row shows their order
        self._after_lost_row = False

    @property
    def layout(self) -> str:
        taken = ", ".join(f"{column} from {heading!r}" for column, heading in self._table.headings.items())
        return taken if self._worded else f"{taken}; with no result column, every row counts as granted"

    def signals(self) -> Iterator[Signal]:
        """Those added since the last call."""
        for line, cells in self._table:
            if cells is None:
                self._lose("the cells do not fit the header", line)
            elif swipe := self._read(line, cells):
                if swipe.moment.time_s != swipe.moment.later_s:
                    self._held.append(swipe)
                    continue
                if self._held:
                    yield from self._release()
                yield self._signal(swipe, swipe.moment.time_s)
        if not (self.lines and self.lines.growing):
            yield from self._release()

    @property
    def waiting(self) -> bool:
        """Whether rows already read may yet give signals or holes."""
        return bool(self._held)

    def _read(self, line: int, cells: Sequence[str]) -> Swipe | None:
        badge, clock, day, reader, wording, facility = cells
        if (moment := self._moment(line, join_time(day, clock) if day else clock, badge)) is None:
            return None
        if zone := self._zone(reader):
            self.spans.zones.add(zone)
        meaning = self._meaning(wording) if self._worded else "granted"
        try:
            badge = self._card(f"{facility}:{badge}" if facility and badge else badge)
        except RuinedIdError as error:
            raise InputError(f"{self._path}, line {line}: {error} with columns.id in [[signals]].") from error
        except ValueError as error:
            return self._doubt(str(error), line, zone, moment)
        if meaning == "ignored" or (not badge and meaning != "granted"):
            return self.tally.skip("a door event, or a swipe with no entry", line)
        if not badge or not zone:
            return self._doubt("no zone" if badge else "no ID", line, zone, moment)
        if meaning is None:
            shown = (
                "".join("#" if letter.isdigit() else letter for letter in tidy(wording)[:60])
                if len(wording) > 3
                else wording
            )
            return self._doubt(
                f"unknown wording {shown!r}; list it under granted, refused or ignored", line, zone, moment
            )
        return Swipe(line, moment, badge, zone, meaning)

    def _moment(self, line: int, text: str, badge: str) -> Moment | None:
        try:
            moment = self._times.moment(text)
        except AmbiguousDateError as error:
            raise InputError(
                f'{self._path}, line {line}: {error}. Set day_order = "day-first" or "month-first" in [[signals]], '
                "or give --day-order."
            ) from error
        except ValueError as error:
            return (
                self._lose(f"unreadable time: {error}", line)
                if badge.strip()
                else self.tally.skip("not an event", line)
            )
        if moment.time_s == moment.later_s:
            if self._after_lost_row and self._order.last_s is not None:
                self.spans.doubt(None, *sorted((self._order.last_s, moment.time_s)))
            self._after_lost_row = False
            self._order.saw(moment.time_s)
            self.spans.saw(moment.time_s)
        return moment

    def _lose(self, reason: str, line: int) -> None:
        """A swipe may have happened between the rows on either side."""
        self.tally.skip(reason, line, doubtful=True)
        self._after_lost_row = True

    def _doubt(self, reason: str, line: int, zone: str, moment: Moment) -> None:
        self.tally.skip(reason, line, doubtful=True)
        self.spans.doubt(zone or None, moment.time_s, moment.later_s + self._width_s(moment))

    def _release(self) -> Iterator[Signal]:
        held, self._held = self._held, []
        for swipe, time_s in zip(held, self._order.resolve([swipe.moment for swipe in held]), strict=True):
            if time_s is None:
                reason = (
                    "in the repeated autumn hour, and the order of the rows does not tell which; export with offsets"
                )
                self._doubt(reason, swipe.line, swipe.zone, swipe.moment)
            else:
                self.spans.saw(time_s)
                yield self._signal(swipe, time_s)

    def _signal(self, swipe: Swipe, time_s: float) -> Signal:
        self.tally.read += 1
        return make_signal(swipe.badge, swipe.zone, time_s, time_s + self._width_s(swipe.moment), swipe.result)

    def _width_s(self, moment: Moment) -> float:
        if moment.time_s % MINUTE_S:
            self._rounded = False
        elif not moment.has_seconds:
            return MINUTE_S
        elif self._rounded is None:
            self._rounded = self._has_lost_seconds()
        return MINUTE_S if self._rounded else 0

    def _has_lost_seconds(self) -> bool | None:
        """None while there are too few rows to tell."""
        seen = set()
        for text in islice(self._all_times(), 1000):
            try:
                seen.add(self._times.moment(text).time_s)
            except ValueError:
                continue
        if any(time_s % MINUTE_S for time_s in seen):
            return False
        return True if len(seen) >= ROUND_TIMES else (None if self.lines and self.lines.growing else False)

    def _all_times(self) -> Iterator[str]:
        with open_file(self._path) as file:
            table = Table(self._path, file, self._columns, self.lines and self.lines.encoding, growing=True)
            yield from (join_time(cells[2], cells[1]) for _, cells in table if cells)

    def _check_columns(self) -> None:
        if "zone" not in self._table.headings and not self._settings.zone:
            raise InputError(
                f"{self._path}: no column names the door. Set `zone` or columns.zone in [[signals]], or give --zone."
            )
        for heading, values in self._table.others.items() if "result" not in self._table.headings else ():
            if any(len(value) > 5 and self._meaning(value) in ("granted", "refused") for value in values):
                raise InputError(
                    f"{self._path}: the column {heading!r} seems to say who was let in. "
                    f'Set columns.result in [[signals]], or give --column "result={heading}".'
                )
