"""Doors as they really are: shared cards, changed looks, bad clocks, crowds and people with no face."""

from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from central.aggregation.aggregator import rebuild
from central.config.policy import Alerting, Privacy
from central.store.database import open_store
from central.store.events import store_events
from central.store.marks import put_mark
from central.store.rebuilds import read_doors, rebuild_warnings
from protocol.messages import NO_CARD, Coverage, Signal, Track
from tests.central.world import POLICY, World, alerts, badge, correct, identity, links, owned, persons

DAY_S = 86_400


@pytest.fixture
def world():
    return World(noise=0.7).routine()


def alert_rows(db):
    return db.execute("SELECT * FROM alerts WHERE withdrawn_s IS NULL ORDER BY time_s").fetchall()


def wrong_faces(db):
    """{track name: the ID that it swiped}, with None for an alert of another kind"""
    return {name: card for name, (_, card, _) in alerts(db).items()}


def north(db):
    return read_doors(db)[0]


def change_swipes(world, change):
    """`change` gives the new start and end of a swipe at the north door from its time."""
    for place, event in enumerate(world.events):
        if isinstance(event, Signal) and event.zone == "north":
            start_s, end_s = change(event.start_s)
            world.events[place] = msgspec.structs.replace(event, start_s=start_s, end_s=end_s)


def new_look(world, person, likeness=0.55):
    world.looks[person] = likeness * world.looks[person] + np.sqrt(1 - likeness**2) * world.looks[199 - person]


def test_a_card_that_twenty_cleaners_share_knows_its_regulars_and_reports_a_new_face(db, world):
    for cleaner in world.rng.permutation(list(range(100, 120)) * 10):
        world.enter(cleaner, cards={cleaner: "cleaning"})
    [newcomer] = world.enter(60, cards={60: "cleaning"})
    world.conclude(db)
    assert identity(db, "cleaning")["state"] == "shared"
    assert db.execute("SELECT count(*) FROM candidates WHERE badge = 'cleaning'").fetchone()[0] == 20
    assert "cleaning" not in links(db).values()
    assert {name: found[:2] for name, found in alerts(db).items()} == {newcomer.name: ("wrong-face", "cleaning")}


@pytest.mark.parametrize("marked", [False, True])
def test_a_card_marked_as_shared_accuses_no_regular_borrower(db, world, marked):
    for _ in range(3):
        world.enter(60, cards={60: badge(1)})
        world.enter(1)
    if marked:
        put_mark(db, badge(1), "shared", 0, "test")
    world.conclude(db)
    assert (identity(db, badge(1))["state"], len(alerts(db))) == (("shared", 0) if marked else ("linked", 3))


def test_every_swipe_of_a_lost_card_is_an_alert_whoever_makes_it(db, world):
    put_mark(db, badge(1), "lost", world.now_s - 50, "test")
    tracks = [
        *world.enter(1),
        *world.enter(60, cards={60: badge(1)}),
        *world.enter(61, cards={61: badge(1)}, unusable=[61]),
    ]
    world.conclude(db)
    assert alerts(db) == {track.name: ("wrong-face", badge(1), "high") for track in tracks}
    assert all(row["lost"] for row in alert_rows(db))


def test_a_lost_card_that_is_swiped_with_nobody_in_view_is_a_warning(db, world):
    put_mark(db, badge(1), "lost", world.now_s - 50, "test")
    world.enter(60, cards={60: badge(1)}, hidden=[60])
    world.conclude(db)
    assert "lost" in rebuild_warnings(db)[0]


def test_a_lasting_new_look_joins_the_profile_and_a_thief_does_not(db, world):
    new_look(world, 1)
    for _ in range(5):
        world.enter(1)
        world.enter(60, cards={60: badge(2)})
    world.conclude(db)
    assert (owned(world, db, 1), owned(world, db, 60)) == ({badge(1)}, {None})
    assert {world.truth[name] for name in alerts(db)} == {60}


def test_a_covered_face_counts_for_less(tmp_path):
    accused = {}
    for face in ("clear", "covered"):
        world = World(noise=0.7).routine(range(24), 8)
        for person in range(8):
            new_look(world, person, 0.15)
            world.swipe(badge(person), world.now_s - 1.5)
            world.face(person, world.now_s, face=face)
            world.now_s += 100
        with closing(open_store(tmp_path / face)) as db:
            world.conclude(db)
            accused[face] = len(alerts(db))
    assert accused["covered"] < accused["clear"] / 2


