"""A box's log of its clock, as central judges it."""

from contextlib import closing

import pytest

from central.monitoring.clocks import MARGIN_S, measure_clock, record_doubt
from central.store.database import open_store
from edge import clock
from edge.clock import MOST_STRETCHES, ClockLog
from protocol.receipts import Doubt

NOW_S, HOUR_S = 1_790_000_000, 3600


@pytest.fixture(autouse=True)
def unsynchronised(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "absent")
    monkeypatch.setattr(clock, "BOOT_ID", tmp_path / "boot")
    clock.BOOT_ID.write_text("first")


def run(log, since, until, error_s=0):
    for uptime_s in (since, until):
        log.observe(NOW_S + uptime_s + error_s, uptime_s)
    return log


def verdict(log, uptime_s):
    return measure_clock(log.report(NOW_S + uptime_s - 0.01), NOW_S + uptime_s + 0.01)


def doubted(result, uptime_s):
    return any(doubt.since_s <= NOW_S + uptime_s <= doubt.until_s for doubt in result.doubts)


def test_a_right_clock_is_in_no_doubt():
    result = verdict(run(ClockLog(None), 0, 100, error_s=1), 100)
    assert (result.right, result.doubts, round(result.error_s, 2)) == (True, (), 1)


def test_a_delayed_status_is_not_taken_for_a_slow_clock():
    assert measure_clock(run(ClockLog(None), 0, 100).report(NOW_S + 100), NOW_S + 160) is None


@pytest.mark.parametrize("error_s", [HOUR_S, -HOUR_S])
def test_a_fault_mended_before_central_was_reachable_is_doubted_by_both_readings(error_s):
    log = run(run(run(ClockLog(None), 0, 100), 100, 200, error_s), 200, 300)
    result = verdict(run(ClockLog(log.text), 310, 320), 320)
    assert result.right
    assert [doubted(result, at) for at in (50, 150, 150 + error_s, 250)] == [False, True, True, False]


def test_only_the_time_since_the_last_verdict_is_doubted():
    log = run(ClockLog(None), 0, 1000)
    log.judged(log.report(None), right=True)
    result = measure_clock(run(log, 1000, 1005).report(NOW_S + 1015), NOW_S + 1015)
    assert (doubted(result, 900), doubted(result, 1002)) == (False, True)


@pytest.mark.parametrize("found_right", [True, False])
def test_an_earlier_boot_is_doubted_unless_its_clock_was_found_right(found_right):
    log = run(ClockLog(None), 0, 10)
    if found_right:
        log.judged(log.report(None), right=True)
    run(log, 10, 100)
    clock.BOOT_ID.write_text("second")
    assert doubted(verdict(run(ClockLog(log.text), 500, 510), 510), 50) != found_right


def test_endless_jumps_keep_the_log_short_and_all_in_doubt():
    log = ClockLog(None)
    for step in range(1, 100):
        run(log, step * 10, step * 10 + 10, error_s=step * 100)
    assert len(log.report(None).stretches) == MOST_STRETCHES
    assert all(doubted(verdict(log, 1000), step * 110 + 5) for step in range(1, 100))


def test_overlapping_doubts_become_one_row(tmp_path):
    with closing(open_store(tmp_path)) as db:
        for doubt in (Doubt(100, 200), Doubt(500, 600), Doubt(150, 550), Doubt(300, 310)):
            record_doubt(db, "lobby", doubt)
        assert [tuple(row) for row in db.execute("SELECT * FROM doubts")] == [("lobby", 100 - MARGIN_S, 600 + MARGIN_S)]
