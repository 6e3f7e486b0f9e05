"""Signals as lines of CSV or JSON. A long log repeats its IDs, zones and hours, so each is spelled once."""

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from formats.csv_output import csv_cell
from protocol.messages import Signal

_QUARTER_HOUR_S = 900
_CLOCK = [f"{past_s // 60:02}:{past_s % 60:02}" for past_s in range(3600)]


def csv_lines(signals: Iterable[Signal], timezone: ZoneInfo) -> Iterator[str]:
    iso, cell = _iso_writer(timezone), lru_cache(maxsize=65_536)(csv_cell)
    yield "time,id,zone,result\n"
    for signal in signals:
        result = f"present until {iso(signal.end_s)}" if signal.kind == "wifi" else signal.result
        yield f"{iso(signal.start_s)},{signal.badge and cell(signal.badge)},{cell(signal.zone)},{result}\n"


def json_lines(signals: Iterable[Signal], timezone: ZoneInfo) -> Iterator[str]:
    iso, text, before = _iso_writer(timezone), lru_cache(maxsize=65_536)(json.dumps), ""
    yield "["
    for signal in signals:
        yield (
            f'{before}\n  {{"time": "{iso(signal.start_s)}", "id": {text(signal.badge)}, "zone": {text(signal.zone)}, '
            f'"result": "{signal.result}", "end": "{iso(signal.end_s)}", "kind": "{signal.kind}", '
            f'"name": {text(signal.holder_name)}}}'
        )
        before = ","
    yield "\n]\n"


def _iso_writer(timezone: ZoneInfo) -> Callable[[float], str]:
    @lru_cache(maxsize=4096)
    def quarter(number: float) -> tuple[str, int, str]:
        start = datetime.fromtimestamp(number * _QUARTER_HOUR_S, timezone)
        return f"{start:%Y-%m-%dT%H}", start.minute * 60, start.isoformat()[len("2026-01-31T08:00:00") :]

    def iso(time_s: float) -> str:
        if time_s % 1:
            return datetime.fromtimestamp(time_s, timezone).isoformat()
        hour, past_s, offset = quarter(time_s // _QUARTER_HOUR_S)
        return f"{hour}:{_CLOCK[past_s + int(time_s % _QUARTER_HOUR_S)]}{offset}"

    return iso
