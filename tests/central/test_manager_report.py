import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from central.export.figures import Days, site_figures
from central.export.manager import STYLE, last_week_key, manager_page, weekly_report
from central.store import figures as store
from central.store.events import store_events
from central.store.figures import keep_figures
from protocol.messages import NO_CARD, Coverage, Signal
from tests.central.world import POLICY, START_S, World, badge

DAY = date(2026, 9, 21)  # of START_S, a Monday
DAY_S = 86_400
NOW_S = START_S + 400 * DAY_S


@pytest.fixture
def site(db):
    """96 honest entries, a theft that is confirmed after two minutes, and two tailgaters, one of them dismissed."""
    world = World(noise=0.4).routine(rounds=8)
    world.enter(50, cards={50: badge(2)})
    world.enter(3, 51, cards={51: None})
    world.enter(4, 52, cards={52: None}, door="south")
    db.execute("INSERT INTO roster (badge, since_s, name, holder) VALUES (?, 0, 'Holder A', '')", (badge(2),))
    world.conclude(db)
    review = """INSERT INTO reviews (alert, status, made_by, made_s)
                SELECT name, ?, 'officer', raised_s + ? FROM alerts WHERE kind = ? AND zone = ?"""
    db.executemany(review, [("confirmed", 120, "wrong-face", "north"), ("dismissed", 7200, "tailgate", "south")])
    return db


def figures(db, since=None, until=None, timezone=POLICY.timezone, quick=False):
    keep_figures(db, timezone, NOW_S, quick=quick)
    return site_figures(db, timezone, since, until, NOW_S)


def swipe(db, *times_s, zone="north", card="1"):
    events = [Signal(name=f"{zone}{card}{at}", badge=card, zone=zone, start_s=at, end_s=at) for at in times_s]
    store_events(db, "box", events, 0)


def state(db, zone, name, since_s, until_s):
    statement = """INSERT INTO door_periods (zone, state, reason, remedy, since_s, until_s, ongoing)
                   VALUES (?, ?, '', '', ?, ?, 0)"""
    db.execute(statement, (zone, name, since_s, until_s))


def test_entries_standing_alerts_and_reviews_are_counted(site):
    found = figures(site)
    assert found.days == Days(DAY, DAY)
    assert {door.name: (door.total("entries"), door.total("tailgate")) for door in found.doors} == {
        "north": (51, 1),
        "south": (50, 0),
    }
    assert (found.site.total("wrong-face"), found.site.swipes) == (1, 99)
    alerts = found.outcomes["all"]
    assert alerts.statuses == {"confirmed": 1, "dismissed": 1, "open": 1}
    assert (alerts.response_s(0.5), alerts.response_s(0.9)) == (120, 7200)


def test_a_person_whom_two_cameras_see_is_one_entry(db):
    world = World(noise=0.4).routine(rounds=2)
    for track in [event for event in world.events if event.name in world.truth]:
        world.face(world.truth[track.name], track.time_s, track.zone, camera=f"above {track.zone}")
    world.conclude(db)
    assert (len(world.truth), figures(db).site.total("entries")) == (48, 24)


def test_the_figures_outlive_their_events_and_count_nothing_twice(site):
    before = figures(site)
    site.executescript("DELETE FROM tracks WHERE id % 2; DELETE FROM signals WHERE id % 3")
    assert figures(site) == before
    site.executescript("DELETE FROM tracks; DELETE FROM signals; DELETE FROM coverage")
    swipe(site, START_S + 60)  # as when a long export sends an expired swipe again
    assert figures(site) == before


def test_a_quick_count_takes_in_a_late_log(db, monkeypatch):
    monkeypatch.setattr(store, "RECENT_ROWS", 1)
    swipe(db, START_S, START_S + 30 * DAY_S)
    figures(db)
    swipe(db, START_S + 1, START_S + 30 * DAY_S + 1)
    assert figures(db, DAY, DAY, quick=True).site.total("entries") == 2


def test_figures_go_after_two_years_but_not_for_a_clock_that_is_ahead(db):
    swipe(db, START_S)
    keep_figures(db, POLICY.timezone, START_S)
    db.execute("DELETE FROM signals")
    keep_figures(db, POLICY.timezone, START_S + 4000 * DAY_S)
    assert figures(db, DAY, DAY).site.total("entries") == 1
    swipe(db, START_S + 740 * DAY_S)
    for _ in range(2):
        keep_figures(db, POLICY.timezone, START_S + 740 * DAY_S)
    assert figures(db, DAY, DAY).site.total("entries") == 0