def test_a_receptionist_in_view_keeps_their_link_and_raises_nothing(db, world):
    for _ in range(60):
        world.face(3, world.now_s + 50)
        for person in world.rng.choice([0, 1, 2, 4, 5, 6], 3):
            world.enter(person)
    _, behind = world.enter(1, 7, cards={7: None})
    world.conclude(db)
    assert owned(world, db, 3) == {badge(3)}
    assert list(alerts(db)) == [behind.name]


def test_a_stranger_who_stays_in_view_is_reported_once(db, world):
    tracks = [world.enter(60, cards={60: None})[0] for _ in range(10)]
    world.conclude(db)
    assert list(alerts(db)) == [tracks[0].name]


def test_neither_a_refused_card_nor_loitering_excuses_a_tailgater(db, world):
    world.swipe("unknown", world.now_s - 1, result="refused")
    _, refused = world.enter(1, 60, cards={60: None})
    for _ in range(4):
        world.face(61, world.now_s, entering=False)
        world.now_s += 100
    _, loiterer = world.enter(2, 61, cards={61: None})
    world.conclude(db)
    assert alerts(db) == dict.fromkeys([refused.name, loiterer.name], ("tailgate", None, "high"))


def test_a_stranger_who_tries_a_cancelled_card_is_a_wrong_face_and_its_holder_is_not(db, world):
    for person in (1, 60):
        world.swipe(badge(1), world.now_s - 1.5, result="refused")
        [track] = world.enter(person, cards={person: None})
    world.conclude(db)
    assert alerts(db) == {track.name: ("wrong-face", badge(1), "high")}
    assert alert_rows(db)[0]["refused"]


@pytest.mark.parametrize("people", [range(60, 68), [60] * 8])
def test_eight_stolen_cards_in_a_row_are_all_reported(db, world, people):
    thieves = [world.enter(thief, cards={thief: badge(card)})[0] for card, thief in enumerate(people)]
    world.conclude(db)
    assert wrong_faces(db) == {track.name: badge(card) for card, track in enumerate(thieves)}


def test_twenty_people_through_a_held_door_are_one_incident(db, world):
    _, *crowd = world.enter(1, *range(60, 80), cards=dict.fromkeys(range(60, 80)))
    world.enter(2, 90, cards={90: None})
    world.conclude(db)
    assert {track.name for track in crowd} < alerts(db).keys()
    assert len({row["incident"] or row["name"] for row in alert_rows(db)}) == 2


