"""Who is accused, and who must not be."""

from dataclasses import replace
from datetime import datetime

import msgspec
import pytest

from central.aggregation.aggregator import rebuild
from central.config.hours import Hours
from central.config.policy import Privacy, Zone
from central.store.events import store_events
from protocol.messages import Track
from tests.central.world import POLICY, World, alerts, badge


@pytest.fixture
def world():
    return World(noise=0.7).routine()


def test_an_unknown_face_ranks_above_a_colleague(db, world):
    [stranger] = world.enter(60, cards={60: badge(1)})
    [colleague] = world.enter(2, cards={2: badge(3)})
    _, stranger_behind = world.enter(4, 61, cards={61: None})
    _, colleague_behind = world.enter(5, 6, cards={6: None})
    [alone] = world.enter(62, cards={62: None})
    world.conclude(db)
    assert alerts(db) == {
        stranger.name: ("wrong-face", badge(1), "high"),
        colleague.name: ("wrong-face", badge(3), "medium"),
        stranger_behind.name: ("tailgate", None, "high"),
        colleague_behind.name: ("tailgate", None, "low"),
        alone.name: ("unbadged", None, "medium"),
    }


def test_honest_passages_raise_nothing(db, world):
    world.enter(1, 2, 3)
    world.enter(4, unusable=[4])
    world.enter(5, 6, hidden=[5])
    world.enter(7, 70)  # a new card
    world.face(8, world.now_s - 50, entering=False)
    world.conclude(db)
    assert alerts(db) == {}


@pytest.mark.parametrize("person", [1, 60])
@pytest.mark.parametrize("usable", [True, False])
def test_a_track_that_breaks_in_two_is_no_tailgater(db, world, person, usable):
    world.face(person, world.now_s + 4, usable=usable)
    world.enter(person)
    world.conclude(db)
    assert alerts(db) == {}


def test_two_strangers_on_one_new_card_are_one_tailgater_who_may_be_either(db, world):
    world.enter(60, 61, cards={61: None})
    world.conclude(db)
    assert list(alerts(db).values()) == [("tailgate", None, "medium")]
    assert db.execute("SELECT chance FROM alerts").fetchone()[0] < 0.9


def test_swiping_twice_does_not_cover_a_friend(db, world):
    _, friend = world.enter(1, 60, cards={60: badge(1)})
    world.conclude(db)
    assert alerts(db) == {friend.name: ("tailgate", None, "high")}


def test_two_cameras_at_one_door_raise_one_alert(db, world):
    world.enter(1, 2, cards={2: None})
    world.enter(3, cards={3: badge(4)})
    for track in [event for event in world.events if isinstance(event, Track)]:
        world.face(world.truth[track.name], track.time_s + 0.5, track.zone, camera=f"{track.zone}-side")
    world.conclude(db)
    assert sorted((world.truth[name], kind) for name, (kind, *_) in alerts(db).items()) == [
        (2, "tailgate"),
        (3, "wrong-face"),
    ]


def test_open_hours_excuse_a_missing_swipe_but_not_a_wrong_one(db, world):
    for person in [60, *range(12), *range(12)]:
        world.enter(person, cards={person: None})
    [wrong] = world.enter(61, cards={61: badge(1)})
    world.conclude(db, replace(POLICY, zones=(Zone(name="north", open_hours=("Mon-Fri 08:00-18:00",)),)))
    assert list(alerts(db)) == [wrong.name]


@pytest.mark.parametrize(
    ("text", "moment", "inside"),
    [
        ("mon-fri 08:00-17:30", "2026-11-06 17:29", True),
        ("mon-fri 08:00-17:30", "2026-11-07 12:00", False),
        ("Friday 22:00 – 02:00", "2026-11-07 01:00", True),
        ("fri 22:00-02:00", "2026-11-06 01:00", False),
        ("sat-sun 0:00-24:00", "2026-11-08 23:59", True),
        ("9.00-10.00", "2026-11-04 10:00", False),
    ],
)
def test_hours_as_people_write_them(text, moment, inside):
    assert (datetime.fromisoformat(moment) in Hours.parse(text)) == inside


def test_a_late_log_delays_alerts_and_a_late_swipe_withdraws_one(db, world):
    logged_until_s = world.now_s - 30
    _, behind = world.enter(1, 2, cards={2: None})
    store_events(db, "box", [*world.events, world.coverage()[0], world.coverage(logged_until_s)[1]], 0)
    rebuild(db, POLICY, world.now_s)
    assert alerts(db) == {}
    world.conclude(db)
    [name] = db.execute("SELECT name FROM alerts").fetchone()
    assert list(alerts(db)) == [behind.name]
    world.swipe(badge(2), behind.time_s - 1)
    world.conclude(db)
    assert [tuple(row) for row in db.execute("SELECT name, withdrawn_s FROM alerts")] == [(name, world.now_s)]


def test_a_gap_in_the_log_raises_nothing(db, world):
    camera, before = world.coverage()[0], world.coverage(world.now_s - 30)[1]
    world.enter(1, cards={1: None})
    after = msgspec.structs.replace(before, since_s=world.now_s, until_s=world.now_s + 500)
    store_events(db, "box", [*world.events, msgspec.structs.replace(camera, until_s=after.until_s), before, after], 0)
    rebuild(db, POLICY, after.until_s)
    assert alerts(db) == {}


def test_a_doubtful_clock_raises_nothing(db, world):
    db.execute("INSERT INTO doubts VALUES ('box', ?, ?)", (world.now_s - 30, world.now_s + 130))
    world.enter(60, cards={60: badge(1)})
    world.enter(2, cards={2: None})
    world.now_s += 100
    world.conclude(db)
    assert alerts(db) == {}


def test_a_recording_with_the_wrong_start_time_accuses_only_its_thief(db, world):
    world.delay_s = 100  # each group's faces meet the next group's swipes
    world.now_s += 200
    for number in range(40):
        world.enter(number % 12)
        if number == 20:
            [thief] = world.enter(60, cards={60: badge(1)})
    world.delay_s = 1.5
    world.routine().routine().conclude(db)
    assert list(alerts(db)) == [thief.name]


def test_a_log_that_jumps_just_before_its_end_accuses_nobody(db, world):
    world.delay_s = 100
    world.now_s += 200
    for person in (1, 2, 60, 3, 4, 5):
        world.enter(person)
    world.conclude(db)
    assert alerts(db) == {}


def test_an_alert_stands_when_the_faces_of_unlisted_people_around_it_have_expired(db, world):
    db.executemany("INSERT INTO consents VALUES (?, 0, NULL)", [(badge(person),) for person in range(6)])
    for person in (6, 7, 8, 9, 60, 10, 11, 6, 7):
        world.enter(person, cards={60: badge(1)}, hidden=range(6, 12))
    world.conclude(db, replace(POLICY, privacy=Privacy(learn="listed")))
    assert list(alerts(db).values()) == [("wrong-face", badge(1), "high")]


def test_a_crowd_behind_one_swipe_is_reported(db, world):
    world.enter(*range(7), cards=dict.fromkeys(range(1, 7)))
    world.routine().conclude(db)
    assert sorted(world.truth[name] for name in alerts(db)) == [1, 2, 3, 4, 5, 6]
