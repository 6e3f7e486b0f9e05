from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.tables.times import TimeReader
from tests.edge.signals.reading import BERLIN, HEADER, at, read


def log(*times):
    return HEADER + "".join(f'"{time}",{index + 1},north,granted\n' for index, time in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        *("2026-11-13T20:00:04", "2026/11/13 20:00:04", "13/11/2026 20:00:04", "11/13/26 8:00:04 PM"),
        *("13.11.2026, 20:00:04", "13-Nov-26 20:00:04", "Friday, November 13th, 2026 at 8:00:04 p.m."),
        *("Fri Nov 13 20:00:04 2026", "20:00:04 13/11/2026", "2026年11月13日 20:00:04", "20261113200004"),
        *("2026-11-13T19:00:04Z", "2026-11-13 14:00:04.000-05:00", "2026-11-14 00:30:04 +0530"),
        *("2026-11-13 20:00:04 CET", "2026-11-13 21:00:04 GMT+2", "1794596404", "1794596404000", "46339.83338"),
    ],
)
def test_spellings_of_one_time(tmp_path, text):
    assert [signal.start_s for signal in read(tmp_path / "log", log(text)).signals] == [at("2026-11-13 20:00:04")]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(10**9, 2 * 10**9), st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"]))
def test_a_local_time_has_its_instant_among_its_readings(time_s, name):
    local = datetime.fromtimestamp(time_s, ZoneInfo(name))
    moment = TimeReader(ZoneInfo(name), lambda: "month-first").moment(f"{local:%m/%d/%Y %I:%M:%S %p}")
    assert (moment.time_s, moment.later_s)[local.fold] == time_s


@pytest.mark.parametrize("text", ["2026-03-29 02:30:00", "2026-11-13 25:00:00", "2026-11-13 20:00:04 PST", "soon"])
def test_a_time_that_cannot_be_is_not_read(text):
    with pytest.raises(ValueError, match=r"skip|time"):
        TimeReader(BERLIN, lambda: None).moment(text)


def test_a_later_date_or_the_setting_decides_the_day_order(tmp_path):
    shown = read(tmp_path / "log", log("02/11/2026 08:00:04", "02/13/2026 08:00:04"))
    told = read(tmp_path / "log", log("02/11/2026 08:00:04"), day_order="day-first")
    assert shown.signals[0].start_s == at("2026-02-11 08:00:04")
    assert told.signals[0].start_s == at("2026-11-02 08:00:04")


def test_a_heading_may_state_the_offset(tmp_path):
    content = log("2026-11-02 08:00:04").replace("time", "Time (UTC)")
    assert read(tmp_path / "log", content).signals[0].start_s == at("2026-11-02 08:00:04Z")


@pytest.mark.parametrize(
    ("clocks", "widths_s"),
    [
        (["08:00"], [60]),
        (["08:00:00", "08:01:00", "08:07:00"], [60, 60, 60]),
        (["08:00:00", "08:01:00", "08:07:00", "08:07:31"], [0, 0, 0, 0]),
        (["08:00:00"], [0]),
    ],
)
def test_only_a_log_without_seconds_gives_whole_minutes(tmp_path, clocks, widths_s):
    signals = read(tmp_path / "log", log(*(f"2026-11-02 {clock}" for clock in clocks))).signals
    assert [signal.end_s - signal.start_s for signal in signals] == widths_s


@pytest.mark.parametrize("step", [1, -1])
def test_row_order_resolves_the_autumn_hour(tmp_path, step):
    times = ["01:50:01+02:00", "02:10:01+02:00", "02:50:01+02:00", "02:20:01+01:00", "03:10:01+01:00"][::step]
    signals = read(tmp_path / "log", log(*(f"2026-10-25 {time[:8]}" for time in times))).signals
    assert [signal.start_s for signal in signals] == [at(f"2026-10-25 {time}") for time in times]


def test_an_autumn_hour_that_order_cannot_resolve_is_reported_and_not_vouched_for(tmp_path):
    outcome = read(tmp_path / "log", log(*(f"2026-10-25 {time}:01" for time in ("01:50", "02:10", "02:40", "03:10"))))
    assert outcome.badges == ["1", "4"]
    assert "2 skipped, first on line 3: in the repeated autumn hour" in outcome.problems[0]
    assert not outcome.vouches("north", at("2026-10-25 02:10:01+02:00"))
    assert not outcome.vouches("north", at("2026-10-25 02:40:01+01:00"))
