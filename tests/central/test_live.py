"""Event by event, between rebuilds."""

import time
from dataclasses import replace

import msgspec
import pytest

from central.aggregation.aggregator import Aggregator, is_current, rebuild
from central.aggregation.live import LiveClassification
from central.config.policy import Privacy
from central.store.conclusions import OutdatedError, Snapshot, load_site_model
from central.store.database import mark_decided
from central.store.events import store_events
from central.store.rebuilds import rebuild_warnings
from tests.central.world import POLICY, World, alerts, badge, links


@pytest.fixture
def site(db):
    world = World(noise=0.6).routine()
    world.conclude(db)
    live = LiveClassification(db, POLICY)
    return world, live


def test_a_link_comes_at_once_and_an_alert_when_the_observation_closes(db, site):
    world, live = site
    owner, behind = world.enter(1, 60, cards={60: None})
    store_events(db, "box", [*world.events, *world.coverage(behind.end_s)], 0)
    live.step(world.now_s)
    assert (links(db)[owner.name], alerts(db)) == (badge(1), {})
    store_events(db, "box", world.coverage(behind.end_s + 15), 0)
    live.step(world.now_s)
    assert alerts(db) == {behind.name: ("tailgate", None, "high")}


def test_a_visitor_is_known_at_the_next_door_before_any_rebuild(db, site):
    world, live = site
    for door in ("north", "south", "north"):
        world.enter(60, door=door, cards={60: None})
        world.store(db)
        live.step(world.now_s)
    rows = db.execute("SELECT name, person FROM tracks JOIN track_verdicts ON track = id")
    assert len({person for name, person in rows if world.truth[name] == 60}) == 1


def test_live_judging_and_a_rebuild_agree(db, site):
    world, live = site
    for number in range(30):
        cards = {} if number % 5 else {number % 12: None if number % 10 else badge((number + 5) % 12)}
        world.enter(number % 12, (number + 1) % 12, cards=cards)
        world.store(db)
        live.step(world.now_s)
    judged = links(db), alerts(db)
    rebuild(db, POLICY, world.now_s)
    assert (links(db), alerts(db)) == judged
    assert len(judged[1]) == 6


def test_a_new_door_reports_a_tailgater_behind_its_first_swipe_from_a_push_that_vouches_for_little(db):
    world, live = World(), LiveClassification(db, POLICY)
    swipe = world.swipe(badge(1), world.now_s)
    world.face(1, world.now_s + 2)
    world.face(60, world.now_s + 5)
    pushed = msgspec.structs.replace(world.coverage(swipe.end_s + 20)[1], since_s=swipe.start_s - 20)
    store_events(db, "box", [*world.events, world.coverage(swipe.end_s + 60)[0], pushed], 0)
    live.step(world.now_s + 60)
    assert list(alerts(db).values()) == [("tailgate", None, "high")]


def test_a_new_door_reports_a_lone_walker_before_any_swipe(db):
    world, live = World(), LiveClassification(db, POLICY)
    [walker] = world.enter(60, cards={60: None})
    world.store(db)
    live.step(world.now_s)
    assert alerts(db) == {walker.name: ("unbadged", None, "medium")}


def test_two_strangers_on_one_stolen_swipe_who_close_in_turn_are_one_wrong_face_and_one_tailgater(db, site):
    world, live = site
    world.swipe(badge(1), world.now_s - 1)
    tracks = [world.face(60, world.now_s), world.face(61, world.now_s + 0.6)]
    for until_s in range(1, 30):
        store_events(db, "box", [*world.events, *world.coverage(tracks[1].end_s + until_s / 4)], 0)
        live.step(world.now_s)
    assert sorted(kind for kind, _, _ in alerts(db).values()) == ["tailgate", "wrong-face"]