@pytest.mark.parametrize("name", ["Asia/Kathmandu", "Europe/Berlin", "America/St_Johns"])
def test_days_and_hours_are_the_sites_own(db, name):
    timezone, sunday = ZoneInfo(name), date(2026, 10, 25)  # which has 25 hours in Berlin
    since_s, until_s = Days(sunday, sunday).bounds_s(timezone)
    swipe(db, since_s - 1, since_s, until_s - 1, until_s)
    swipe(db, until_s - 2, card=NO_CARD)
    site = figures(db, sunday, sunday, timezone).site
    assert (site.by_hour["entries"], site.swipes) == ([1, *[0] * 22, 2], 2)


def test_coverage_needs_a_camera_and_a_reader_and_blind_time_is_cut_to_the_period(db):
    since_s, until_s = Days(DAY, DAY).bounds_s(POLICY.timezone)
    swipe(db, START_S)
    spans = [("a", "camera", 0, 10.5), ("b", "camera", 9, 12), ("c", "camera", 18, 30), ("d", "swipe", -9, 30)]
    events = [
        Coverage(source=source, role=role, zones=("north",), since_s=since_s + a * 3600, until_s=since_s + b * 3600)
        for source, role, a, b in spans
    ]
    store_events(db, "box", events, 0)
    state(db, "north", "protected", since_s - 999, until_s - 7200)
    state(db, "north", "blind", until_s - 7200, until_s + 999)
    (door,) = figures(db, DAY, DAY).doors
    assert (door.covered_s, door.service_s, door.blind_s) == pytest.approx((18 * 3600, DAY_S, 7200))
    page = manager_page(db, POLICY, DAY, DAY, NOW_S)
    assert "<td>75%</td>" in page and "could raise no alert for part of the time, for 2.0 h" in page


def test_a_short_history_of_states_does_not_vouch_for_the_whole_period(db):
    swipe(db, START_S, START_S + 3 * DAY_S)
    state(db, "north", "protected", START_S, START_S + 600)
    assert "known for only 10 min of the period" in manager_page(db, POLICY, None, None, NOW_S)
    state(db, "north", "protected", START_S + 600, START_S + 3 * DAY_S)
    assert "No door was blind.\n" in manager_page(db, POLICY, None, None, NOW_S)


@pytest.mark.parametrize(("days", "bars", "length"), [(10, 10, 1), (200, 13, 7)])
def test_the_trend_has_whole_bars_and_none_from_before_the_first_figure(db, days, bars, length):
    swipe(db, *(START_S + day * DAY_S for day in range(days)))
    last = DAY + timedelta(days - 1)
    found = figures(db, last - timedelta(6), last)
    assert [bar.counts["entries"] for bar in found.trend] == [length] * bars
    assert found.before == (None if days < 14 else {"entries": 7})


def test_the_page_has_no_face_name_id_or_script_and_door_names_stay_text(site):
    swipe(site, START_S, zone='<b>"door')
    site.execute("UPDATE doors SET caught = 0.5, false_per_1000 = 1, advice = '<i>Light it.'")
    page = manager_page(site, POLICY, DAY, DAY, NOW_S)
    assert "102 entries at 3 doors raised 3 alerts: 1 confirmed" in page and "&lt;i&gt;Light it." in page
    assert f"<style>{STYLE}</style>" in page and "&lt;b&gt;&#34;door" in page
    assert not re.search(f'Holder A|officer|{badge(2)}|<img|<script|<b>"|style=|href=', page)


@pytest.mark.parametrize("since", [None, date.min, date.max])
def test_an_empty_period_says_so(site, since):
    assert "Nothing was recorded" in manager_page(site, POLICY, since, since or DAY - timedelta(1), NOW_S)


def test_an_unknown_kind_of_alert_fails(site):
    keep_figures(site, POLICY.timezone, NOW_S)
    site.execute(
        "INSERT INTO alert_outcomes SELECT -1, hour, zone, 'loitering', 'low', 'open', 0 FROM hourly_counts LIMIT 1"
    )
    with pytest.raises(ValueError, match="loitering"):
        manager_page(site, POLICY, None, None, NOW_S)


def test_a_weeks_report_is_due_on_monday_morning(site):
    policy = replace(POLICY, timezone=ZoneInfo("Europe/Berlin"))
    due_s = datetime(2026, 9, 28, 7, tzinfo=policy.timezone).timestamp()
    keys = [last_week_key(policy.timezone, due_s + step_s) for step_s in (-1, 0, 7 * DAY_S - 1)]
    assert keys == ["2026-W38", "2026-W39", "2026-W39"]
    report = weekly_report(site, policy, due_s)
    assert report.text.startswith("101 entries at 2 doors") and report.text.strip() in report.html
    assert "Mon 21 Sep 2026 to Sun 27 Sep 2026" in report.html
