"""RADIUS accounting detail files as intervals in which an account was on the Wi-Fi.

A session goes as consecutive pieces, each from one of its records to the next.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from edge.signals.log_reader import LogReader
from edge.signals.settings import LogSource
from formats.access.coverage import CoverageTracker
from formats.access.swipes import make_signal
from formats.access.tally import RowTally
from formats.access.zones import MAC_ADDRESS, ZoneMap
from formats.tables.cells import MAX_NAME_CHARACTERS, tidy
from formats.tables.text import Lines
from formats.tables.times import TimeReader
from protocol.messages import Signal

# How long a device is taken to stay after a record that no other follows. Raising it covers more of a visit
# whose Stop was lost, and may place the account among people who came after it left.
STAY_S = 60
# No piece is longer, and a session that is silent for this long is forgotten.
LONGEST_PIECE_S = 86_400
_SNIFFED_BYTES = 16_384
_NOBODY = re.compile(rf"(anonymous|anon|)(@.*)?|host/.*|.*\\anonymous|{MAC_ADDRESS}", re.IGNORECASE)
_ACCESS_POINT = re.compile(rf"{MAC_ADDRESS}(?![0-9a-f])|[^:]*", re.IGNORECASE)
_USED = {
    *("acct-status-type", "acct-session-id", "acct-session-time", "acct-delay-time", "user-name", "timestamp"),
    *("event-timestamp", "called-station-id", "calling-station-id", "nas-identifier"),
}
Record = Mapping[str, str]


def is_detail_file(file: BinaryIO) -> bool:
    head = file.read(_SNIFFED_BYTES).replace(b"\0", b"")
    file.seek(0)
    return re.search(rb"Acct-Status-Type\s*=", head, re.IGNORECASE) is not None


@dataclass
class WifiSession:
    account: str
    zone: str  # empty at an access point that is in no zone
    last_s: float
    told: bool = False  # whether a piece shows that the device was in this zone
    stopped: bool = False


class RadiusLog(LogReader):
    kind = "wifi"
    layout = "RADIUS accounting"
    lines: Lines

    def __init__(
        self, path: Path, file: BinaryIO, settings: LogSource, timezone: ZoneInfo, zones: ZoneMap, *, growing: bool
    ) -> None:
        lines = Lines(path, file, settings.encoding, growing=growing)
        super().__init__(path, lines, RowTally(), CoverageTracker(timezone))
        self._settings, self._zones = settings, zones
        self.spans.zones |= zones.declared
        self._times = TimeReader(timezone, lambda: settings.day_order)
        self._sessions: dict[tuple[str, ...], WifiSession] = {}
        self._record: dict[str, str] = {}
        self._line = self._first_line = 0
        self._first_s: float | None = None
        self._swept_s = 0.0

    def signals(self) -> Iterator[Signal]:
        for record in self._records():
            try:
                time_s = self._time_s(record)
            except ValueError:
                self.tally.skip("a record with no readable time", self._first_line, doubtful=True)
                continue
            self.spans.saw(time_s)
            yield from self._take(record, time_s)
            if abs(time_s - self._swept_s) > LONGEST_PIECE_S / 24:
                self._swept_s = time_s
                yield from self._sweep(before_s=time_s - LONGEST_PIECE_S)
        if not self.growing:
            yield from self._sweep(before_s=float("inf"))

    def _records(self) -> Iterator[Record]:
        for text in self.lines:
            self._line += 1
            name, equals, value = text.partition("=")
            if equals:
                if (name := name.strip().lower()) in _USED:
                    self._record.setdefault(name, value.strip().strip('"'))
            elif text.strip() or len(self._record) > 1:
                yield from self._end_record()
                self._record, self._first_line = {"date": text.strip()}, self._line
        if not self.growing:
            yield from self._end_record()

    def _end_record(self) -> Iterator[Record]:
        record, self._record = self._record, {}
        if record.keys() - {"date"}:
            yield record

    def _time_s(self, record: Record) -> float:
        """By the server's clock where the record has it, because an access point's is often unset."""
        if "timestamp" not in record and "event-timestamp" in record:
            moment, delay_s = self._times.moment(record["event-timestamp"]), 0
        else:
            moment = self._times.moment(record.get("timestamp") or record.get("date", ""))
            delay_s = _duration_s(record.get("acct-delay-time", ""))
        if moment.time_s != moment.later_s:
            raise ValueError("in the repeated autumn hour")
        return moment.time_s - delay_s

    def _take(self, record: Record, time_s: float) -> Iterator[Signal]:
        status = record.get("acct-status-type", "").lower()
        account = tidy(record.get("user-name", "").replace("\\\\", "\\"))[:MAX_NAME_CHARACTERS]
        self._first_s = self._first_s or time_s
        if status not in ("start", "interim-update", "alive", "stop"):
            self.tally.skip("not a Start, Interim-Update or Stop", self._first_line)
        elif _NOBODY.fullmatch(account):
            self.tally.skip("anonymous, or a device and not a person", self._first_line)
        else:
            name = (account, record.get("acct-session-id", ""), record.get("calling-station-id", ""))
            now = WifiSession(account, self._zone(record), time_s, stopped=status == "stop")
            before = self._sessions.get(name)
            if before and before.stopped and status != "start":
                return  # sent twice
            if before is None and status != "start":
                before = self._unseen_start(now, _duration_s(record.get("acct-session-time", "")))
            if before is None or time_s >= before.last_s:
                self._sessions[name] = now
                yield from self._pieces(before, now, continued=status != "start")

    def _unseen_start(self, now: WifiSession, length_s: int) -> WifiSession | None:
        """Work back from the session's length, unless an earlier file has told of that time already."""
        start_s = now.last_s - length_s
        return WifiSession(now.account, now.zone, start_s) if now.stopped or start_s >= (self._first_s or 0) else None

    def _pieces(self, before: WifiSession | None, now: WifiSession, *, continued: bool) -> Iterator[Signal]:
        if before and continued and before.zone == now.zone:
            now.told = True
            yield from self._piece(now, max(before.last_s, now.last_s - LONGEST_PIECE_S), now.last_s)
        elif before and not before.told:  # it has roamed or started anew, and when is not known
            yield from self._piece(before, before.last_s, min(before.last_s + STAY_S, now.last_s))

    def _sweep(self, before_s: float) -> Iterator[Signal]:
        for name in [name for name, session in self._sessions.items() if session.last_s < before_s]:
            if not (session := self._sessions.pop(name)).told:
                yield from self._piece(session, session.last_s, session.last_s + STAY_S * (not session.stopped))

    def _piece(self, session: WifiSession, start_s: float, end_s: float) -> Iterator[Signal]:
        if session.zone:
            self.tally.read += 1
            self.spans.zones.add(session.zone)
            yield make_signal(session.account, session.zone, start_s, end_s, kind="wifi")

    def _zone(self, record: Record) -> str:
        station = record.get("called-station-id", "")
        point = _ACCESS_POINT.findall(station)[0]
        names = (station, point, record.get("nas-identifier", ""))
        if listed := next(filter(None, map(self._zones.listed, names)), None):
            return listed
        zone = self._zones.of("" if self._settings.zone or self._settings.zones else point or names[2])
        if not zone:
            self.tally.skip("at an access point that is not in `zones`", self._first_line)
        return zone


def _duration_s(text: str) -> int:
    return min(int(text), LONGEST_PIECE_S) if re.fullmatch(r"[0-9]{1,10}", text) else 0