def test_the_alerts_in_a_backlog_of_swipes_wait_for_the_rebuild_that_knows_them(db):
    world, live = World().routine(), LiveClassification(db, POLICY)
    _, behind = world.enter(1, 60, cards={60: None})
    world.store(db)
    live.step(world.now_s)
    assert alerts(db) == {}
    rebuild(db, POLICY, world.now_s)
    assert list(alerts(db)) == [behind.name]


def test_the_new_holder_of_an_undated_reissue_is_soon_left_in_peace(db, site):
    world, live = site
    path = (0.5, 0.2, 0.1), (0.5, 0.8, 0.2)  # so that the stored model has a way in as well
    for _ in range(8):
        world.swipe(badge(2), world.now_s - 1.5)
        world.face(60, world.now_s, path=path)
        world.now_s += 5000
        world.store(db)
        live.step(world.now_s)
        rebuild(db, POLICY, world.now_s)
    rows = db.execute("SELECT coalesce(incident, name), asks_reissue FROM alerts ORDER BY time_s").fetchall()
    assert (len(rows), len({incident for incident, _ in rows}), rows[0]["asks_reissue"]) == (3, 1, 1)
    assert load_site_model(db).takeovers


def test_a_clock_that_steps_is_followed_before_any_rebuild(db, site):
    world, live = site
    world.delay_s = 230
    world.now_s += 300
    for person in (1, 2, 3, 4, 5, 6):
        world.enter(person)
        world.now_s += 13 * person
    [thief] = world.enter(60, cards={60: badge(7)})
    world.store(db)
    live.step(world.now_s)
    assert list(alerts(db)) == [thief.name]


def test_a_withdrawn_consent_ends_live_links_at_once_whatever_was_learned(db):
    world, listed = World().routine(), replace(POLICY, privacy=Privacy(learn="listed"))
    db.executemany("INSERT INTO consents (badge, since_s) VALUES (?, 0)", [(badge(1),), (badge(2),)])
    world.conclude(db, listed)
    live = LiveClassification(db, listed)
    live.step(world.now_s)
    db.execute("UPDATE consents SET until_s = ? WHERE badge = ?", (world.now_s - 1, badge(1)))
    mark_decided(db)
    world.now_s += 1000
    tracks = [*world.enter(1), *world.enter(2)]
    world.store(db)
    live.step(world.now_s)
    assert [links(db).get(track.name) for track in tracks] == [None, badge(2)]


def test_a_failing_rebuild_is_a_warning_until_one_succeeds(db, tmp_path):
    world = World().routine()
    world.store(db)
    db.execute("CREATE TRIGGER fails BEFORE INSERT ON identities BEGIN SELECT raise(ABORT, 'broken'); END")
    with Aggregator(tmp_path / "state", POLICY) as aggregator:
        while not rebuild_warnings(db):
            aggregator.step(world.now_s)
            time.sleep(0.05)
    db.execute("DROP TRIGGER fails")
    world.conclude(db)
    assert rebuild_warnings(db) == []


def test_knowledge_in_another_layout_is_passed_over(db, site):
    world, live = site
    db.execute("UPDATE knowledge SET body = x'80'")
    world.enter(60, cards={60: badge(1)})
    world.store(db)
    live.step(world.now_s)
    assert alerts(db) == {}


def test_an_idle_site_needs_no_rebuild(db, site):
    world, _ = site
    world.now_s += 1000
    world.conclude(db)
    store_events(db, "box", world.coverage(world.now_s + 60), 0)
    assert is_current(db)


def test_work_begun_before_a_decision_is_not_written(db):
    snapshot = Snapshot.of(db)
    mark_decided(db)
    with pytest.raises(OutdatedError), snapshot.writing(db):
        pass


def test_the_aggregator_rebuilds_by_itself(db, tmp_path):
    world = World().routine()
    with Aggregator(tmp_path / "state", POLICY) as aggregator:
        world.store(db)
        while not is_current(db):
            aggregator.step(world.now_s)
            time.sleep(0.05)
    assert links(db) == {name: badge(person) for name, person in world.truth.items()}