CLOCKS = {
    "drifts": lambda since_s: 3 * (since_s // DAY_S),
    "steps": lambda since_s: 200 * (since_s > 3.5 * DAY_S),
    "is ahead": lambda _: 200,
    "is far behind": lambda _: -850,
}


def week(world):
    """Days of irregular traffic, with a thief at the end of each from the third on."""
    thieves = []
    for day in range(8):
        world.now_s = world.start_s + day * DAY_S + 3000
        for person in world.rng.permutation(12):
            world.enter(person)
            world.now_s += world.rng.uniform(-80, 80)
        thieves += world.enter(60 + day, cards={60 + day: badge(day)}) if day > 1 else []
    world.now_s += 3000
    return thieves


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_readers_clock_is_followed(db, clock):
    thieves = week(world := World())
    change_swipes(world, lambda time_s: (time_s + CLOCKS[clock](time_s - world.start_s),) * 2)
    world.conclude(db)
    assert {name: kind for name, (kind, *_) in alerts(db).items()} == {track.name: "wrong-face" for track in thieves}
    assert north(db).delay_s == pytest.approx(1.5 - CLOCKS[clock](7.5 * DAY_S), abs=1.5)
    assert not north(db).fault


@pytest.mark.parametrize("from_day", [0, 5])
def test_a_clock_that_is_too_far_off_accuses_nobody_and_says_so(db, from_day):
    thieves = week(world := World())
    change_swipes(world, lambda time_s: (time_s + 2500 * (time_s > world.start_s + from_day * DAY_S),) * 2)
    world.conclude(db)
    assert alerts(db).keys() <= {track.name for track in thieves[: max(from_day - 2, 0)]}
    assert bool(alerts(db)) == bool(from_day)
    assert north(db).blinded and "clocks" in north(db).fault and north(db).withheld > 30


@pytest.mark.parametrize("off_s", [1500, 3 * 3600])
def test_short_clips_that_no_swipe_comes_near_accuse_nobody(db, off_s):
    world, clips = World(), []
    for day in range(4):
        world.now_s = world.start_s + day * DAY_S
        clips.append(
            Coverage(
                source="camera", role="camera", zones=("north",), since_s=world.now_s - 5, until_s=world.now_s + 200
            )
        )
        for person in range(12):
            world.enter(person)
            world.now_s -= 85
    change_swipes(world, lambda time_s: (time_s + off_s,) * 2)
    store_events(db, "box", [*world.events, *clips, world.coverage(world.now_s + DAY_S)[1]], 0)
    rebuild(db, POLICY, world.now_s, whole=True)
    assert (alerts(db), north(db).blinded, north(db).withheld) == ({}, True, 47)


def test_a_stuck_reader_hides_no_theft_and_says_so(db, world):
    since_s = world.now_s
    thieves = [world.enter(60 + card, cards={60 + card: badge(card)})[0] for card in range(3)]
    world.enter(5)
    for time_s in np.arange(since_s - 52, world.now_s, 10):
        world.swipe("left on the reader", float(time_s))
    world.conclude(db)
    assert wrong_faces(db) == {track.name: badge(card) for card, track in enumerate(thieves)}
    assert "repeats" in north(db).fault and not north(db).blinded


def test_a_log_without_seconds_catches_a_thief_who_is_alone_in_their_minute(db):
    thieves = week(world := World())
    change_swipes(world, lambda time_s: (time_s // 60 * 60, time_s // 60 * 60 + 60))
    world.conclude(db)
    assert wrong_faces(db).items() <= {track.name: badge(day) for day, track in enumerate(thieves, 2)}.items()
    assert len(wrong_faces(db)) >= 5


def test_an_undated_reissue_is_one_alert_that_asks_and_the_first_holder_stays_the_owner(db, world):
    first, *_ = [world.enter(60, cards={60: badge(2)})[0] for _ in range(15)]
    world.conclude(db)
    assert (owned(world, db, 2), owned(world, db, 60)) == ({badge(2)}, {None})
    assert alerts(db) == {first.name: ("wrong-face", badge(2), "high")}
    assert alert_rows(db)[0]["asks_reissue"]
    db.execute("INSERT INTO reviews SELECT name, 'confirmed', 'test', 0 FROM alerts")
    [again] = world.enter(60, cards={60: badge(2)})
    world.conclude(db)
    assert again.name in alerts(db)


@pytest.mark.parametrize("look", [60, 61])
def test_confirming_one_of_a_holders_two_looks_accuses_neither(db, world, look):
    for number in range(10):
        world.enter(60 + number % 2, cards={60: "two looks", 61: "two looks"})
    [thief] = world.enter(62, cards={62: "two looks"})
    world.store(db)
    correct(db, "is", next(name for name, who in world.truth.items() if who == look), "two looks")
    world.conclude(db)
    assert identity(db, "two looks")["state"] == "linked"
    assert list(alerts(db)) == [thief.name]


def test_without_consent_only_someone_with_an_alert_is_followed_from_day_to_day(db, world):
    db.executemany("INSERT INTO consents (badge, since_s) VALUES (?, 0)", [(badge(person),) for person in range(12)])
    thief, unlisted = [], []
    for day in range(3):
        thief += world.enter(60, cards={60: badge(day)})
        unlisted += world.enter(61)
        world.now_s += DAY_S
    world.conclude(db, replace(POLICY, privacy=Privacy(learn="listed")))
    assert (len(set(persons(db, thief))), len(set(persons(db, unlisted)))) == (1, 3)


def bodies(world, people, cards):
    """People cross the line a second apart with no face to see. Their tracks last long after."""
    for place, card in enumerate(cards):
        world.swipe(card, world.now_s + place - 1.5)
    for place in range(people):
        world.face(place, world.now_s + place + 9, usable=False, face="none", crossed_s=world.now_s + place)
    world.now_s += 100


@pytest.mark.parametrize(
    ("people", "cards", "extra"),
    [(1, ["a"], 0), (3, ["a", "b"], 1), (4, ["a", "b"], 2), (2, ["a", NO_CARD], 0), (3, [NO_CARD, NO_CARD], 1)],
)
def test_more_people_than_swipes_is_a_tailgate_with_no_face_at_all(db, people, cards, extra):
    world = World()
    for number in range(8):
        bodies(world, 1, [str(number)])
    since_s = world.now_s
    bodies(world, people, cards)
    world.conclude(db)
    assert list(alerts(db).values()) == [("tailgate", None, "medium")] * extra
    assert all(0 <= row["time_s"] - since_s < people for row in alert_rows(db))
    assert identity(db, NO_CARD) is None


def test_a_swiper_with_no_face_is_unverified_and_no_borrower(db, world):
    bodies(world, 1, [badge(1)])
    world.enter(2)
    world.conclude(db)
    rows = db.execute("SELECT track NOT NULL, verified FROM swipe_verdicts ORDER BY signal DESC LIMIT 2")
    assert [tuple(row) for row in rows] == [(1, 1), (1, 0)]
    assert alerts(db) == {}


PATHS = {
    "comes in": ((0.5, 0.2, 0.1), (0.5, 0.8, 0.25)),
    "leaves": ((0.5, 0.8, 0.25), (0.5, 0.2, 0.1)),
    "passes by": ((0.1, 0.3, 0.1), (0.9, 0.3, 0.1)),
    "sits": ((0.2, 0.6, 0.15), (0.2, 0.6, 0.15)),
    "runs in along the wall": ((0.05, 0.3, 0.1), (0.1, 0.95, 0.3)),
}


def test_a_camera_learns_its_way_in_from_its_swipes(db, world):
    def jittered(path):
        return tuple(map(tuple, (np.array(PATHS[path]) + world.rng.uniform(-0.04, 0.04, (2, 3))).tolist()))

    tracks = [event for event in world.events if isinstance(event, Track)]
    world.events = [event for event in world.events if isinstance(event, Signal)]
    world.events += [msgspec.structs.replace(track, path=jittered("comes in")) for track in tracks]
    ways = {}
    for person, path in enumerate([*PATHS, *["leaves"] * 20], 60):
        ways[world.face(person, world.now_s, path=jittered(path)).name] = path
        world.now_s += 100
    world.conclude(db)
    assert sorted(ways[name] for name in alerts(db)) == ["comes in", "runs in along the wall"]
    entered = db.execute("SELECT name FROM tracks JOIN track_verdicts ON track = id WHERE entered_s NOT NULL")
    assert {name for (name,) in entered} == {track.name for track in tracks} | alerts(db).keys()


@pytest.mark.parametrize("packed", [np.full(128, np.nan, "<f2").tobytes(), bytes(256), b"abc", b"\0<" * 7, b""])
def test_a_damaged_vector_is_set_aside_and_harms_nothing_else(db, world, packed):
    world.store(db)
    db.execute("UPDATE vectors SET vector = ? WHERE track = 1", (packed,))
    world.conclude(db)
    assert len(links(db)) == len(world.truth) - 1
    assert alerts(db) == {}
    assert "set aside (1)" in rebuild_warnings(db)[0]


def thefts(noise):
    world = World(noise=noise).routine(range(40), 10)
    for thief in range(60, 100):
        world.enter(thief, cards={thief: badge(thief - 60)})
        world.routine(world.rng.choice(40, 12, replace=False), 1)
    return world


@pytest.mark.parametrize("noise", [0.8, 2.3])
def test_the_estimate_of_thefts_caught_is_near_the_truth(db, noise):
    world = thefts(noise)
    world.conclude(db)
    caught = sum(world.truth[name] >= 60 for name in alerts(db)) / 40
    assert north(db).caught == pytest.approx(caught, abs=0.15)
    assert bool(north(db).advice) == (noise > 1)


def test_accepting_more_false_alerts_catches_more_thieves(db):
    world, caught = thefts(2.3), []
    for false_per_1000 in (0.3, 30):
        world.conclude(db, replace(POLICY, alerts=Alerting(false_per_1000=false_per_1000)))
        caught.append(sum(world.truth[name] >= 60 for name in alerts(db)))
    assert caught[0] + 5 < caught[1]
